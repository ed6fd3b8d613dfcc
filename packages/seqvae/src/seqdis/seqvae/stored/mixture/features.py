"""The mixture's features: windowed means, band energies and channel correlations."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from seqdis.core import Batch, DataDescription
from seqdis.core.compute.devices import precise
from seqdis.seqvae.stored.learned_motion import MEASURES, FrameActions, measure

_MAX_CHANNELS = 12
_BANDS = 6
# In standard deviations of the signal: anything quieter counts as still.
_QUIET = 0.03


class Signal(NamedTuple):
    """Both (B, T, C). Values are 0 where the mask is false."""

    values: Tensor
    mask: Tensor


class VideoSignal(nn.Module):
    """The features `motion`, of frames that are `lag` steps apart, on a stored scale."""

    channels = MEASURES
    offset: Tensor
    scale: Tensor

    def __init__(self, description: DataDescription, lag: int = 1) -> None:
        super().__init__()
        self.actions = FrameActions(description, lag)
        self.register_buffer("offset", torch.zeros(self.channels))
        self.register_buffer("scale", torch.ones(self.channels))

    def forward(self, batch: Batch) -> Signal:
        measures, paired = measure(self.actions, batch)
        return Signal((measures - self.offset) / self.scale * paired, paired.expand_as(measures))


class SeriesSignal(nn.Module):
    """A series itself, or if it has more than 12 channels, their leading principal components."""

    basis: Tensor

    def __init__(self, description: DataDescription) -> None:
        super().__init__()
        self.channels = min(description.shape[0], _MAX_CHANNELS)
        self.register_buffer("basis", torch.eye(description.shape[0], self.channels))

    def forward(self, batch: Batch) -> Signal:
        if len(self.basis) == self.channels:
            return Signal(batch.values, batch.mask)
        values = batch.values @ self.basis
        return Signal(values, batch.present[..., None].expand_as(values))


def statistics_size(channels: int) -> int:
    return channels * (1 + _BANDS) + channels * (channels - 1)


def reach(span: int) -> int:
    """How many steps away the signal can still affect a step's statistics."""
    return 2 * span + 4


def local_statistics(signal: Signal, span: int) -> Tensor:
    """Return (B, T, D), each over the `span` steps around a step. NaN where nothing was observed.

    For each channel: the mean, and the log energy in each octave that fits the span. For each pair
    of channels: their correlation, and which way they turn about each other.
    """
    values, mask = signal.values.mT, signal.mask.mT.float()
    count = _box(mask, span)

    def energy(x: Tensor) -> Tensor:
        return _box(x.square() * mask, span) / count + _QUIET**2

    parts = [_box(values, span) / count]
    smooth = [values]
    for band in range(_BANDS):
        if 4 * 2**band <= span:
            smooth.append(_blur(values, mask, 2**band))
            parts.append(0.5 * energy(smooth[-2] - smooth[-1]).log())
        else:
            parts.append(torch.zeros_like(values))
    if (channels := values.shape[1]) > 1:
        first, second = torch.triu_indices(channels, channels, 1, device=values.device)
        swing = (values - smooth[-1]) * mask
        paired = mask * functional.pad(mask, (1, -1))
        change = (smooth[1] - functional.pad(smooth[1], (1, -1))) * paired
        size, speed = energy(swing).sqrt(), energy(change).sqrt()
        # Pairs outnumber channels, and must not outvote them.
        both = _box(mask[:, first] * mask[:, second], span) * math.sqrt(max(1, (channels - 1) / 2))
        together = _box(swing[:, first] * swing[:, second], span) / both
        turning = swing[:, first] * change[:, second] - swing[:, second] * change[:, first]
        most_turning = size[:, first] * speed[:, second] + size[:, second] * speed[:, first]
        parts.append(together / (size[:, first] * size[:, second]))
        parts.append(_box(turning, span) / both / most_turning)
    return torch.cat(parts, 1).mT


def _box(x: Tensor, span: int) -> Tensor:
    """Sum (B, C, T) over the `span` + 1 steps centred on each."""
    sums = functional.pad(precise(x), (span // 2 + 1, span // 2)).cumsum(-1)
    return (sums[..., span + 1 :] - sums[..., : -span - 1]).float().to(x.device)


def _blur(values: Tensor, mask: Tensor, sigma: int) -> Tensor:
    """Smooth with a Gaussian over the observed steps alone, so that padding has no effect."""
    offsets = torch.arange(-3 * sigma, 3 * sigma + 1, device=values.device)
    kernel = torch.exp(-0.5 * (offsets / sigma).square())
    windows = functional.pad(torch.stack([values, mask]), (3 * sigma, 3 * sigma))
    total, weight = windows.unfold(-1, len(kernel), 1) @ kernel
    return total / weight.clamp(min=1e-6)
