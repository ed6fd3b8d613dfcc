"""Plain torch modules with plain arguments, for use in any model."""

from seqdis.core.blocks.conv_lstm import ConvLSTM
from seqdis.core.blocks.gated import DBlock, HBBlock
from seqdis.core.blocks.grid_conv import GridConv, ResBlock
from seqdis.core.blocks.ladder import LadderDecoder, LadderEncoder
from seqdis.core.blocks.likelihoods import (
    BernoulliLikelihood,
    Gaussian,
    GaussianLikelihood,
    Likelihood,
)
from seqdis.core.blocks.time_conv import TimeConv, TimeDeconv

__all__ = [
    "BernoulliLikelihood",
    "ConvLSTM",
    "DBlock",
    "Gaussian",
    "GaussianLikelihood",
    "GridConv",
    "HBBlock",
    "LadderDecoder",
    "LadderEncoder",
    "Likelihood",
    "ResBlock",
    "TimeConv",
    "TimeDeconv",
]
