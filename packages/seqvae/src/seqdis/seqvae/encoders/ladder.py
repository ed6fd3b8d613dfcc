"""FAVAE's time-convolution ladder as a sequence encoder."""

import torch
from torch import Tensor, nn

from seqdis.core import DataDescription
from seqdis.core.blocks import GridConv, LadderEncoder
from seqdis.seqvae.encoders.background import Background
from seqdis.seqvae.encoders.patches import patch_size, to_patches

_WIDTH = 32
_RUNGS = (8, 4, 2)


class LadderSequenceEncoder(nn.Module):
    """(B, frames, ...) -> (B, dim): a linear map of the means of all rungs."""

    def __init__(self, description: DataDescription, frames: int, dim: int) -> None:
        super().__init__()
        video = description.kind == "video"
        self.features = _PooledFrames(description) if video else nn.Identity()
        channels = _WIDTH if video else description.shape[0]
        self.ladder = LadderEncoder(channels, frames, _RUNGS, width=_WIDTH)
        self.head = nn.Sequential(nn.LayerNorm(sum(_RUNGS)), nn.Linear(sum(_RUNGS), dim))

    def forward(self, clips: Tensor) -> Tensor:
        return self.head(self.ladder(self.features(clips)).mean)


class _PooledFrames(nn.Module):
    """Products of a frame's features with those of its change, averaged over the places."""

    def __init__(self, description: DataDescription) -> None:
        super().__init__()
        self.size = patch_size(description)
        values = description.shape[0] * self.size**2
        self.background = Background(description)
        self.of_frame = GridConv(values, _WIDTH, 1)
        self.of_change = GridConv(values, _WIDTH, 1)
        self.normalise = nn.LayerNorm(_WIDTH)

    def forward(self, clips: Tensor) -> Tensor:
        patches = to_patches(self.background.remove(clips), self.size)
        changes = torch.diff(patches, dim=1, prepend=patches[:, :1])
        return self.normalise((self.of_frame(patches) * self.of_change(changes)).mean((-2, -1)))
