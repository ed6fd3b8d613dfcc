"""From features to policies: search, rank the candidates, and fit a classifier to each level."""

from itertools import chain, zip_longest
from typing import Annotated, NamedTuple, Protocol, Self

import numpy as np
from attrs import evolve, frozen

from seqdis.core.data.sequences import Array
from seqdis.core.errors import InputError
from seqdis.seqvae.policies.blocks import golden_sequence
from seqdis.seqvae.policies.classifier import Classifier, Discriminant, Labels
from seqdis.seqvae.policies.discovery.ranker import Ranker
from seqdis.seqvae.policies.discovery.search import search
from seqdis.seqvae.policies.discovery.selection import Candidate, Request, Selection, select
from seqdis.seqvae.policies.hmm import switch_costs, viterbi
from seqdis.seqvae.policies.novelty import Novelty
from seqdis.seqvae.policies.scaling import Scaling, seen_steps, unseen
from seqdis.seqvae.policies.windows import Signal

# Each expert's window is this many times narrower than the one before.
_EXPERTS, _NARROWER = 3, 4
# A fit is repeated, at most so often, while it leaves a state with no steps.
_ROUNDS = 4
# A state of fewer blocks may vanish once single steps are labelled, so that is tried.
_FEW_BLOCKS = 16
# In widths of the window. Among those that reproduce the candidate, the first is preferred.
_TEMPERATURES = 2.0 ** np.array([-2, -3, -1, -4, 0, 1, 2])
_PREFERENCE = 0.001
# Flicker mislabels few steps, so the log ratio of the numbers of bouts counts too, by this weight.
_FLICKER = 0.01
# Label smoothing is this share of the candidates' disagreement.
_SMOOTHING = 0.3
# The switch cost for a requested duration is found by bisection, on so many steps.
_TIMED_STEPS, _BISECTIONS = 2**17, 14


@frozen(kw_only=True, eq=False)
class Summary:
    """A segmentation of the training data.

    Attributes:
        shares: (K,) of its policies.
        bout_steps: The mean steps of a bout.
        switches: Whether policies commonly change within a stretch.
    """

    shares: Annotated[Array, "shares"]
    bout_steps: Annotated[float, "bout_steps"]
    switches: Annotated[bool, "switches"]


@frozen(kw_only=True, eq=False)
class FittedLevel:
    """Its `scaling` is that of a subset of the features, or None for that of them all."""

    classifier: Annotated[Classifier, "classifier"]
    summary: Annotated[Summary, "summary"]
    scaling: Annotated[Scaling | None, "scaling"] = None


class Labeller(Protocol):
    """The fitted result of discovery. A run of an earlier format holds another kind."""

    @property
    def scaling(self) -> Scaling: ...

    @property
    def significant(self) -> bool: ...

    @property
    def summaries(self) -> tuple[Summary, ...]: ...

    @property
    def width(self) -> int:
        """Of its widest window."""
        ...

    @property
    def subset(self) -> tuple[int, ...]:
        """The features of its default level, unless that has all."""
        ...

    def label(self, features: Array, lengths: Array, level: int = 0) -> Labels:
        """Label stretches that have the features (S, F)."""
        ...

    def label_with_novelty(
        self, features: Array, lengths: Array, level: int
    ) -> tuple[Labels, Array]:
        """Novelty (S,) is above 1 where a step is unlike the training data."""
        ...

    def untaught(self) -> Self:
        """Return itself, or a copy without the examples that it holds."""
        ...


