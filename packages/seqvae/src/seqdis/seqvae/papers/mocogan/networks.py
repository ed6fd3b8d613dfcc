"""MoCoGAN's generator and its two discriminators, in the manner of DCGAN."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise

import torch
from torch import Tensor, nn

_SMALLEST_SIDE = 4
_LEAK = 0.2
_CATEGORY_SIZE, _NOISE_SIZE = 3.0, 0.1
# Above 1, a GRU with a steady input keeps moving in place of settling.
_RECURRENT_GAIN = 2.5


def _widths(shape: tuple[int, ...], width: int) -> list[int]:
    """One for each halving of the frame, down to about 4×4, and at least two."""
    halvings = max(2, math.ceil(math.log2(max(shape[1:]) / _SMALLEST_SIDE)))
    return [width * 2 ** min(level, 3) for level in range(halvings)]


class Generator(nn.Module):
    """Draws each frame from a clip's content, the frame's category, and a GRU that is fed noise.

    If `conditioned`, the GRU starts at rest and is fed the category too. Its state then tells the
    time from the first step of training on, and the category is more than one input in sixty.
    """

    def __init__(
        self,
        shape: tuple[int, ...],
        *,
        categories: int,
        content: int,
        motion: int,
        width: int,
        conditioned: bool = False,
    ) -> None:
        super().__init__()
        colours, self.height, self.width = shape
        self.categories, self.content = categories, content
        widths = _widths(shape, width)[::-1]
        seed = (widths[0], *(math.ceil(side / 2 ** len(widths)) for side in shape[1:]))
        self.conditioned = conditioned
        self.move = nn.GRUCell(motion + categories * conditioned, motion)
        self.spread = nn.BatchNorm1d(motion, affine=False) if conditioned else nn.Identity()
        if conditioned:
            nn.init.orthogonal_(self.move.weight_hh[2 * motion :], _RECURRENT_GAIN)
        layers: list[nn.Module] = [
            nn.Linear(content + categories + motion, math.prod(seed), bias=False),
            nn.Unflatten(1, seed),
        ]
        for inputs, outputs in pairwise([*widths, colours]):
            doubling = nn.ConvTranspose2d(inputs, outputs, 4, 2, 1, bias=False)
            layers += [nn.BatchNorm2d(inputs), nn.ReLU(), doubling]
        self.draw = nn.Sequential(*layers).to(memory_format=torch.channels_last)

    def forward(self, category: Tensor, temperature: float = 1.0) -> Tensor:
        """Map categories (B, T) to clips (B, T, C, H, W) in [0, 1]."""
        size, length = category.shape
        device, motion = category.device, self.move.hidden_size
        content = temperature * torch.randn(size, 1, self.content, device=device)
        # Drawn step by step, so that a longer clip begins as a shorter one does.
        hidden, *noises = (
            temperature * torch.randn(size, motion, device=device) for _ in range(length + 1)
        )
        chosen = (category[..., None] == torch.arange(self.categories, device=device)).float()
        if self.conditioned:
            hidden, chosen = torch.zeros_like(hidden), _CATEGORY_SIZE * chosen
            pairs = zip(noises, chosen.unbind(1), strict=True)
            noises = [torch.cat([_NOISE_SIZE * noise, each], 1) for noise, each in pairs]
        path = torch.stack([hidden := self.move(noise, hidden) for noise in noises], 1)
        held = torch.cat([content.expand(-1, length, -1), chosen], 2).flatten(0, 1)
        latents = torch.cat([held, self.spread(path.flatten(0, 1))], 1)
        frames = self.draw(latents)[..., : self.height, : self.width]
        return (2 * frames.float()).sigmoid().unflatten(0, (size, length))


class ImageDiscriminator(nn.Module):
    """Maps frames (B, C, H, W) to a logit of being real for each patch."""

    def __init__(self, shape: tuple[int, ...], width: int, *, smooth: bool = False) -> None:
        super().__init__()
        widths = _widths(shape, width)
        halving = partial(nn.Conv2d, kernel_size=5, stride=2, padding=2)
        layers = _strided_layers([shape[0], *widths], halving, None if smooth else nn.BatchNorm2d)
        self.layers = nn.Sequential(*layers, nn.Conv2d(widths[-1], 1, 3, 1, 1))

    def forward(self, frames: Tensor) -> Tensor:
        return self.layers(2 * frames - 1).float()


class VideoDiscriminator(nn.Module):
    """Maps clips (B, T, C, H, W) to logits: (B,) of being real, and (B, K) of the category.

    If `smooth`, a second head sees all places and times at once, and so whether a shape lasts.
    """

    def __init__(
        self,
        shape: tuple[int, ...],
        width: int,
        categories: int,
        *,
        frames: int,
        smooth: bool = False,
    ) -> None:
        super().__init__()
        widths = _widths(shape, width)
        halving = partial(nn.Conv3d, kernel_size=3, stride=2, padding=1)
        layers = _strided_layers([shape[0], *widths], halving, None if smooth else nn.BatchNorm3d)
        self.layers = nn.Sequential(*layers).to(memory_format=torch.channels_last_3d)
        self.head = nn.Linear(widths[-1], 1 + categories)
        self.whole = None
        if smooth:
            cells = math.prod(math.ceil(side / 2 ** len(widths)) for side in (frames, *shape[1:]))
            hidden = nn.Linear(widths[-1] * cells, 16 * width)
            self.whole = nn.Sequential(
                nn.Flatten(), hidden, nn.LeakyReLU(_LEAK), nn.Linear(16 * width, 1)
            )

    def forward(self, clips: Tensor) -> tuple[Tensor, Tensor]:
        seen = self.layers(2 * clips.transpose(1, 2) - 1)
        logits = self.head(seen.mean((2, 3, 4))).float()
        return logits[:, 0] + (self.whole(seen)[:, 0] if self.whole else 0), logits[:, 1:]


def _strided_layers(
    channels: list[int],
    convolution: Callable[..., nn.Conv2d | nn.Conv3d],
    norm: Callable[[int], nn.Module] | None,
) -> Iterator[nn.Module]:
    for index, (inputs, outputs) in enumerate(pairwise(channels)):
        yield (layer := convolution(inputs, outputs, bias=norm is None))
        if layer.bias is not None:
            nn.init.kaiming_normal_(layer.weight, _LEAK)
            nn.init.zeros_(layer.bias)
        yield norm(outputs) if norm and index else nn.Identity()
        yield nn.LeakyReLU(_LEAK)
