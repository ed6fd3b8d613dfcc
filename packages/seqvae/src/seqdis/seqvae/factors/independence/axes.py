"""The search for a few smooth, independent directions from which the sequences follow."""

from functools import cache
from operator import attrgetter
from typing import NamedTuple

import torch
from attrs import frozen
from torch import Tensor
from torch.nn.functional import normalize

from seqdis.seqvae.factors.independence.flow import binned
from seqdis.seqvae.factors.independence.interpolant import closeness, regress
from seqdis.seqvae.factors.independence.tuning import AxesTuning

_CELLS, _REACH = 128, 4.0

_cost, _among_sizes = attrgetter("cost"), attrgetter("cost_among_sizes")


class _Found(NamedTuple):
    cost: float
    axes: Tensor


class _Judged(NamedTuple):
    """`cost` ranks sets of one size. Among sizes it would split a factor that has many levels."""

    cost: float
    cost_among_sizes: float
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

    def best(self, latents: Tensor) -> Tensor:
        """Return axes (d, M). The search comes down from those of `latents`, and up from none."""
        tuning, by_count = self.tuning, dict[int, _Judged]()
        most = min(*latents.shape, tuning.most)

        def tried(starts: list[Tensor]) -> Tensor:
            found = min(map(self._judged, self._descend(starts)[: tuning.judged]), key=_cost)
            count = len(found.axes)
            if count <= most:
                by_count[count] = min(by_count.get(count, found), found, key=_cost)
            return found.axes

        axes = tried([latents])
        while len(axes) > 1:
            axes = tried(self._one_fewer(axes))
        while len(axes) < most:
            axes = tried(self._one_more(axes))
        for _ in range(tuning.rounds):
            # A wrong set is often mended only by way of one with more axes, or fewer.
            for *_, axes in sorted(by_count.values(), key=_among_sizes)[: tuning.followed]:
                if len(axes) > 1:
                    tried(self._one_fewer(axes))
                    tried([self._shaken(axes, rival) for rival in range(tuning.rivals)])
                if len(axes) < most:
                    tried(self._one_more(axes))
        return min(by_count.values(), key=_among_sizes).axes

    def _judged(self, found: _Found) -> _Judged:
        """Add the data's misfit, for a set's own cost hardly rises if an axis packs factors."""
        tuning, latents = self.tuning, found.axes @ self.white.T
        misfit = regress(latents.T, self.data).cost
        apart, together = _informations(latents[None], tuning.bandwidths[1])
        return _Judged(
            cost=misfit + tuning.own_weight * found.cost,
            cost_among_sizes=misfit + tuning.redundancy * (apart - together).item(),
            axes=found.axes,
        )

    def _one_more(self, axes: Tensor) -> list[Tensor]:
        return [torch.cat([axes, self._another(axes)[None]]) for _ in range(self.tuning.rivals)]

    def _one_fewer(self, axes: Tensor) -> list[Tensor]:
        """Drop any axis, or join the two that depend most on each other."""
        every = torch.arange(len(axes))
        pairs = torch.combinations(every)
        apart, together = _informations((axes @ self.white.T)[pairs], self.tuning.bandwidths[1])
        first, second = pairs[(apart - together).argmax()]
        rest = axes[(every != first) & (every != second)]
        joined = torch.stack([axes[first] + axes[second], axes[first] - axes[second]])
        # Two that are the same have no difference.
        joined = normalize(joined[joined.norm(dim=1) > 1e-3])
        return [*(axes[every != i] for i in every), *(torch.cat([rest, j[None]]) for j in joined)]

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
        others = best[:, 1:3]
        return normalize(best[:, 0] + others @ torch.randn(others.shape[1]) / 2, dim=0)

    @torch.enable_grad()
    def _descend(self, starts: list[Tensor]) -> list[_Found]:
        """Train rival sets of axes at once, and return them, the best first."""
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
        return sorted(map(_Found, costs.tolist(), axes.detach()), key=_cost)


def _informations(latents: Tensor, bandwidth: float) -> tuple[Tensor, Tensor]:
    """Return the nats by which blurred latents (R, d, N) tell the N apart: summed, and jointly."""
    shares = binned(latents, _REACH, _CELLS) / latents.shape[2]
    apart = -(shares * (shares @ _between_cells(bandwidth)).log()).sum((1, 2))
    points = latents / bandwidth
    return apart, -closeness(points, points).mean(2).log().mean(1)


@cache
def _between_cells(bandwidth: float) -> Tensor:
    cells = torch.linspace(-_REACH, _REACH, _CELLS)[None] / bandwidth
    return closeness(cells, cells)
