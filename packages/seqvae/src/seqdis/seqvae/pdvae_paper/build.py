"""From a config and a description of the data to the paper's PDVAE, and to its TD-VAE twin."""

from torch import nn

from seqdis.core import DataDescription, InputError, Registry
from seqdis.core.blocks import BernoulliLikelihood
from seqdis.seqvae.encoders.build import EachStep
from seqdis.seqvae.pdvae.build import build_quantised_route
from seqdis.seqvae.pdvae.model import PDVAE
from seqdis.seqvae.pdvae_paper.config import PaperPDVAEConfig, PaperTDVAEConfig
from seqdis.seqvae.pdvae_paper.networks import DenseLevel, FlatBelief, FrameDecoder, FrameMemory
from seqdis.seqvae.tdvae.hierarchy import Hierarchy
from seqdis.seqvae.tdvae.model import TDVAE
from seqdis.seqvae.tdvae.recipe import Networks, Recipe


def build_tdvae(config: PaperTDVAEConfig, description: DataDescription, _: Registry) -> TDVAE:
    recipe = _recipe(config, description, siamese_weight=0)
    return TDVAE(_networks(config, description, condition=0), recipe)


def build_pdvae(
    config: PaperPDVAEConfig, description: DataDescription, registry: Registry
) -> PDVAE:
    recipe = _recipe(config, description, config.siamese_weight)
    route = build_quantised_route(config, description, registry)
    return PDVAE(_networks(config, description, config.code_size), recipe, route)


def _recipe(
    config: PaperTDVAEConfig, description: DataDescription, siamese_weight: float
) -> Recipe:
    if description.kind != "video" or description.length < 2:
        raise InputError(
            f"The model {config.name} takes video of 2 or more frames. For a series, train the "
            "preset pdvae or tdvae."
        )
    return Recipe(
        context=min(config.frames, description.length),
        rollout=0,
        rollout_temperature=1,
        max_jump=1,
        dynamics_weight=1,
        siamese_weight=siamese_weight,
        published=True,
        pairs=config.pairs,
        decays=config.decay,
    )


def _networks(config: PaperTDVAEConfig, description: DataDescription, condition: int) -> Networks:
    shape, states = description.shape, config.levels * config.state
    levels = [
        DenseLevel(
            belief=config.belief,
            state=config.state,
            states=states,
            above=config.state if index else 0,
            condition=condition,
            width=config.width,
        )
        for index in range(config.levels)
    ]
    decoder = FrameDecoder(
        shape,
        states=states,
        width=config.width,
        channels=config.belief,
        res_blocks=config.res_blocks,
    )
    return Networks(
        encoder=nn.Identity(),
        memory=FrameMemory(shape[0], config.memory),
        summary=FlatBelief(shape, config.width, config.belief),
        hierarchy=Hierarchy(levels),
        decoder=EachStep(decoder, 3),
        likelihood=BernoulliLikelihood(),
        cells=1,
        condition_size=condition,
    )
