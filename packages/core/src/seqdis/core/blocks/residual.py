"""The residual block of PDVAE's decoder."""

from torch import Tensor, nn
from torch.nn.functional import mish

from seqdis.core.blocks.grid_conv import GridConv


class ResBlock(nn.Module):
    """y = x + conv1×1(mish(conv3×3(mish(x)))), both (..., channels, H, W)."""

    def __init__(self, channels: int, hidden: int, *, wrap: bool = False) -> None:
        super().__init__()
        self.spread = GridConv(channels, hidden, 3, wrap=wrap)
        self.project = GridConv(hidden, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.project(mish(self.spread(mish(x))))
