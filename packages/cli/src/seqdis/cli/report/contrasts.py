"""Effect sizes: each policy against its nearest one, and what each latent of style changes."""

import warnings
from collections import Counter

import numpy as np
from attrs import frozen
from scipy.spatial.distance import cdist

from seqdis.cli.report.descriptors import Descriptor, measured
from seqdis.cli.report.markup import number
from seqdis.cli.report.recordings import recordings
from seqdis.core import DataDescription, Evaluation, Sequences
from seqdis.core.data.sequences import Array, DataKind, count_within
from seqdis.core.inference.segments import Bouts, Segments

_MAX_STEPS = {"video": 20, "series": 64}
_MAX_STRETCHES = 100
_MAX_DIFFERENCES = 3
# Cohen's d: a medium effect.
_MIN_EFFECT = 0.5
# Among dozens of descriptors, some differ by two standard errors through chance.
_MIN_ERRORS = 3
# A floor on the variance, as a share of the total, so that tight policies do not inflate d.
_MIN_VARIANCE = 0.02
_MOVES, _PLAIN_COSINE = ("approach", "circling", "company"), 0.35
# A straight walk past the partner is partly round it too, so circling counts less.
_CIRCLING = 0.5
_MAX_STYLE_STRETCHES = 2000
# A medium effect.
_MIN_CORRELATION = 0.3
_MIN_STYLE_ERRORS = 4


@frozen(kw_only=True, eq=False)
class Profile:
    """M stretches of one policy, each within a bout, and their F descriptors.

    Attributes:
        bout: (M,) the index of each one's bout.
        firsts: (M,) rows of the recordings.
        values: (M, F).
        mean: (F,) with `variance`, over the steps.
    """

    bout: Array
    firsts: Array
    sizes: Array
    values: Array
    mean: Array
    variance: Array


@frozen(kw_only=True, eq=False)
class Contrasts:
    """The profiles of the policies that occur.

    Attributes:
        spread: (F,) each descriptor's deviation over all policies. Infinite if it has none.
    """

    descriptors: list[Descriptor]
    profiles: dict[int, Profile]
    spread: Array

    def distances(self, values: Array, others: Array) -> Array:
        """Return (A, B) between rows of descriptors. Each family weighs the same, however large."""
        sizes = Counter(descriptor.family for descriptor in self.descriptors)
        scale = self.spread * np.sqrt([sizes[descriptor.family] for descriptor in self.descriptors])
        middle = moments(np.array([each.mean for each in self.profiles.values()]))[0]
        return cdist(*(np.nan_to_num((each - middle) / scale) for each in (values, others)))

    def nearest(self, policy: int) -> int | None:
        if not (others := [other for other in self.profiles if other != policy]):
            return None
        means = np.array([self.profiles[each].mean for each in (policy, *others)])
        return others[self.distances(means[:1], means[1:]).argmin()]

    def differences(self, policy: int, neighbour: int) -> list[tuple[str, str]]:
        """Return the clearest differences, each in words and in numbers."""
        own, other = self.profiles[policy], self.profiles[neighbour]
        within = (own.variance + other.variance) / 2 + _MIN_VARIANCE * self.spread**2
        effects = np.nan_to_num(abs(own.mean - other.mean) / np.sqrt(within))
        error = np.sqrt(own.variance / len(own.sizes) + other.variance / len(other.sizes))
        effects[(effects < _MIN_EFFECT) | (abs(own.mean - other.mean) < _MIN_ERRORS * error)] = 0
        effects *= [descriptor.weight for descriptor in self.descriptors]
        found: list[tuple[str, str]] = []
        while effects.any() and len(found) < _MAX_DIFFERENCES:
            best = int(effects.argmax())
            descriptor, mine, theirs = (
                self.descriptors[best],
                float(own.mean[best]),
                float(other.mean[best]),
            )
            numbers = f"{pair(mine, theirs)} {descriptor.unit}".strip().replace(" %", "%")
            found.append((descriptor.compared(mine, theirs), numbers))
            effects[[each.family == descriptor.family for each in self.descriptors]] /= 3
            effects[[each.subject == descriptor.subject != "" for each in self.descriptors]] /= 2
            effects[best] = 0
        return found

    def towards_partner(self, policy: int) -> str:
        """Say how a policy stands to the partner, as "closing, from behind", if there is one."""
        if policy not in self.profiles:
            return ""
        pairs = zip(self.descriptors, self.profiles[policy].mean.tolist(), strict=True)
        means = {
            descriptor.family: (descriptor.words[mean < 0], mean) for descriptor, mean in pairs
        }
        if "approach" not in means:
            return ""
        if np.isnan(means["distance"][1]):
            return "not seen"
        means["circling"] = "circling", _CIRCLING * means["circling"][1]
        said, strength = max((means[one] for one in _MOVES), key=lambda one: abs(one[1]))
        words = [said] if abs(strength) > _PLAIN_COSINE else []
        if said != "retreating" and abs(means["aspect"][1]) > _PLAIN_COSINE:
            words.append(means["aspect"][0])
        return ", ".join(words or [f"{number(means['distance'][1])} body lengths apart"])

    def discriminative_channels(self) -> list[int]:
        """Return the channels of a series, those first in which the policies differ most."""
        means = np.array([each.mean for each in self.profiles.values()])
        apart = np.nan_to_num(moments(means)[1] / self.spread**2)
        ranked = (self.descriptors[index].channel for index in np.argsort(-apart, kind="stable"))
        return [channel for channel in dict.fromkeys(ranked) if channel is not None]


