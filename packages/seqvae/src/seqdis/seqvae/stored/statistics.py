"""What a signal is like around each step: its level, its energy by time scale, its couplings."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from seqdis.core.compute.devices import precise
from seqdis.seqvae.stored.signals import Signal

_BANDS = 6
# In standard deviations of the signal: anything quieter counts as still.
_QUIET = 0.03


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