@frozen(kw_only=True, eq=False)
class Discovery:
    """A classifier for each level, the default first. It holds no step of the data.

    Attributes:
        significant: Whether the ranker takes the data to have more than one state.
    """

    scaling: Annotated[Scaling, "scaling"]
    levels: Annotated[tuple[FittedLevel, ...], "levels"]
    novelty: Annotated[Novelty | None, "novelty"]
    significant: Annotated[bool, "significant"]

    @property
    def summaries(self) -> tuple[Summary, ...]:
        return tuple(level.summary for level in self.levels)

    @property
    def width(self) -> int:
        return self.levels[0].classifier.width

    @property
    def subset(self) -> tuple[int, ...]:
        own = self.levels[0].scaling
        return tuple(np.flatnonzero(own.basis.any(1)).tolist()) if own else ()

    def scaling_of(self, level: int) -> Scaling:
        return self.levels[level].scaling or self.scaling

    def label(self, features: Array, lengths: Array, level: int = 0) -> Labels:
        return self.levels[level].classifier(self.scaling_of(level).signal(features, lengths))

    def label_with_novelty(
        self, features: Array, lengths: Array, level: int
    ) -> tuple[Labels, Array]:
        signal, own = self.scaling.signal(features, lengths), self.levels[level]
        labels = own.classifier(own.scaling.signal(features, lengths) if own.scaling else signal)
        return labels, self.novelty(signal) if self.novelty else np.zeros(len(features), np.float32)

    def untaught(self) -> Self:
        return self


def discover(
    features: Array,
    lengths: Array,
    recordings: Array,
    request: Request,
    among: Array | bool = True,
    ranker: Ranker | None = None,
) -> Discovery:
    """Find the policies of stretches, given their features (S, F), in which NaN is missing.

    `lengths` and `recordings` say how long each stretch is, and which recording it is from.
    Policies are sought only `among` the steps that this mask (S,) chooses. Nothing is random.
    """
    usable = np.asarray(seen_steps(features) & among)
    if np.count_nonzero(usable & ~unseen(features)) < 2:
        raise InputError("The training data has no two steps with features to learn from.")
    found = []
    for subset, prior in request.subsets or [((), 0.0)]:
        weighting = request.weighting._replace(only=tuple(subset))
        scaling, signal = Scaling.with_transitions(features, lengths, weighting, usable)
        scales = [*search(signal, usable, recordings, request.policies)]
        chosen = select(scales, request, ranker or Ranker.load())
        found.append(_Search(chosen, prior, scaling if subset else None))
    if request.subsets:
        scaling = Scaling.fit(features, lengths, request.weighting)
        signal = scaling.signal(features, lengths)
    best, *rest = found = sorted(found, key=_Search.rank)
    # The default of every subset goes before the second level of any.
    others = [(level, one.scaling) for one in rest for level in one.chosen.defaults[:1]]
    ranks = zip_longest(*([(level, one.scaling) for level in one.chosen.others] for one in found))
    others += filter(None, chain(*ranks))
    levels = [_fitted(*other) for other in others[: request.levels - 1]]
    return Discovery(
        scaling=scaling,
        levels=(
            _default(best, request, lengths),
            *(own for own in levels if own.classifier.experts),
        ),
        novelty=Novelty.fit(signal),
        significant=best.chosen.logit > 0,
    )


class _Search(NamedTuple):
    """What was chosen in one subset of the features, and the log of its prior weight."""

    chosen: Selection
    prior: float
    scaling: Scaling | None

    def rank(self) -> tuple[bool, float]:
        """Those with a default come first, by the probability that they have states."""
        return not self.chosen.defaults, np.logaddexp(0, -self.chosen.logit) - self.prior


def _one_policy(lengths: Array) -> FittedLevel:
    summary = Summary(shares=np.ones(1), bout_steps=float(lengths.mean()), switches=False)
    return FittedLevel(classifier=Classifier(), summary=summary)


def _default(found: _Search, request: Request, lengths: Array) -> FittedLevel:
    """Take the first candidate whose classifier keeps the states asked for, or else the most."""
    fits = [_one_policy(lengths)]
    for candidate in found.chosen.defaults:
        fits.append(_fitted(candidate, found.scaling, request.duration))
        if fits[-1].classifier.policies >= min(candidate.count, request.policies or 1):
            break
    return max(fits, key=lambda level: level.classifier.policies)


