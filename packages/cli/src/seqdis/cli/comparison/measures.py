"""Each sample's use of the policies, as numbers."""

from itertools import permutations

import numpy as np
from attrs import frozen

from seqdis.cli.figures.matrix import row_shares
from seqdis.cli.transitions import transition_counts
from seqdis.core.data.sequences import Array
from seqdis.core.inference.segments import Bouts, Segments


@frozen(kw_only=True, eq=False)
class Measures:
    """Q measures of each of M samples.

    Attributes:
        kind: (Q,) "share", "bout_seconds" or "bout_steps", "transition", or a latent of style
            such as "style_tempo".
        policy: (Q,) the policy that each is about.
        to: (Q,) the policy that a transition leads to, and otherwise -1.
        values: (M, Q). NaN for all but the share of a policy that a sample lacks.
    """

    kind: Array
    policy: Array
    to: Array
    values: Array

    @property
    def family(self) -> Array:
        """(Q,) "use", "transitions" or "style": the tests that are corrected together."""
        others = np.where(self.kind == "transition", "transitions", "use")
        return np.where(np.char.startswith(self.kind, "style"), "style", others)

    @property
    def evened(self) -> Array:
        """(M, Q) the values, with bout lengths as logarithms, for they change by factors."""
        return np.log(
            self.values, out=self.values.copy(), where=np.char.startswith(self.kind, "bout")
        )


def measure(segments: Segments, sample_of: Array) -> Measures:
    """Pool the sequences of each sample. A transition is a share of the changes from its policy."""
    bouts, policies = segments.bouts(), segments.probability.shape[1]
    sample = sample_of[np.searchsorted(segments.lengths.cumsum(), bouts.first, side="right")]
    time, count = np.zeros((2, sample_of.max() + 1, policies))
    np.add.at(
        time, (sample, bouts.policy), bouts.duration if bouts.seconds is None else bouts.seconds
    )
    np.add.at(count, (sample, bouts.policy), 1)
    # With two policies, each can only lead to the other.
    pairs = np.array(list(permutations(range(policies), 2)) if policies > 2 else [], int)
    origin, to = pairs.reshape(-1, 2).T
    onward = row_shares(transition_counts(segments, sample_of))[:, origin, to]
    lasting = "bout_steps" if bouts.seconds is None else "bout_seconds"
    by_policy = {"share": row_shares(time), lasting: time / np.where(count > 0, count, np.nan)}
    names = segments.styles.names if segments.styles else ()
    styles = {
        f"style_{name}": _mean_style(bouts, latent, sample, count.shape)
        for latent, name in enumerate(names)
        if name
    }
    each = np.arange(policies)
    return Measures(
        kind=np.repeat(
            [*by_policy, "transition", *styles],
            [policies] * 2 + [len(to)] + [policies] * len(styles),
        ),
        policy=np.concatenate([each, each, origin, *[each] * len(styles)]),
        to=np.r_[np.full(2 * policies, -1), to, np.full(len(styles) * policies, -1)],
        values=np.hstack([*by_policy.values(), onward, *styles.values()]),
    )


def _mean_style(bouts: Bouts, latent: int, sample: Array, shape: tuple[int, ...]) -> Array:
    """Return (M, K): a latent's mean over the time that each sample spends in each policy."""
    assert bouts.mean is not None
    total, time = np.zeros((2, *shape))
    np.add.at(total, (sample, bouts.policy), bouts.duration * bouts.mean[:, latent])
    np.add.at(time, (sample, bouts.policy), bouts.duration)
    return total / np.where(time > 0, time, np.nan)
