"""Choosing levels among the ranked candidates, by minimum Bayes risk."""

from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np
from attrs import Factory, evolve, frozen

from seqdis.core.data.sequences import Array
from seqdis.seqvae.policies.discovery.agreement import agreement
from seqdis.seqvae.policies.discovery.ranker import Ranker
from seqdis.seqvae.policies.discovery.search import Scale
from seqdis.seqvae.policies.discovery.statistics import candidate_statistics
from seqdis.seqvae.policies.scaling import Weighting

# So many of the best candidates stand for the truth, each by the exponential of its score.
VOTERS, TEMPERATURE = 64, 1.0
# For the other levels so many more are drawn, from a flatter distribution.
OTHERS, FLATTER = 96, 2.0
# Levels agree less than this.
DISTINCT = 0.85
# What a score loses for each squared log ratio of its bouts' length to a duration: one that is
# asked for, and one that the features suggest.
ASKED, SUGGESTED = 10.0, 3.0


@frozen(kw_only=True, eq=False)
class Request:
    """What is known before looking.

    Attributes:
        policies: K, or None to choose it.
        duration: The mean steps of a bout that the user asks for.
        usual_duration: The same as the features suggest it.
        levels: The most segmentations to offer.
    """

    policies: int | None = None
    duration: float | None = None
    usual_duration: float | None = None
    weighting: Weighting = Factory(Weighting)
    levels: int = 5


@frozen(kw_only=True, eq=False)
class Candidate:
    """The state (N,) of each block of a scale.

    Attributes:
        disagreement: From 0 to 1, how far the other likely candidates differ from it.
    """

    scale: Scale
    path: Array
    disagreement: float = 0.0

    @property
    def count(self) -> int:
        return int(self.path.max()) + 1

    @property
    def bout_steps(self) -> float:
        """The mean steps of a bout. The end of a stretch ends one, but that of a sample does not."""
        blocks = self.scale.blocks
        changes = np.count_nonzero((self.path[1:] != self.path[:-1]) & blocks.joined[1:])
        sizes = blocks.stop - blocks.first
        return float(sizes.sum() / (changes + (sizes / (blocks.high - blocks.low)).sum()))


def candidates_of(scales: Sequence[Scale]) -> list[Candidate]:
    """Return them in the order of their statistics."""
    return [
        Candidate(scale=scale, path=path)
        for scale in scales
        for tree in scale.dendrograms
        for path in tree.paths
    ]


def select(
    scales: Sequence[Scale], channels: int, request: Request, ranker: Ranker
) -> tuple[list[Candidate | None], bool]:
    """Return the levels, in which None is one policy, and whether the data has states at all."""
    if not (candidates := candidates_of(scales)):
        return [None], False
    scores, significant = ranker(candidate_statistics(scales, channels))
    counts, asked = np.array([one.count for one in candidates]), scores
    if duration := request.duration or request.usual_duration:
        misses = np.log([one.bout_steps / duration for one in candidates])
        asked = scores - (ASKED if request.duration else SUGGESTED) * misses**2
    if request.policies:
        fullest = counts[counts <= request.policies].max(initial=0)
        asked = np.where(counts == fullest, asked, -np.inf)
    best = np.argsort(-asked, kind="stable")[:VOTERS]
    best = best[np.isfinite(asked[best])]
    if not (significant or request.policies or request.duration):
        best = best[:0]
    # Gumbel's trick draws without replacement.
    noise = np.random.default_rng(0).gumbel(size=len(scores))
    drawn = np.argsort(-scores / FLATTER - noise, kind="stable")[:OTHERS]
    pool = np.r_[best, np.setdiff1d(np.r_[drawn, np.argsort(-scores)[:VOTERS]], best)]
    table = _agreements([candidates[index] for index in pool])
    chosen, levels = [], list[Candidate | None]()
    if best.size:
        chosen.append(
            int((table[: len(best), : len(best)] @ _weights(asked[best], TEMPERATURE)).argmax())
        )
    else:
        levels.append(None)
    weights = _weights(scores[pool], FLATTER)
    while len(chosen) + len(levels) < request.levels:
        covered = table[chosen].max(0, initial=0)
        gains = np.maximum(table - covered, 0) @ weights * (covered < DISTINCT)
        if not gains.any():
            break
        chosen.append(int(gains.argmax()))
    near = _weights(scores[pool], TEMPERATURE)
    levels += [
        evolve(candidates[pool[one]], disagreement=float(0.3 * (1 - table[one] @ near)))
        for one in chosen
    ]
    return levels, significant


def _weights(scores: Array, temperature: float) -> Array:
    weights = np.exp((scores - scores.max()) / temperature)
    return np.asarray(weights / weights.sum())


def _agreements(candidates: Sequence[Candidate]) -> Array:
    widths = np.array([one.scale.width for one in candidates])
    groups = [np.flatnonzero(widths == width) for width in np.unique(widths)]
    paths = [np.stack([candidates[index].path for index in own]) for own in groups]
    table = np.zeros((len(candidates), len(candidates)))
    for (rows, left), (columns, right) in combinations_with_replacement(
        zip(groups, paths, strict=True), 2
    ):
        one, other = candidates[rows[0]].scale, candidates[columns[0]].scale
        own = agreement(one, left, other, right, np.ones((len(rows), len(columns)), bool))
        table[np.ix_(rows, columns)], table[np.ix_(columns, rows)] = own, own.T
    return table
