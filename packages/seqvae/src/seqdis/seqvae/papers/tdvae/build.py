"""From a config and a description of the data to a TD-VAE."""

import math

from torch import nn

from seqdis.core import DataDescription, InputError, Registry
from seqdis.core.blocks import BernoulliLikelihood, DBlock, GaussianLikelihood, HBBlock
from seqdis.seqvae.encoders.build import build_coder
from seqdis.seqvae.papers.tdvae.components import TDVAEConfig
from seqdis.seqvae.papers.tdvae.model import CONDITION_SIZE, TDVAE, Networks, Recipe
from seqdis.seqvae.papers.tdvae.networks import ConditionBias, Hierarchy, Level, Memory

# In standard deviations of a channel. A learned one would shrink without end on noiseless data.
_SERIES_STD = 0.2


def build_tdvae(config: TDVAEConfig, description: DataDescription, registry: Registry) -> TDVAE:
    return TDVAE(build_networks(config, description, registry), fit_recipe(config, description))


def fit_recipe(config: TDVAEConfig, description: DataDescription) -> Recipe:
    """Shorten the training window, context and roll-out alike, if the sequences are shorter."""
    if description.length < 2:
        raise InputError("Sequences of one step show no change to learn from. Give 2 or more.")
    context = min(config.context, description.length)
    if config.rollout:
        context = min(context, max(2, description.length // 2))
    return Recipe(
        context=context,
        rollout=min(config.rollout, description.length - context),
        rollout_temperature=config.rollout_temperature,
        max_jump=min(config.max_jump, context - 1),
        dynamics_weight=config.dynamics_weight,
        optimizer="muon" if config.muon else "adam",
    )


def build_networks(
    config: TDVAEConfig,
    description: DataDescription,
    registry: Registry,
    condition_size: int = CONDITION_SIZE,
) -> Networks:
    coder = build_coder(config.encoder, description, config.features, registry)
    features, *grid = coder.shape
    video = description.kind == "video"
    values_per_cell = math.prod(description.shape) / math.prod(grid)
    state = config.state or min(max(round(3 * math.sqrt(values_per_cell)), 8), 24)
    joined = config.levels * state
    kernel, wrap = (3 if math.prod(grid) > 1 else 1), description.wraps
    smoothing_width = max(1, config.width // 4)
    places = None if wrap or kernel == 1 else tuple(grid)

    def level(above: int) -> Level:
        smoothing = DBlock.conv(state + joined + above, smoothing_width, state, kernel, wrap=wrap)
        # Smoothing starts as no correction at all.
        for parameter in smoothing.head.parameters():
            nn.init.zeros_(parameter)
        return Level(
            belief=DBlock.conv(features + above, config.features, state, 1),
            smoothing=smoothing,
            transition=HBBlock.conv(joined + above, config.width, 3 * state, kernel, wrap=wrap),
            steer_smoothing=ConditionBias(condition_size, smoothing_width, None),
            steer_transition=ConditionBias(condition_size, config.width, places),
        )

    return Networks(
        encoder=coder.encoder,
        memory=Memory(features, config.memory, kernel, wrap=wrap),
        hierarchy=Hierarchy([level(state if index else 0) for index in range(config.levels)]),
        decoder=coder.decoder(joined),
        likelihood=BernoulliLikelihood() if video else GaussianLikelihood(_SERIES_STD),
        condition_size=condition_size,
    )
