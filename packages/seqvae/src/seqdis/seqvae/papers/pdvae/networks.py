"""The networks of Table 3. A vector is a grid of one cell, (..., D, 1, 1)."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import conv_transpose2d, pad

from seqdis.core.blocks import ConvLSTM, DBlock, Gaussian, GridConv, HBBlock, ResBlock
from seqdis.seqvae.papers.tdvae.networks import join


class FrameMemory(nn.Module):
    """Two ConvLSTMs at full resolution. The output has a frame's shape, (B, T, C, H, W)."""

    def __init__(self, colours: int, hidden: int) -> None:
        super().__init__()
        self.first = ConvLSTM(colours, hidden)
        self.second = ConvLSTM(hidden, colours)

    def forward(self, frames: Tensor) -> Tensor:
        return self.second(self.first(frames)[0])[0]


class FlatBelief(nn.Module):
    """One HB block from the memory, or from a frame alone, (..., C, H, W), to a belief."""

    def __init__(self, shape: tuple[int, ...], width: int, belief: int) -> None:
        super().__init__()
        self.block = HBBlock.dense(math.prod(shape), 2 * width, belief)

    def forward(self, frames: Tensor) -> Tensor:
        return self.block(frames.flatten(-3))[..., None, None]


class DenseLevel(nn.Module):
    """Three D blocks, whose inputs are concatenated. It has the methods of `tdvae.Level`.

    Args:
        states: Numbers in the states of all levels.
        above: Numbers in the state of the level above. 0 at the top.
        condition: Numbers in a policy's code. 0 for TD-VAE.
    """

    def __init__(
        self, *, belief: int, state: int, states: int, above: int, condition: int, width: int
    ) -> None:
        super().__init__()
        self.belief = DBlock.conv(belief + above, width, state, 1)
        self.smoothing = DBlock.conv(belief + states + condition + above, width, state, 1)
        self.transition = DBlock.conv(states + condition + above, width, state, 1)

    def believe(self, belief: Tensor, above: Tensor | None) -> Gaussian:
        return self.belief(join(belief, above))

    def smooth(
        self, belief: Tensor, _: Gaussian, later: Tensor, above: Tensor | None, condition: Tensor
    ) -> Gaussian:
        return self.smoothing(join(belief, later, condition[..., None, None], above))

    def predict(
        self, earlier: Tensor, _: Tensor, above: Tensor | None, condition: Tensor
    ) -> Gaussian:
        return self.transition(join(earlier, condition[..., None, None], above))


class DoublingConv(GridConv):
    """Doubles (N, C, H, W) by nearest neighbours, then convolves 3×3, in 4/9 of the products."""

    def forward(self, input: Tensor) -> Tensor:
        sums = pad(self.weight, [1] * 4).unfold(2, 2, 1).unfold(3, 2, 1).sum((4, 5))
        cells = input.contiguous(memory_format=torch.channels_last)
        return conv_transpose2d(cells, sums.flip(2, 3).transpose(0, 1), self.bias, 2, 1)


class FrameDecoder(nn.Module):
    """States (N, states, 1, 1) -> logits (N, C, H, W), through one channel at half size."""

    def __init__(
        self, shape: tuple[int, ...], *, states: int, width: int, channels: int, res_blocks: int
    ) -> None:
        super().__init__()
        colours, self.height, self.width = shape
        half = math.ceil(self.height / 2), math.ceil(self.width / 2)
        self.layers = nn.Sequential(
            nn.Flatten(),
            HBBlock.dense(states, width, math.prod(half)),
            nn.Unflatten(1, (1, *half)),
            GridConv(1, channels),
            *(ResBlock(channels, channels // 2) for _ in range(res_blocks)),
            # Stored weights are named by their place.
            nn.Identity(),
            DoublingConv(channels, channels // 2),
            nn.Mish(),
            GridConv(channels // 2, colours),
        )

    def forward(self, states: Tensor) -> Tensor:
        return self.layers(states)[..., : self.height, : self.width]
