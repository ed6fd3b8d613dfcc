"""The shape-invariant model: a sequence as a function of its parameters, and the Jacobian."""

from typing import Annotated, NamedTuple, Self

import torch
from attrs import frozen
from torch import Tensor

from seqdis.seqvae.factors.template.splines import Splines

_LOG_ENVELOPE = -12, 6


class Parameters(NamedTuple):
    """The parameters of N sequences. Each field is (N, its size), which may be 0.

    Attributes:
        warp: The shift, the stretch and up to two bends of time.
        gain: A factor for each channel.
        level: An offset for each channel.
        fade: The slope of the log envelope in the sequence's time.
        taper: Its slope and curvature in the template's time.
        shape: The amount of each further curve in the template's time.
        pattern: The amount of each curve in the sequence's time.
    """

    warp: Tensor
    gain: Tensor
    level: Tensor
    fade: Tensor
    taper: Tensor
    shape: Tensor
    pattern: Tensor

    def joined(self) -> Tensor:
        return torch.cat(self, 1)


@frozen(kw_only=True, eq=False)
class Template:
    """x(t) = envelope(t) · [gain · curve₀(s) + Σ shapeₖ · curveₖ(s)] + level + patterns(t).

    The template's time s is t plus a polynomial in t, and never runs backwards.

    Attributes:
        sizes: How many numbers each field of `Parameters` has.
        patterns: The first is added to every sequence.
    """

    sizes: Annotated[Tensor, "sizes"]
    curves: Annotated[Splines, "curves"]
    patterns: Annotated[Splines, "patterns"]

    @classmethod
    def blank(cls, like: Parameters, knots: int) -> Self:
        level = Splines(torch.zeros(knots, 1, like.gain.shape[1]), torch.tensor([-1.0, 1.0]))
        return cls(
            sizes=torch.tensor([part.shape[1] for part in like]), curves=level, patterns=level
        )

    def split(self, parameters: Tensor) -> Parameters:
        return Parameters(*parameters.split(self.sizes.tolist(), 1))

    def predict(self, parameters: Tensor, times: Tensor) -> Tensor:
        """Map (N, D) to the sequences (N, L, C) at the times (L,)."""
        parts = self.split(parameters)
        warped = warp(parts, times)
        shapes = _mixed(self.curves.at(warped), parts)
        return envelope(parts, times, warped) * shapes + self.added(parts, times)

    def with_jacobian(self, parameters: Tensor, times: Tensor) -> tuple[Tensor, Tensor]:
        """Return the sequences, and how they change with each parameter, (N, L, C, D)."""
        parts = self.split(parameters)
        warped = warp(parts, times)
        size = envelope(parts, times, warped)[..., None]
        curves, slopes = (size * part for part in self.curves.with_slopes(warped))
        shapes, speed = _mixed(curves, parts), _mixed(slopes, parts)
        if parts.taper.shape[1]:
            speed = (
                speed + shapes * (parts.taper[:, :1] + 2 * parts.taper[:, 1:] * warped)[..., None]
            )
        channels = torch.eye(shapes.shape[2])
        columns = [
            speed[..., None] * legendre(times, parts.warp.shape[1])[:, None],
            curves[:, :, 0, :, None] * channels,
            channels.expand(*shapes.shape, -1),
            shapes[..., None] * _envelope_terms(parts, times, warped)[:, :, None],
            curves[:, :, 1:].mT,
            self.patterns.at(times)[:, 1:].mT.expand(len(parameters), -1, -1, -1),
        ]
        return shapes + self.added(parts, times), torch.cat(columns, -1)

    def added(self, parts: Parameters, times: Tensor) -> Tensor:
        """Return the level and the patterns, (N, L, C)."""
        patterns = self.patterns.at(times)
        varying = torch.einsum("nk,lkc->nlc", parts.pattern, patterns[:, 1:])
        return parts.level[:, None] + patterns[:, 0] + varying


def legendre(times: Tensor, count: int) -> Tensor:
    """Return (L, count) polynomials, by rising degree."""
    return torch.special.legendre_polynomial_p(times[:, None], torch.arange(count))


def warp(parts: Parameters, times: Tensor) -> Tensor:
    """Return the template's time of each step, (N, L)."""
    return (times + parts.warp @ legendre(times, parts.warp.shape[1]).T).cummax(1).values


def envelope(parts: Parameters, times: Tensor, warped: Tensor) -> Tensor:
    """Return (N, L, 1)."""
    rates = torch.cat([parts.fade, parts.taper], 1)[:, None]
    exponent = (_envelope_terms(parts, times, warped) * rates).sum(2, keepdim=True)
    return exponent.clamp(*_LOG_ENVELOPE).exp()


def _envelope_terms(parts: Parameters, times: Tensor, warped: Tensor) -> Tensor:
    terms = torch.stack([times.expand_as(warped), warped, warped.square()], 2)
    return terms[..., 1 - parts.fade.shape[1] : 1 + parts.taper.shape[1]]


def _mixed(curves: Tensor, parts: Parameters) -> Tensor:
    further = (curves[:, :, 1:] * parts.shape[:, None, :, None]).sum(2)
    return curves[:, :, 0] * parts.gain[:, None] + further
