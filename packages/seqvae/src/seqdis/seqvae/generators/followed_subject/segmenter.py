"""A small U-Net that segments the subject, also where it has not moved."""

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate

from seqdis.seqvae.generators.followed_subject.pictures import difference

_WIDTHS = (8, 16, 32)


class Segmenter(nn.Module):
    """Sees a frame, and how it differs from its neighbour and from the median."""

    def __init__(self, colours: int) -> None:
        super().__init__()
        fine, middle, coarse = _WIDTHS
        self.fine = _layers(_conv(colours + 2, fine))
        self.middle = _layers(_conv(fine, middle, stride=2))
        self.coarse = _layers(
            _conv(middle, coarse, stride=2), _conv(coarse, coarse), _conv(coarse, middle)
        )
        self.back_to_middle = _layers(_conv(2 * middle, middle), nn.Conv2d(middle, fine, 1))
        self.back_to_fine = nn.Sequential(_conv(2 * fine, fine), nn.ReLU(), nn.Conv2d(fine, 1, 1))

    def forward(self, frames: Tensor, neighbours: Tensor, median: Tensor) -> Tensor:
        """Map frames (N, C, H, W) to logits (N, 1, H, W)."""
        changes = [(8 * difference(frames, other)).tanh() * 2 for other in (neighbours, median)]
        seen = torch.cat([4 * frames - 2, *changes], 1)
        fine = self.fine(seen.contiguous(memory_format=torch.channels_last))
        middle = self.middle(fine)
        middle = self.back_to_middle(_joined(middle, self.coarse(middle)))
        return 3 * self.back_to_fine(_joined(fine, middle)) - 2


def _conv(inputs: int, outputs: int, stride: int = 1) -> nn.Conv2d:
    conv = nn.Conv2d(inputs, outputs, 3, stride, 1)
    nn.init.kaiming_normal_(conv.weight)
    return conv


def _layers(*convs: nn.Conv2d) -> nn.Sequential:
    return nn.Sequential(*(layer for conv in convs for layer in (conv, nn.ReLU())))


def _joined(fine: Tensor, coarse: Tensor) -> Tensor:
    return torch.cat([fine, interpolate(coarse, fine.shape[-2:])], 1)
