"""Plain torch modules with plain arguments, for use in any model."""

from seqdis.core.blocks.conv_lstm import ConvLSTM
from seqdis.core.blocks.gated import DBlock, HBBlock
from seqdis.core.blocks.gaussian import Gaussian
from seqdis.core.blocks.grid_conv import GridConv
from seqdis.core.blocks.likelihoods import BernoulliLikelihood, GaussianLikelihood, Likelihood
from seqdis.core.blocks.residual import ResBlock

__all__ = [
    "BernoulliLikelihood",
    "ConvLSTM",
    "DBlock",
    "Gaussian",
    "GaussianLikelihood",
    "GridConv",
    "HBBlock",
    "Likelihood",
    "ResBlock",
]
