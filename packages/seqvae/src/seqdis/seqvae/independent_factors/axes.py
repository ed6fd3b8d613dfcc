"""The search for a few smooth, independent directions from which the sequences follow."""

from collections.abc import Iterator
from functools import cache
from operator import attrgetter
from typing import NamedTuple

import torch
from attrs import frozen
from torch import Tensor
from torch.nn.functional import normalize

from seqdis.seqvae.independent_factors.interpolant import closeness, regress
from seqdis.seqvae.independent_factors.tuning import AxesTuning

_CELLS, _REACH = 128, 4.0

_cost = attrgetter("cost")


class _Found(NamedTuple):
    cost: float
    axes: Tensor


@frozen(kw_only=True, eq=False)
class AxesSearch:
    """An axis is a unit row (M,), and gives a latent with the deviation 1.

    Attributes:
        white: (N, M) uncorrelated features of the sequences.
        roughness: (M,) of each, the inverse of the share of the data's variance that it carries.
        data: (N, V) the sequences' leading principal components.
    """

    white: Tensor
    roughness: Tensor
    data: Tensor
    tuning: AxesTuning

    def fewest(self, axes: Tensor) -> Tensor:
        """Take axes away from (d, M) one at a time, and return the set that serves best."""
        axes = self._descend([axes]).axes
        while len(axes) > self.tuning.most:
            axes = self._descend(self._one_fewer(axes)).axes
        tried = (found for _ in range(self.tuning.passes) for found in self._ever_fewer(axes))
        return min(tried, key=_cost).axes

    def _ever_fewer(self, axes: Tensor) -> Iterator[_Found]:
        """Yield sets at the data's misfit. Unlike their own cost, it rises if one packs factors."""
        tuning, starts, least = self.tuning, [axes], torch.inf
        while True:
            axes = self._improved(self._descend(starts))
            latents = axes @ self.white.T
            apart, together = _informations(latents[None], tuning.bandwidths[1])
            surplus = tuning.redundancy * (apart - together).item() + tuning.price * len(axes)
            yield (found := _Found(regress(latents.T, self.data).cost + surplus, axes))
            least = min(least, found.cost)
            if len(axes) == 1 or found.cost > least + tuning.hopeless:
                return
            starts = self._one_fewer(axes)

    def _one_fewer(self, axes: Tensor) -> list[Tensor]:
        """Drop any axis, or join the two that depend most on each other."""
        every = torch.arange(len(axes))
        pairs = torch.combinations(every)
        apart, together = _informations((axes @ self.white.T)[pairs], self.tuning.bandwidths[1])
        first, second = pairs[(apart - together).argmax()]
        rest = axes[(every != first) & (every != second)]
        joined = normalize(torch.stack([axes[first] + axes[second], axes[first] - axes[second]]))
        return [*(axes[every != i] for i in every), *(torch.cat([rest, j[None]]) for j in joined)]

    def _improved(self, best: _Found) -> Tensor:
        for _ in range(self.tuning.rounds if len(best.axes) > 2 else 0):
            shaken = [self._shaken(best.axes, rival) for rival in range(self.tuning.rivals)]
            best = min(best, self._descend(shaken), key=_cost)
        return best.axes

    def _shaken(self, axes: Tensor, rival: int) -> Tensor:
        """Turn two axes in their plane, or draw up to three anew."""
        axes = axes[torch.randperm(len(axes))]
        if rival % 2:
            angle = torch.empty(()).uniform_(-torch.pi / 4, torch.pi / 4)
            turn = torch.matrix_exp(angle * torch.tensor([[0.0, 1], [-1, 0]]))
            return torch.cat([turn @ axes[:2], axes[2:]])
        kept = axes[1 + rival // 2 % 3 :]
        while len(kept) < len(axes):
            kept = torch.cat([kept, self._another(kept)[None]])
        return kept

    def _another(self, axes: Tensor) -> Tensor:
        """Draw a smooth direction that neighbours along the axes do not foretell."""
        points = axes @ self.white.T / torch.empty(()).uniform_(*sorted(self.tuning.bandwidths))
        near = closeness(points, points)
        foretold = near @ self.white / near.sum(1, keepdim=True)
        weight = self.tuning.repetition * self.roughness.median() / len(foretold)
        best = torch.linalg.eigh(torch.diag(self.roughness) + weight * foretold.T @ foretold)[1]
        others = best[:, 1:3] @ torch.randn(2) / 2
        return normalize(best[:, 0] + others, dim=0)

    @torch.enable_grad()
    def _descend(self, starts: list[Tensor]) -> _Found:
        """Train rival sets of axes at once, and return the best."""
        tuning, rivals = self.tuning, torch.stack(starts).requires_grad_()
        optimizer = torch.optim.Adam([rivals], betas=(0.9, 0.95))
        wide, narrow = tuning.bandwidths
        for step in range(tuning.steps):
            progress = step / tuning.steps
            axes = normalize(rivals, dim=2)
            bandwidth = round(wide * (narrow / wide) ** progress, 2)
            apart, together = _informations(axes @ self.white.T, bandwidth)
            costs = (axes.square() * self.roughness).sum(2).log().sum(1)
            costs = costs + tuning.dependence * (apart - together) - tuning.information * together
            optimizer.param_groups[0]["lr"] = tuning.learning_rate * min(1, 2.5 * (1 - progress))
            optimizer.zero_grad()
            costs.sum().backward()
            optimizer.step()
        costs = costs - tuning.final_information * together
        return _Found(costs.min().item(), axes[costs.argmin()].detach())


def _informations(latents: Tensor, bandwidth: float) -> tuple[Tensor, Tensor]:
    """Return the nats by which blurred latents (R, d, N) tell the N apart: summed, and jointly."""
    position = ((latents + _REACH) * ((_CELLS - 1) / (2 * _REACH))).clamp(0, _CELLS - 1.01)
    cell, above = position.long(), position.frac()
    counts = latents.new_zeros(*latents.shape[:2], _CELLS).scatter_add(2, cell, 1 - above)
    shares = counts.scatter_add(2, cell + 1, above) / latents.shape[2]
    apart = -(shares * (shares @ _between_cells(bandwidth)).log()).sum((1, 2))
    points = latents / bandwidth
    return apart, -closeness(points, points).mean(2).log().mean(1)


@cache
def _between_cells(bandwidth: float) -> Tensor:
    cells = torch.linspace(-_REACH, _REACH, _CELLS)[None] / bandwidth
    return closeness(cells, cells)
