"""An invertible map of the ladder's latents: a chain of rotations, shears and ratios."""

import math
from enum import IntEnum
from typing import Annotated, NamedTuple

import torch
from attrs import frozen
from torch import Tensor

from seqdis.core.blocks import Gaussian
from seqdis.seqvae.factors.flow import divisor


class _Kind(IntEnum):
    """What a move does with its amount a."""

    ROTATE = 0  # turns the plane of target and source by the angle a
    SHEAR = 1  # target − a·source
    PRODUCT = 2  # target − a·source·partner
    DIVIDE = 3  # target / (source − a)


class _Move(NamedTuple):
    kind: int
    target: int
    source: int
    partner: int
    amount: float

    def apply(self, codes: Tensor, sign: int = 1) -> Tensor:
        """Move codes (..., Z), or with `sign` −1 move them back."""
        target, source = codes[..., self.target], codes[..., self.source]
        amount, moved = sign * self.amount, codes.clone()
        match self.kind:
            case _Kind.ROTATE:
                moved[..., self.target] = math.cos(amount) * target + math.sin(amount) * source
                moved[..., self.source] = math.cos(amount) * source - math.sin(amount) * target
            case _Kind.SHEAR:
                moved[..., self.target] -= amount * source
            case _Kind.PRODUCT:
                moved[..., self.target] -= amount * source * codes[..., self.partner]
            case _Kind.DIVIDE:
                moved[..., self.target] *= divisor(source - self.amount) ** -sign
        return moved


@frozen(kw_only=True, eq=False)
class Moves:
    """A standardisation, then moves, each followed by another, then a matrix. On the CPU."""

    count: Annotated[int, "count"]
    moves: Annotated[Tensor, "moves"]
    offsets: Annotated[Tensor, "offsets"]
    scales: Annotated[Tensor, "scales"]
    matrix: Annotated[Tensor, "matrix"]

    def encode(self, posterior: Gaussian) -> Gaussian:
        """Map (B, Z) to (B, Z) in float64. The variances come from sigma points."""
        mean, log_std = posterior.map(lambda part: part.cpu().double())
        steps = torch.diag_embed(log_std.exp())
        spreads = (self._forward(mean[:, None] + steps) - self._forward(mean[:, None] - steps)) / 2
        return Gaussian(self._forward(mean), spreads.norm(dim=1).clamp(min=1e-9).log())

    def decode(self, factors: Tensor) -> Tensor:
        factors = factors.cpu().double() @ self.matrix.double().inverse()
        for done, move in reversed(list(enumerate(self._moves(), 1))):
            factors = move.apply(factors * self.scales[done] + self.offsets[done], -1)
        return factors * self.scales[0] + self.offsets[0]

    def _forward(self, codes: Tensor) -> Tensor:
        codes = (codes - self.offsets[0]) / self.scales[0]
        for done, move in enumerate(self._moves(), 1):
            codes = (move.apply(codes) - self.offsets[done]) / self.scales[done]
        return codes @ self.matrix.double()

    def _moves(self) -> list[_Move]:
        return [
            _Move(int(kind), int(target), int(source), int(partner), amount)
            for kind, target, source, partner, amount in self.moves[: self.count].tolist()
        ]
