"""An invertible change of a code's coordinates, made of simple moves between latents."""

import math
from enum import IntEnum
from typing import NamedTuple

import torch
from torch import Tensor, nn

from seqdis.core.blocks import Gaussian
from seqdis.core.compute.devices import precise, widest

MOST_MOVES = 96
# Keeps a divisor this many deviations from zero.
_LEAST_DIVISOR = 0.2


class Kind(IntEnum):
    """What a move does with its amount a. The source latent s changes only in a rotation."""

    ROTATE = 0  # turns the plane of target and s by the angle a
    SHEAR = 1  # target − a·s
    FLATTEN = 2  # target − a·s·partner
    DIVIDE = 3  # target / (s − a)


class Move(NamedTuple):
    kind: Kind
    target: int
    source: int
    partner: int
    amount: float

    def apply(self, codes: Tensor, sign: int = 1) -> Tensor:
        """Move codes (..., Z), or with `sign` −1 move them back."""
        target, source = codes[..., self.target], codes[..., self.source]
        amount, moved = sign * self.amount, codes.clone()
        match self.kind:
            case Kind.ROTATE:
                moved[..., self.target] = math.cos(amount) * target + math.sin(amount) * source
                moved[..., self.source] = math.cos(amount) * source - math.sin(amount) * target
            case Kind.SHEAR:
                moved[..., self.target] -= amount * source
            case Kind.FLATTEN:
                moved[..., self.target] -= amount * source * codes[..., self.partner]
            case Kind.DIVIDE:
                moved[..., self.target] *= divisor(source - self.amount) ** -sign
        return moved


def divisor(distance: Tensor) -> Tensor:
    """Return `distance`, pushed away from zero."""
    return (distance.square() + _LEAST_DIVISOR**2).sqrt().copysign(distance)


class Untangling(nn.Module):
    """A scaling of each latent, then moves, each followed by a scaling, then a matrix.

    It starts as the identity.
    """

    count: Tensor
    moves: Tensor
    offsets: Tensor
    scales: Tensor
    matrix: Tensor

    def __init__(self, latents: int) -> None:
        super().__init__()
        self.register_buffer("count", torch.tensor(0))
        self.register_buffer("moves", torch.zeros(MOST_MOVES, len(Move._fields)))
        self.register_buffer("offsets", torch.zeros(MOST_MOVES + 1, latents))
        self.register_buffer("scales", torch.ones(MOST_MOVES + 1, latents))
        self.register_buffer("matrix", torch.eye(latents))

    def forward(self, codes: Tensor) -> Tensor:
        """Map the encoder's codes (..., Z) to factors."""
        codes = (codes - self.offsets[0]) / self.scales[0]
        for done, move in enumerate(self._moves(), 1):
            codes = (move.apply(codes) - self.offsets[done]) / self.scales[done]
        return codes @ self.matrix.to(codes.dtype)

    def invert(self, factors: Tensor) -> Tensor:
        """Map factors (..., Z) to the codes that the decoder takes."""
        factors = factors @ precise(self.matrix).inverse().to(factors)
        for done, move in reversed(list(enumerate(self._moves(), 1))):
            factors = move.apply(factors * self.scales[done] + self.offsets[done], -1)
        return factors * self.scales[0] + self.offsets[0]

    def carry(self, posterior: Gaussian) -> Gaussian:
        """Map a posterior (B, Z). Its spread comes from one deviation either way on each axis."""
        mean = widest(posterior.mean)
        steps = torch.diag_embed(widest(posterior.log_std).exp())
        spreads = (self(mean[:, None] + steps) - self(mean[:, None] - steps)) / 2
        return Gaussian(self(mean).float(), spreads.norm(dim=1).clamp(min=1e-9).log().float())

    def _moves(self) -> list[Move]:
        return [
            Move(Kind(int(kind)), int(target), int(source), int(partner), amount)
            for kind, target, source, partner, amount in self.moves[: int(self.count)].tolist()
        ]
