"""Vector quantisers and hierarchical quantised autoencoders, as plain torch modules."""

from seqdis.quantize.codebook import Codebook, Quantized
from seqdis.quantize.hqa_layer import HQALayer
from seqdis.quantize.hqa_stack import HQAStack
from seqdis.quantize.stochastic import StochasticQuantizer
from seqdis.quantize.straight_through import VectorQuantizer

__all__ = [
    "Codebook",
    "HQALayer",
    "HQAStack",
    "Quantized",
    "StochasticQuantizer",
    "VectorQuantizer",
]
