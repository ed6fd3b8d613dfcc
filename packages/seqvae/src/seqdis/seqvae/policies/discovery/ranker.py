"""Learning to rank candidate segmentations, with a small ensemble of MLPs."""

from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
import scipy
from attrs import frozen
from safetensors.numpy import load_file

from seqdis.core.data.sequences import Array

# `benchmarks/train_ranker.py` writes it.
WEIGHTS = Path(__file__).with_name("ranker.safetensors")
LAYERS = 3
# Standardised statistics are clipped to this many standard deviations.
CLIP = 4.0


@frozen(eq=False)
class Ranker:
    """E networks that each map a candidate's D statistics to a score and a logit.

    The score rises with the candidate's agreement with the true states. The logit is that of the
    data's having more than one state, if this candidate is the best.

    Attributes:
        tensors: `mean` and `scale` (D,); and for each layer `weight.N` (E, in, out) and
            `bias.N` (E, 1, out).
    """

    tensors: dict[str, Array]

    @classmethod
    @cache
    def load(cls, path: Path = WEIGHTS) -> Self:
        return cls(load_file(path))

    def __call__(self, statistics: Array) -> tuple[Array, float]:
        """Return the scores of candidates (N, D), and the logit of there being several states."""
        own = self.tensors
        hidden = ((statistics - own["mean"]) / own["scale"]).clip(-CLIP, CLIP)
        for layer in range(LAYERS):
            hidden = hidden * scipy.special.expit(hidden) if layer else hidden
            hidden = hidden @ own[f"weight.{layer}"] + own[f"bias.{layer}"]
        scores, logits = np.moveaxis(hidden, -1, 0)
        return scores.mean(0), float((scipy.special.softmax(scores, 1) * logits).sum(1).mean())
