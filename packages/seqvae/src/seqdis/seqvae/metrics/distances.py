"""Conversion to the model's units, mean squared error and PSNR."""

from __future__ import annotations

import math

import numpy as np

from seqdis.core import Evaluation, Sequences
from seqdis.core.compute.deferred import torch
from seqdis.core.data.sequences import Array


def in_model_units(evaluation: Evaluation, sequences: Sequences | Array) -> Array:
    """Return (N, T, ...) floats: video in [0, 1], series standardised."""
    description = evaluation.run.description
    values = np.asarray(
        description.fit(sequences) if isinstance(sequences, Sequences) else sequences
    )
    if description.kind == "series":
        return (values - description.offset) / description.scale
    return values / np.float32(255) if values.dtype == np.uint8 else values.astype(np.float32)


def video_tensor(evaluation: Evaluation, clips: Sequences) -> torch.Tensor:
    """Return (N, T, C, H, W) in [0, 1], on the run's device."""
    values = in_model_units(evaluation, clips)
    frames = evaluation.run.description.store(values.reshape(-1, *values.shape[2:]))
    return torch.as_tensor(frames, device=evaluation.run.device).unflatten(0, values.shape[:2])


def squared_error(a: Array, b: Array) -> float:
    """The mean over all observed values, taken a sequence at a time to save memory."""
    total, count = 0.0, 0
    for one, other in zip(*np.broadcast_arrays(a, b), strict=True):
        squares = np.square(one - other)
        seen = ~np.isnan(squares)
        total, count = total + squares.sum(where=seen, dtype=float), count + np.count_nonzero(seen)
    return float(total / count) if count else math.nan


def psnr(error: float) -> float:
    """Decibels of a mean squared error, for values that span 1. A perfect match gives 100."""
    return -10 * math.log10(max(error, 1e-10))
