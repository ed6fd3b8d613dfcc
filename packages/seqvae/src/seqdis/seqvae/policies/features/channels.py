"""The features of a series: its own channels."""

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
        self.names = description.channels or [f"channel {i}" for i in range(description.shape[0])]

    def forward(self, batch: Batch) -> Tensor:
        return batch.values.where(batch.mask, torch.nan)
