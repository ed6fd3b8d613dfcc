"""The search for a few long bouts. It sees far fainter differences than `recurring` does."""

from functools import cache
from itertools import combinations, pairwise

import numpy as np

from seqdis.core.data.sequences import Array
from seqdis.seqvae.discovery.grouping import Grouping, renumbered
from seqdis.seqvae.discovery.links import Links
from seqdis.seqvae.discovery.moments import Moments
from seqdis.seqvae.discovery.score import gain, score
from seqdis.seqvae.discovery.tuning import Tuning


def lasting(moments: Moments, links: Links, wanted: int | None, tuning: Tuning) -> Grouping:
    """Cut the sample into bouts that keep their own look-alikes, and join those that are alike.

    Only links within a bout count for a cut, so chance cannot pair two stretches of noise.
    """
    links = links.only(links.widths >= min(tuning.narrowest, links.widths.max()))
    weights = links.widths ** -float(tuning.width_exponent)
    weights /= weights.sum()
    blocks = np.arange(len(moments)) * min(tuning.cut_blocks, len(moments)) // len(moments)
    found, chance = (np.tensordot(weights, table, 1) for table in links.between(blocks))
    bouts = _bouts(found, chance, tuning.cut_cost / moments.steps + tuning.least_cut)
    groups = _joined(bouts, found, chance, moments.steps, wanted, tuning)[blocks]
    grain = moments.bout_length(groups) / tuning.grains_in_a_bout
    return Grouping(
        moments=moments,
        links=links,
        groups=groups,
        weights=weights,
        grain=grain,
        tuning=tuning,
        search="lasting",
    )


def _bouts(links: Array, chance: Array, cost: float) -> Array:
    """Number each block's bout. Each is cut again by itself, for strong cuts hide faint ones."""
    firsts = _best_cuts(links, _among(links, chance), cost)
    if len(firsts) == 1:
        return np.zeros(len(links), int)
    bouts = np.empty(0, int)
    for first, stop in pairwise([*firsts, len(links)]):
        own = np.s_[first:stop, first:stop]
        bouts = np.r_[bouts, bouts.max(initial=-1) + 1 + _bouts(links[own], chance[own], cost)]
    return bouts


def _best_cuts(links: Array, chance: Array, cost: float) -> list[int]:
    """Return the first block of each bout, by dynamic programming over tables (B, B) of blocks."""
    size = len(links)
    sent = np.r_[0, links.sum(1).cumsum()]
    gains = gain(_inside(links), sent - sent[:, None], _inside(chance)) - cost
    best, begins = np.zeros(size + 1), np.zeros(size + 1, int)
    for stop in range(1, size + 1):
        offers = best[:stop] + gains[:stop, stop]
        begins[stop], best[stop] = offers.argmax(), offers.max()
    firsts = [size]
    while firsts[0]:
        firsts.insert(0, int(begins[firsts[0]]))
    return firsts[:-1]


def _joined(
    bouts: Array, links: Array, chance: Array, steps: int, wanted: int | None, tuning: Tuning
) -> Array:
    """Join the two most alike groups of blocks, until all pairs differ or `wanted` remain."""

    @cache
    def difference(one: tuple[int, ...], other: tuple[int, ...]) -> float:
        both = np.sort(one + other)
        pair = np.ix_(both, both)
        own, expected, side = links[pair], _among(links[pair], chance[pair]), np.isin(both, one)
        sides = np.c_[side, ~side].astype(float)
        gained = float(score(sides.T @ own @ sides, sides.T @ expected @ sides))
        price = tuning.policy_cost / steps + tuning.least_difference * own.sum()
        lean = (own - expected) @ side * len(links)
        return min(gained / price, _step(lean, side, tuning) / tuning.least_step)

    groups = [tuple(np.flatnonzero(bouts == bout).tolist()) for bout in range(bouts.max() + 1)]
    while len(groups) > (wanted or 1):
        one, other = min(combinations(groups, 2), key=lambda pair: difference(*pair))
        if difference(one, other) >= 1 and not wanted and len(groups) <= tuning.most_policies:
            break
        groups = [group for group in groups if group not in (one, other)] + [one + other]
    labels = np.empty_like(bouts)
    for label, group in enumerate(groups):
        labels[list(group)] = label
    return renumbered(labels)


def _step(values: Array, side: Array, tuning: Tuning) -> float:
    """Return Student's t of the two sides of a series, with its own memory allowed for.

    A drift, or a few long patterns that happen to pair up, gain as much as a true change does.
    But they do not keep to one level on each side.
    """
    means = values[side].mean(), values[~side].mean()
    rest = values - np.where(side, *means)
    memory = rest[1:] @ rest[:-1] / (rest @ rest + 1e-18) + 2 / len(rest)
    memory = np.clip(memory, 0, tuning.most_memory)
    variance = rest @ rest / max(len(rest) - 2, 1) * (1 + memory) / (1 - memory)
    variance += tuning.least_step_variance
    return float((means[0] - means[1]) / np.sqrt(variance * (1 / side.sum() + 1 / (~side).sum())))


def _among(links: Array, chance: Array) -> Array:
    """Scale the chance of a part of the table to the links that stay within that part."""
    return chance * (links.sum(1) / (chance.sum(1) + 1e-12))[:, None]


def _inside(table: Array) -> Array:
    """Return the sum over the square from block i up to block j, at [i, j]."""
    sums = np.pad(table.cumsum(0).cumsum(1), (1, 0))
    return sums.diagonal()[:, None] + sums.diagonal() - sums - sums.T