def _fitted(
    candidate: Candidate, scaling: Scaling | None, duration: float | None = None
) -> FittedLevel:
    """Distil a candidate into a classifier."""
    blocks, width, bout_steps = candidate.scale.blocks, candidate.scale.width, candidate.bout_steps
    signal, sizes, path = candidate.scale.signal, blocks.sizes, candidate.path
    # Modes tell subjects apart, and are slow, so only what was found in them reads them.
    if candidate.feature_set != "modes":
        signal = evolve(signal, transitions=())
    # One step of each block, anywhere in it.
    steps = blocks.first + (golden_sequence(len(sizes)) * sizes).astype(int)
    widths = {max(1, width // _NARROWER**rung) for rung in range(_EXPERTS)}
    features = {one: signal.features_at(steps, one) for one in sorted(widths)}
    # Self-training: fit to the candidate's path, and then to the classifier's own.
    for _ in range(_ROUNDS):
        shares = np.bincount(path, sizes) / sizes.sum()
        if (count := np.count_nonzero(shares)) < 2:
            return _one_policy(signal.lengths)
        order = _order(path, shares)
        path, shares = order.argsort()[path], shares[order[:count]]
        experts = tuple(
            Discriminant.fit(own, path, one, min(len(path), sizes.sum() / one))
            for one, own in features.items()
        )
        costs = np.mean([expert(features[expert.width]) for expert in experts], 0) * sizes[:, None]
        switch = float(np.log(2 + bout_steps * (count - 1)))
        paths = [viterbi(costs / (one * width), switch * blocks.joined) for one in _TEMPERATURES]
        bouts = 1 + np.count_nonzero(np.diff([path, *paths]), axis=1)
        errors = np.mean(paths != path, 1) + _FLICKER * np.abs(np.log(bouts[1:] / bouts[0]))
        errors += _PREFERENCE * np.arange(len(paths))
        path = paths[best := errors.argmin()]
        classifier = Classifier(
            experts=experts,
            transitions=signal.transitions,
            temperature=float(_TEMPERATURES[best] * width),
            switch=switch,
            label_smoothing=_SMOOTHING * float(candidate.disagreement),
        )
        if np.bincount(path, minlength=count).min() < _FEW_BLOCKS:
            path = classifier.path(signal)[steps]
        if len(np.unique(path)) == count:
            break
    switches = bool(1.2 * bout_steps <= signal.lengths.mean())
    summary = Summary(shares=shares, bout_steps=bout_steps, switches=switches)
    level = FittedLevel(classifier=classifier, summary=summary, scaling=scaling)
    return _lasting(duration, level, signal) if duration else level


def _order(path: Array, shares: Array) -> Array:
    """Put larger states first. Those of similar size, which chance could swap, go by onset."""
    sizes = np.floor(np.log2(shares.max() / np.maximum(shares, 1e-12)))
    steps = [np.flatnonzero(path == state) for state in range(len(shares))]
    # A state's onset is once it has lasted a quarter of its mean bout, which ignores flicker.
    waits = [len(own) // (4 + 4 * np.count_nonzero(np.diff(own) > 1)) for own in steps]
    onsets = [own[wait] if len(own) else 0 for own, wait in zip(steps, waits, strict=True)]
    return np.lexsort((onsets, sizes))


def _lasting(duration: float, level: FittedLevel, signal: Signal) -> FittedLevel:
    """Tune the temperature by bisection, until the mean bout of the training data is that long."""
    part = signal.until(_TIMED_STEPS)
    costs, within = level.classifier.costs(part), switch_costs(1, part.lengths)
    cheap, dear = -10.0, 10.0
    for _ in range(_BISECTIONS):
        middle = (cheap + dear) / 2
        changes = (np.diff(viterbi(costs, np.exp(middle) * within)) != 0) @ within[1:]
        cheap, dear = (middle, dear) if changes * duration > within.sum() else (cheap, middle)
    temperature = level.classifier.temperature * np.exp(dear) / level.classifier.switch
    return evolve(
        level,
        classifier=evolve(level.classifier, temperature=float(temperature)),
        summary=evolve(level.summary, bout_steps=duration),
    )
