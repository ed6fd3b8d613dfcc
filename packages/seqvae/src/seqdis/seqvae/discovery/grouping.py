"""Groups of moments, and the moves that improve them: weighing views, merging, relabelling."""

import warnings
from functools import cached_property
from typing import Literal, Self

import numpy as np
import scipy
from attrs import evolve, frozen

from seqdis.core.data.sequences import Array
from seqdis.seqvae.discovery.links import Links
from seqdis.seqvae.discovery.moments import Moments
from seqdis.seqvae.discovery.score import gain, score
from seqdis.seqvae.discovery.tuning import Tuning


@frozen(kw_only=True, eq=False, slots=False)
class Grouping:
    """A group for each moment.

    Attributes:
        groups: (N,) numbered from 0, with none empty.
        weights: (V,) of the views, summing to 1.
        grain: The time scale in steps, which sets what a change of group costs.
        search: Which search found it.
    """

    moments: Moments
    links: Links
    groups: Array
    weights: Array
    grain: float
    tuning: Tuning
    search: Literal["recurring", "lasting", "separate"] = "recurring"

    @property
    def count(self) -> int:
        return int(self.groups.max()) + 1

    @property
    def score(self) -> float:
        return float(score(*self._tables))

    @property
    def bout_length(self) -> float:
        return self.moments.bout_length(self.groups)

    @property
    def purity(self) -> float:
        """The score as a share of the most that groups of these sizes can have."""
        return self.score / max(scipy.stats.entropy(np.bincount(self.groups)), 1e-9)

    @property
    def forecast_weight(self) -> float:
        """A forecast is a little wrong throughout a bout, which would outweigh faint links."""
        return self.tuning.forecast_weight * min(self.purity, 1.0)

    @property
    def fills_stretches(self) -> bool:
        """Whether the data are clips, most of which keep one group throughout."""
        stretches = np.count_nonzero(self.moments.joined == 0)
        return bool(self.moments.bouts(self.groups)[-1] < 1.5 * stretches > 4 * self.count)

    @property
    def switches(self) -> bool:
        stretches = np.count_nonzero(self.moments.joined == 0)
        return bool(self.moments.bouts(self.groups)[-1] + 1 >= 1.2 * stretches)

    def tells_of(self, other: "Grouping") -> float:
        """Return the share of the entropy of the other's groups that these groups explain."""
        pairs = self.groups * other.count + other.groups
        own, theirs, both = (
            scipy.stats.entropy(np.bincount(one)) for one in (self.groups, other.groups, pairs)
        )
        return float((own + theirs - both) / max(theirs, 1e-9))

    def weighed(self, prior: Array) -> Self:
        """Favour the views that tell these groups apart."""
        weights = prior * (score(*self._by_view) ** 2 + 1e-9)
        return evolve(self, weights=weights / weights.sum())

    def link_costs(self) -> Array:
        """Return (K, K): the nats of a link into each group, for a moment of each group."""
        links = self._tables[0]
        strays = self.tuning.stray_links * links.sum(1)[:, None] + 1 / len(self.moments)
        smoothed = links + strays * (links.sum(0) + 1e-9)
        return -np.log(smoothed / smoothed.sum(1)[:, None]).T

    def relabelled(self, block: int, switch: float, extra: Array | float = 0.0) -> Self:
        """Give blocks of moments the groups of the cheapest path.

        Args:
            switch: The cost of a change of group, in nats for each step of the grain.
            extra: (N, K) further costs, for each step that a moment stands for.
        """
        moments, count = self.moments, self.count
        cells = np.arange(len(moments)) * count + self.groups[self.links.target]
        votes = np.bincount(cells.ravel(), self.weights.repeat(len(moments)), len(moments) * count)
        costs = (votes.reshape(-1, count) @ self.link_costs() + extra) * moments.spacing
        blocks = moments.blocks(block)
        firsts = np.flatnonzero(np.diff(blocks, prepend=-1))
        path = cheapest_path(
            np.add.reduceat(costs, firsts), switch * self.grain * moments.joined[firsts]
        )
        return evolve(self, groups=renumbered(path)[blocks])

    def merged(self, switch: float, least_gain: float, wanted: int | None = None) -> Self:
        """Join the pair that loses least, until all pay for themselves or `wanted` remain."""
        moments, count = self.moments, self.count
        pairs = self.groups[1:] * count + self.groups[:-1]
        changes = np.bincount(pairs, moments.joined[1:], count**2).reshape(count, count)
        tables, home = np.stack([*self._tables, changes + changes.T]), np.arange(count)
        while (count := tables.shape[1]) > (wanted or 1):
            links, chance, changes = tables
            sent = links.sum(1)
            apart, both = gain(links.diagonal(), sent, chance.diagonal()), sent[:, None] + sent
            loss = apart[:, None] + apart - gain(_joint(links), both, _joint(chance))
            price = (switch * self.grain * changes + self.tuning.policy_cost) / moments.steps
            worth = loss / (price + least_gain * apart.sum() * np.sqrt(both))
            if wanted:
                leak = (links + links.T) / (chance + chance.T + 1e-12)
                worth /= np.sqrt(leak + self.tuning.least_leak)
            np.fill_diagonal(worth, np.inf)
            kept, dropped = sorted(divmod(int(worth.argmin()), count))
            if worth[kept, dropped] >= 1 and not wanted:
                break
            tables[:, kept] += tables[:, dropped]
            tables[:, :, kept] += tables[:, :, dropped]
            tables = np.delete(np.delete(tables, dropped, 1), dropped, 2)
            home[:] = np.where(home == dropped, kept, home - (home > dropped))
        return evolve(self, groups=home[self.groups])

    @cached_property
    def _by_view(self) -> tuple[Array, Array]:
        return self.links.between(self.groups)

    @cached_property
    def _tables(self) -> tuple[Array, Array]:
        links, chance = (np.tensordot(self.weights, table, 1) for table in self._by_view)
        return links, chance


def k_means(
    points: Array, count: int, random: np.random.Generator, *, starts: int = 1, rounds: int = 5
) -> Array:
    # Here, for labelling has no use for it, and the import takes a second.
    from sklearn.cluster import KMeans

    model = KMeans(count, n_init=starts, max_iter=rounds, random_state=random.integers(2**31))
    # It warns if there are fewer distinct points than groups, which does no harm here.
    with warnings.catch_warnings(action="ignore"):
        return renumbered(model.fit_predict(points))


def renumbered(groups: Array) -> Array:
    """Close the gaps that empty groups leave."""
    return (np.cumsum(np.bincount(groups) > 0) - 1)[groups]


def cheapest_path(costs: Array, switch: Array) -> Array:
    """Return (N,) by Viterbi's algorithm, for costs (N, K) and that of a change at each, (N,)."""
    totals = costs.astype(float)
    ceilings = np.empty(len(costs))
    for index in range(1, len(costs)):
        before = totals[index - 1]
        ceiling = ceilings[index] = before[before.argmin()] + switch[index]
        totals[index] += np.minimum(before, ceiling)
    entered, leader = totals[:-1] > ceilings[1:, None], totals.argmin(1).tolist()
    path = leader.copy()
    for index in range(len(costs) - 2, -1, -1):
        if not entered[index, path[index + 1]]:
            path[index] = path[index + 1]
    return np.array(path)


def _joint(table: Array) -> Array:
    """Return what each pair of groups would hold inside it."""
    return table.diagonal()[:, None] + table.diagonal() + table + table.T
