"""The few numbers for each step that a scout scores."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from seqdis.core import Batch, DataDescription
from seqdis.seqvae.stored.learned_motion import MEASURES, FrameActions, measure

_MOST_CHANNELS = 12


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
        self.channels = min(description.shape[0], _MOST_CHANNELS)
        self.register_buffer("basis", torch.eye(description.shape[0], self.channels))

    def forward(self, batch: Batch) -> Signal:
        if len(self.basis) == self.channels:
            return Signal(batch.values, batch.mask)
        values = batch.values @ self.basis
        return Signal(values, batch.present[..., None].expand_as(values))