def contrasts(subject: Evaluation) -> Contrasts:
    found = subject.shared(recordings)
    assert found is not None
    bouts, profiles = found.segments.bouts(), {}
    bout, firsts, sizes = stretches_of(bouts, found.sequences.kind)
    for policy in np.unique(bouts.policy).tolist():
        own = np.flatnonzero(bouts.policy[bout] == policy)
        own = own[:: -(-len(own) // _MAX_STRETCHES)]
        descriptors, values = measured(
            found.sequences, subject.run.description, firsts[own], sizes[own]
        )
        mean, variance = moments(values, sizes[own])
        profiles[policy] = Profile(
            bout=bout[own],
            firsts=firsts[own],
            sizes=sizes[own],
            values=values,
            mean=mean,
            variance=variance,
        )
    mean, variance = moments(np.concatenate([each.values for each in profiles.values()]))
    # What is left of a constant is rounding error.
    spread = np.where(variance > 1e-12 * mean**2 + 1e-20, np.sqrt(variance), np.inf)
    return Contrasts(descriptors=descriptors, profiles=profiles, spread=spread)


def stretches_of(bouts: Bouts, kind: DataKind) -> tuple[Array, Array, Array]:
    """Cut up the middle of each bout. Return each stretch's bout, first row and size."""
    longest = _MAX_STEPS[kind]
    counts = np.maximum(bouts.duration // longest, 1)
    bout = np.arange(len(bouts)).repeat(counts)
    sizes = np.minimum(bouts.duration, longest)[bout]
    slack = bouts.duration[bout] - counts[bout] * sizes
    return bout, bouts.first[bout] + slack // 2 + count_within(counts) * sizes, sizes


def moments(values: Array, weights: Array | None = None) -> tuple[Array, Array]:
    """Return the mean and the variance of each column, without its NaNs."""
    counted = np.isfinite(values) * (1 if weights is None else weights[:, None])
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        mean = np.nansum(values * counted, 0) / counted.sum(0)
        return mean, np.nansum(np.square(values - mean) * counted, 0) / counted.sum(0)


def pair(own: float, other: float, between: str = "against") -> str:
    """Round both just enough to show their difference."""
    decimals = 1 - int(np.floor(np.log10(abs(own - other))))
    if not 0 <= decimals <= 6:
        return f"{number(own)} {between} {number(other)}"
    return f"{own:z.{decimals}f} {between} {other:z.{decimals}f}"


def words_for_styles(
    sequences: Sequences, segments: Segments, description: DataDescription
) -> dict[str, str]:
    """Return, by latent, the descriptor that it changes most within policies."""
    bouts = segments.bouts()
    if not (segments.styles and len(bouts)):
        return {}
    stretches = stretches_of(bouts, sequences.kind)
    bout, firsts, sizes = (own[:: -(-len(own) // _MAX_STYLE_STRETCHES)] for own in stretches)
    descriptors, values = measured(description.mask_outliers(sequences), description, firsts, sizes)
    spread = np.sqrt(
        moments(values)[1] + np.square([descriptor.least for descriptor in descriptors]) + 1e-18
    )
    both = np.c_[values / spread, segments.styles.over(firsts, firsts + sizes)[:, 0]]
    for policy in np.unique(bouts.policy[bout]):
        own = bouts.policy[bout] == policy
        both[own] -= moments(both[own])[0]
    scores, latents = np.split(np.nan_to_num(both), [len(descriptors)], axis=1)
    # The change in each descriptor for one deviation of each latent.
    effects = latents.T @ scores / len(both) / (latents.std(0)[:, None] + 1e-9)
    least = max(_MIN_CORRELATION, _MIN_STYLE_ERRORS / np.sqrt(len(both)))
    effects[abs(effects) <= least * scores.std(0) + 1e-6] = 0
    return {
        name: descriptors[best].compared(own[best], 0)
        for name, own, best in zip(
            segments.styles.names, effects, abs(effects).argmax(1), strict=True
        )
        if name and own.any()
    }
