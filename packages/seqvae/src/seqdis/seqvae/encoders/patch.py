"""A linear patch embedding, as in a vision transformer, and the default decoder of frames."""

import math

from torch import Tensor, nn

from seqdis.core import DataDescription, InputError
from seqdis.core.blocks import GridConv
from seqdis.seqvae.encoders.background import Background
from seqdis.seqvae.encoders.patches import from_patches, patch_size, to_patches


class PatchEncoder(nn.Module):
    """(N, C, H, W) -> (N, channels, h, w): one linear map of each patch."""

    def __init__(self, description: DataDescription, channels: int) -> None:
        super().__init__()
        if description.kind != "video":
            raise InputError("The encoder patch takes video, but the data is a series.")
        self.size = patch_size(description)
        self.background = Background(description)
        self.embed = GridConv(description.shape[0] * self.size**2, channels, 1)

    def forward(self, frames: Tensor) -> Tensor:
        return self.embed(to_patches(self.background.remove(frames), self.size))


class PatchDecoder(nn.Module):
    """(N, in_channels, h, w) -> logits (N, C, H, W): each cell paints its own patch."""

    def __init__(
        self, description: DataDescription, in_channels: int, hidden: int, grid: tuple[int, ...]
    ) -> None:
        super().__init__()
        colours, self.height, self.width = description.shape
        self.size = max(math.ceil(self.height / grid[0]), math.ceil(self.width / grid[1]))
        self.background = Background(description)
        self.paint = nn.Sequential(
            GridConv(in_channels, hidden, 1), nn.SiLU(), GridConv(hidden, colours * self.size**2, 1)
        )

    def forward(self, cells: Tensor) -> Tensor:
        frames = from_patches(self.paint(cells), self.size, self.height, self.width)
        return self.background.restore(frames)
