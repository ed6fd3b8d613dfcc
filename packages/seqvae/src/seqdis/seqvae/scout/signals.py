"""A few numbers for each step of a video or a series, which the scout groups."""

from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from seqdis.core import Batch, DataDescription
from seqdis.seqvae.scout.actions import ACTION_SIZE, FrameActions

_MOST_CHANNELS = 12
_VALUES_AT_ONCE = 2**20
# Squared change below this is taken for compression noise.
_NOISE = (3 / 255) ** 2


class Signal(NamedTuple):
    """Both (B, T, C). Values are 0 where the mask is false."""

    values: Tensor
    mask: Tensor


class VideoSignal(nn.Module):
    """The action that led into each frame, then how much changed, how widely, and how high up.

    Each frame is compared with the one `lag` steps before it, so the first have no signal.
    """

    channels = ACTION_SIZE + 4
    offset: Tensor
    scale: Tensor

    def __init__(self, description: DataDescription, lag: int = 1) -> None:
        super().__init__()
        self.actions = FrameActions(description, lag)
        self.register_buffer("offset", torch.zeros(self.channels))
        self.register_buffer("scale", torch.ones(self.channels))

    def forward(self, batch: Batch) -> Signal:
        frames, present = batch.values, batch.present
        lag = self.actions.lag
        if frames.shape[1] <= lag:
            nothing = frames.new_zeros(*present.shape, self.channels)
            return Signal(nothing, nothing.bool())
        at_once = max(1, _VALUES_AT_ONCE // frames[:, 0].numel())
        pieces = frames[:, :-lag].split(at_once, 1), frames[:, lag:].split(at_once, 1)
        parts = [
            torch.cat([self.actions(before, after).float(), _extent(after - before)], -1)
            for before, after in zip(*pieces, strict=True)
        ]
        paired = pad(present[:, :-lag] & present[:, lag:], (lag, 0))[..., None]
        values = (pad(torch.cat(parts, 1), (0, 0, lag, 0)) - self.offset) / self.scale
        return Signal(values * paired, paired.expand_as(values))

    def standardise(self, sample: Signal) -> Signal:
        """Take the scale from a sample. The actions share one, so that idle ones stay small."""
        steps = sample.values[sample.mask[..., 0]]
        spread = steps.std(0, correction=0).clamp(min=1e-3)
        spread[:ACTION_SIZE] = spread[:ACTION_SIZE].max()
        self.offset.copy_(steps.mean(0))
        self.scale.copy_(spread)
        return Signal((sample.values - self.offset) / self.scale * sample.mask, sample.mask)


class SeriesSignal(nn.Module):
    """A series itself, or if it has more than 12 channels, their leading principal components."""

    basis: Tensor

    def __init__(self, description: DataDescription) -> None:
        super().__init__()
        self.channels = min(description.shape[0], _MOST_CHANNELS)
        self.register_buffer("basis", torch.eye(description.shape[0], self.channels))

    def forward(self, batch: Batch) -> Signal:
        if len(self.basis) == self.channels:
            return Signal(batch.values, batch.mask)
        values = batch.values @ self.basis
        return Signal(values, batch.present[..., None].expand_as(values))

    def fit(self, sample: Iterable[Batch]) -> None:
        if len(self.basis) > self.channels:
            products, count = torch.zeros((), device=self.basis.device), 0
            for batch in sample:
                steps = batch.values[batch.present].double()
                products, count = products + steps.T @ steps, count + len(steps)
            variances, directions = torch.linalg.eigh(products / count)
            typical = variances[-self.channels :].mean().sqrt().clamp(min=1e-6)
            self.basis.copy_(directions[:, -self.channels :] / typical)


def _extent(change: Tensor) -> Tensor:
    """Map (..., C, H, W) to the log energy, the log height and width, and the mean row."""
    energy = (change.mean(-3).square() - _NOISE).clamp(min=0) + 1e-4 * _NOISE
    by_row, by_column = energy.sum(-1), energy.sum(-2)
    total = by_row.sum(-1, keepdim=True)
    centres, spreads = [], []
    for profile in (by_row / total, by_column / total):
        places = torch.arange(profile.shape[-1], device=change.device)
        centres.append((profile * places).sum(-1, keepdim=True))
        spreads.append((profile * (places - centres[-1]).square()).sum(-1, keepdim=True) + 0.1)
    return torch.cat([total.log(), *(0.5 * spread.log() for spread in spreads), centres[0]], -1)
