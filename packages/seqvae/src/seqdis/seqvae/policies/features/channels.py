"""The features of a series: its own channels, with the given ones last."""

import torch
from torch import Tensor, nn

from seqdis.core import Batch, DataDescription, InputError


class Channels(nn.Module):
    def __init__(self, description: DataDescription) -> None:
        super().__init__()
        if description.kind != "series":
            raise InputError(
                "The policy features 'channels' need a series. For video use 'motion'."
            )
        names = description.channels or [f"channel {i}" for i in range(description.shape[0])]
        self.order = [*description.outputs, *description.inputs]
        self.names = [names[channel] for channel in self.order]
        self.inputs = len(description.inputs)

    def forward(self, batch: Batch) -> Tensor:
        values = batch.values.where(batch.mask, torch.nan)
        return values[..., self.order] if self.inputs else values
