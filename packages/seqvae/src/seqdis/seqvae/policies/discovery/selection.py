"""Choosing levels among the ranked candidates, by minimum Bayes risk."""

from collections.abc import Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
import scipy
from attrs import Factory, evolve, frozen

from seqdis.core.data.sequences import Array
from seqdis.seqvae.policies.discovery.agreement import agreement
from seqdis.seqvae.policies.discovery.ranker import Ranker
from seqdis.seqvae.policies.discovery.search import Scale
from seqdis.seqvae.policies.discovery.statistics.table import candidate_statistics
from seqdis.seqvae.policies.scaling import Weighting

# So many of the best candidates are the pseudo-references, weighted by the softmax of their scores.
_VOTERS, _SCORE_WEIGHT = 128, 0.2
# For the other levels so many more are drawn, with the scores divided by this temperature.
_DRAWN, _TEMPERATURE = 96, 2.0
# The NMI of any two levels is below this.
_DISTINCT = 0.85
# So many are offered as the default, for a classifier may lose a state that was asked for.
_DEFAULTS = 4
# What a score loses for each squared log ratio of its bouts' length to a duration: one that is
# asked for, and one that the features suggest. The second also asks for windows of half of it.
_ASKED, _SUGGESTED = 10.0, 5.0


@frozen(kw_only=True, eq=False)
class Request:
    """What is known before looking.

    Attributes:
        policies: K, or None to choose it.
        duration: The mean steps of a bout that the user asks for.
        usual_duration: The same as the features suggest it.
        levels: The most segmentations to offer.
        subsets: If any, the features that are searched apart from each other, as those of things
            that move independently. Each comes with the log of a prior weight.
    """

    policies: int | None = None
    duration: float | None = None
    usual_duration: float | None = None
    weighting: Weighting = Factory(Weighting)
    levels: int = 5
    subsets: Sequence[tuple[Sequence[int], float]] = ()


@frozen(kw_only=True, eq=False)
class Candidate:
    """The state (N,) of each block of a scale.

    Attributes:
        disagreement: From 0 to 1, how far the other likely candidates differ from it.
    """

    scale: Scale
    path: Array
    feature_set: str
    disagreement: float = 0.0

    @property
    def count(self) -> int:
        return int(self.path.max()) + 1

    @property
    def bout_steps(self) -> float:
        """The mean steps of a bout. The end of a stretch ends one, but not that of a run."""
        blocks = self.scale.blocks
        changes = np.count_nonzero((self.path[1:] != self.path[:-1]) & blocks.joined[1:])
        sizes = blocks.sizes
        return float(sizes.sum() / (changes + (sizes / (blocks.high - blocks.low)).sum()))


class Selection(NamedTuple):
    """The candidates that become levels.

    Attributes:
        defaults: For the first level, the best first. With none, that level is one policy.
        others: One for each further level.
        logit: That of the data's having more than one state.
    """

    defaults: list[Candidate]
    others: list[Candidate]
    logit: float


def candidates_of(scales: Sequence[Scale]) -> list[Candidate]:
    """Return them in the order of their statistics."""
    return [
        Candidate(scale=scale, path=path, feature_set=tree.feature_set)
        for scale in scales
        for tree in scale.dendrograms
        for path in tree.paths
    ]


def select(scales: Sequence[Scale], request: Request, ranker: Ranker) -> Selection:
    """Choose the default, and then the levels that best cover the other likely candidates."""
    if not (candidates := candidates_of(scales)):
        return Selection([], [], -np.inf)
    scores, logit = ranker(candidate_statistics(scales))
    asked = _as_asked(candidates, scores, request)
    voters = np.argsort(-asked, kind="stable")[:_VOTERS]
    voters = voters[np.isfinite(asked[voters])]
    if not (logit > 0 or request.policies or request.duration):
        voters = voters[:0]
    # The Gumbel top-k trick samples without replacement.
    noise = np.random.default_rng(0).gumbel(size=len(scores))
    drawn = np.argsort(-scores / _TEMPERATURE - noise, kind="stable")[:_DRAWN]
    pool = np.r_[voters, np.setdiff1d(np.r_[drawn, np.argsort(-scores)[:_VOTERS]], voters)]
    table, own = _agreements([candidates[index] for index in pool]), slice(len(voters))
    defaults = _by_risk(table[own, own], asked[voters])[:_DEFAULTS] if voters.size else []
    others: list[int] = []
    weights = scipy.special.softmax(scores[pool] / _TEMPERATURE)
    while 1 + len(others) < request.levels:
        covered = table[defaults[:1] + others].max(0, initial=0)
        gains = np.maximum(table - covered, 0) @ weights * (covered < _DISTINCT)
        if not gains.any():
            break
        others.append(int(gains.argmax()))
    disagreements = 1 - table @ scipy.special.softmax(scores[pool])

    def rated(chosen: list[int]) -> list[Candidate]:
        return [evolve(candidates[pool[one]], disagreement=disagreements[one]) for one in chosen]

    return Selection(rated(defaults), rated(others), logit)


def _by_risk(table: Array, scores: Array) -> list[int]:
    """Order by the expected NMI. Near copies can outvote the best candidate, so scores count."""
    expected = table @ scipy.special.softmax(scores)
    utility = expected + _SCORE_WEIGHT * expected.max() ** 4 * scores
    return [*map(int, np.argsort(-utility, kind="stable"))]


def _as_asked(candidates: Sequence[Candidate], scores: Array, request: Request) -> Array:
    """Lower the scores by their miss of a duration, and rule out other numbers of states."""
    if wanted := request.duration or request.usual_duration:
        bouts, widths = np.log([(one.bout_steps, 2 * one.scale.width) for one in candidates]).T
        misses = (bouts - np.log(wanted)) ** 2, (widths - np.log(wanted)) ** 2
        scores = scores - (_ASKED * misses[0] if request.duration else _SUGGESTED * sum(misses))
    if not request.policies:
        return scores
    counts = np.array([one.count for one in candidates])
    return np.where(counts == counts[counts <= request.policies].max(initial=0), scores, -np.inf)


def _agreements(candidates: Sequence[Candidate]) -> Array:
    scales = dict.fromkeys(one.scale for one in candidates)
    groups = [np.flatnonzero([one.scale is scale for one in candidates]) for scale in scales]
    paths = [np.stack([candidates[index].path for index in own]) for own in groups]
    table = np.zeros((len(candidates), len(candidates)))
    for (rows, left), (columns, right) in combinations_with_replacement(
        zip(groups, paths, strict=True), 2
    ):
        one, other = candidates[rows[0]].scale, candidates[columns[0]].scale
        own = agreement(one, left, other, right, np.ones((len(rows), len(columns)), bool))
        table[np.ix_(rows, columns)], table[np.ix_(columns, rows)] = own, own.T
    return table
