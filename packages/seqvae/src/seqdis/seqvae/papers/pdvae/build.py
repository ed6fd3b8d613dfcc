"""From a config and a description of the data to the paper's PDVAE, and to its TD-VAE twin."""

from torch import nn

from seqdis.core import DataDescription, InputError, Registry
from seqdis.core.blocks import BernoulliLikelihood
from seqdis.quantize import StochasticQuantizer
from seqdis.seqvae.encoders.build import EachStep
from seqdis.seqvae.papers.hqa.model import Compressor, halvings
from seqdis.seqvae.papers.pdvae.config import PaperPDVAEConfig, PaperTDVAEConfig, QuantisedOptions
from seqdis.seqvae.papers.pdvae.contrast import standardised
from seqdis.seqvae.papers.pdvae.model import PDVAE
from seqdis.seqvae.papers.pdvae.networks import DenseLevel, FlatBelief, FrameDecoder, FrameMemory
from seqdis.seqvae.papers.pdvae.policy import EncoderExtractor, HQAExtractor, QuantisedRoute
from seqdis.seqvae.papers.tdvae.model import TDVAE, Networks, Recipe
from seqdis.seqvae.papers.tdvae.networks import Hierarchy


def build_tdvae(config: PaperTDVAEConfig, description: DataDescription, _: Registry) -> TDVAE:
    recipe = _recipe(config, description, siamese_weight=0)
    return TDVAE(_networks(config, description, condition=0), recipe)


def build_pdvae(
    config: PaperPDVAEConfig, description: DataDescription, registry: Registry
) -> PDVAE:
    recipe = _recipe(config, description, config.siamese_weight)
    route = build_quantised_route(config, description, registry)
    return PDVAE(_networks(config, description, config.code_size), recipe, route)


def build_quantised_route(
    options: QuantisedOptions, description: DataDescription, registry: Registry
) -> QuantisedRoute:
    if options.frames < 2:
        raise InputError("One frame cannot show a policy. Set model.frames to 2 or more.")
    if options.sequence_encoder is None:
        if options.pseudo_label_weight and not options.policy_layer_alone:
            raise InputError("Pseudo-labels come from model.policy_layer_alone, which is false.")
        layers = halvings(description, down_to=2)
        compressor = Compressor(
            options, description, registry, layers=layers, top_codes=options.policies
        )
        return QuantisedRoute(HQAExtractor(compressor, options))
    if options.stack or options.pseudo_label_weight or options.differences:
        raise InputError(
            "model.stack, differences and pseudo_label_weight belong to the HQA layers, which "
            "model.sequence_encoder replaces."
        )
    frames, dim = min(options.frames, description.length), options.code_size
    factory = registry.get("sequence-encoder", options.sequence_encoder).load()
    quantizer = StochasticQuantizer(options.policies, dim)
    return QuantisedRoute(EncoderExtractor(factory(description, frames, dim), frames, quantizer))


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
    networks = Networks(
        encoder=nn.Identity(),
        memory=FrameMemory(shape[0], config.memory),
        summary=FlatBelief(shape, config.width, config.belief),
        hierarchy=Hierarchy(levels),
        decoder=EachStep(decoder, 3),
        likelihood=BernoulliLikelihood(),
        condition_size=condition,
    )
    return standardised(networks, description) if config.standardise else networks
