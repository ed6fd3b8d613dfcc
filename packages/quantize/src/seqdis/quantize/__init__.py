"""Vector quantisers as plain torch modules."""

from seqdis.quantize.codebook import Codebook, Quantized
from seqdis.quantize.stochastic import StochasticQuantizer
from seqdis.quantize.straight_through import VectorQuantizer

__all__ = ["Codebook", "Quantized", "StochasticQuantizer", "VectorQuantizer"]
