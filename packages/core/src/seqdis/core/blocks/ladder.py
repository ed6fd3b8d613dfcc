"""The time-convolution ladder of FAVAE (Yamada et al. 2019, equations 10 to 14).

`rungs` gives the latents of each level, lowest first. A level with none only passes its features
on, so (0, 0, 14) is a plain convolutional VAE. Each level halves time.
"""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from seqdis.core.blocks.likelihoods import Gaussian
from seqdis.core.blocks.time_conv import TimeConv, TimeDeconv

Activation = Callable[[int], nn.Module]


def silu(width: int) -> nn.Module:
    """The default activation."""
    return nn.SiLU()


class LadderEncoder(nn.Module):
    """hₗ = fₗ(hₗ₋₁) and zₗ ~ N(μₗ(hₗ), σₗ(hₗ)), from (B, length, channels) to (B, Σ rungs).

    Args:
        width: Channels of every hₗ.
        patch: Steps that the first convolution folds into one position.
        activation: Makes what follows a convolution, for (B, T, width).
    """

    def __init__(
        self,
        channels: int,
        length: int,
        rungs: Sequence[int],
        *,
        width: int = 32,
        patch: int = 1,
        activation: Activation = silu,
    ) -> None:
        super().__init__()
        positions = _positions(length, patch, rungs)
        self.stem = nn.Sequential(TimeConv(channels, width, patch, patch), activation(width))
        self.levels = nn.ModuleList(
            nn.Sequential(TimeConv(width, width), activation(width)) for _ in rungs
        )
        self.heads = nn.ModuleDict(
            {
                str(level): nn.Linear(positions[level + 1] * width, 2 * latents)
                for level, latents in enumerate(rungs)
                if latents
            }
        )

    def forward(self, x: Tensor) -> Gaussian:
        hidden = self.stem(x)
        moments = []
        for level, convolve in enumerate(self.levels):
            hidden = convolve(hidden)
            if str(level) in self.heads:
                moments.append(self.heads[str(level)](hidden.flatten(1)).unflatten(1, (2, -1)))
        return Gaussian(*torch.cat(moments, 2).float().unbind(1))


class LadderDecoder(nn.Module):
    """z̃ₗ = gₗ(z̃ₗ₊₁ + gateₗ ⊙ Wₗzₗ), from (B, Σ rungs) to (B, length, channels).

    The arguments are those of `LadderEncoder`. The gates are learned, one for each channel.
    """

    def __init__(
        self,
        channels: int,
        length: int,
        rungs: Sequence[int],
        *,
        width: int = 32,
        patch: int = 1,
        activation: Activation = silu,
    ) -> None:
        super().__init__()
        self.length, self.rungs = length, list(rungs)
        self.positions = _positions(length, patch, rungs)
        self.entries = nn.ModuleDict(
            {
                str(level): _GatedEntry(latents, self.positions[level + 1], width)
                for level, latents in enumerate(rungs)
                if latents
            }
        )
        self.levels = nn.ModuleList(TimeDeconv(width, width) for _ in rungs)
        self.activations = nn.ModuleList(activation(width) for _ in rungs)
        self.output = TimeDeconv(width, channels, patch, patch)

    def forward(self, latents: Tensor) -> Tensor:
        hidden: Tensor | float = 0.0
        for level, rung in reversed(list(enumerate(latents.split(self.rungs, 1)))):
            if str(level) in self.entries:
                hidden = hidden + self.entries[str(level)](rung)
            hidden = self.activations[level](self.levels[level](hidden, self.positions[level]))
        return self.output(hidden, self.length)


class _GatedEntry(nn.Module):
    def __init__(self, latents: int, positions: int, width: int) -> None:
        super().__init__()
        self.spread = nn.Linear(latents, positions * width)
        self.gate = nn.Parameter(torch.ones(width))

    def forward(self, latents: Tensor) -> Tensor:
        return self.spread(latents).unflatten(1, (-1, len(self.gate))) * self.gate


def _positions(length: int, patch: int, rungs: Sequence[int]) -> list[int]:
    """Positions in time after the stem, and then after each level."""
    if not rungs or min(rungs) < 0 or rungs[-1] == 0:
        raise ValueError(f"The top rung needs a latent, and none can be negative: {rungs}.")
    return [-(-length // (patch * 2**level)) for level in range(len(rungs) + 1)]
