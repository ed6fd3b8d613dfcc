"""The outcome measures of each sample: time shares, bout lengths, transitions and style."""

from typing import Self

import numpy as np
from attrs import fields_dict, frozen

from seqdis.cli.figures.matrix import row_shares
from seqdis.cli.times import parse_duration
from seqdis.core import InputError
from seqdis.core.data.sequences import Array
from seqdis.core.inference.seconds import seconds_at
from seqdis.core.inference.segments import Bouts, Segments

_MAX_BINS = 100


@frozen(kw_only=True)
class Bin:
    """A length of time, in `unit`: "s" or "steps"."""

    length: float
    unit: str

    @classmethod
    def parsed(cls, text: str | float) -> Self:
        """Read "5min" or "30 s". A bare number counts steps."""
        length, in_seconds = parse_duration(text, "--bin")
        if not length:
            raise InputError("--bin must be longer than 0.")
        return cls(length=length, unit="s" if in_seconds else "steps")

    def times(self, segments: Segments, bouts: Bouts, owner: Array) -> Array:
        """Return (sequences, K, bins): the time in each policy, from each sequence's first step.

        `owner` is the sequence of each bout. The end of a recording counts if it fills half a bin.
        """
        start, end = (each / self.length for each in self._spans(segments, bouts, owner))
        filled = np.zeros(len(segments.ids))
        np.maximum.at(filled, owner, np.floor(end + 0.5))
        if not 2 <= (count := filled.max()) <= _MAX_BINS:
            raise InputError(
                f"The longest recording lasts {end.max(initial=0) * self.length:,.6g} {self.unit}. "
                f"--bin must cut it into 2 to {_MAX_BINS} bins, not {count:,.0f}."
            )
        times = np.zeros((len(filled), segments.policies, int(count)))
        for index in range(int(count)):
            within = end.clip(index, index + 1) - start.clip(index, index + 1)
            # Rounding in the times must not put a bout into the next bin too.
            kept = (index < filled[owner]) & (within > 1e-6)
            np.add.at(times[..., index], (owner, bouts.policy), within * kept)
        return times

    def _spans(self, segments: Segments, bouts: Bouts, owner: Array) -> tuple[Array, Array]:
        starts = segments.starts
        if self.unit == "steps":
            return bouts.first - starts[owner], bouts.first - starts[owner] + bouts.duration
        start, end = bouts.in_seconds()
        assert segments.seconds is not None
        if np.isnan(start).any():
            lost = bouts.ids[np.isnan(start)][0]
            raise InputError(
                f"The times of {lost} do not tell how long its gaps are. Bin by steps."
            )
        about = segments.times, segments.seconds, segments.begins
        zero = np.concatenate(
            [
                seconds_at(np.zeros(1, int), *(column[rows] for column in about))
                for rows in map(slice, starts, starts + segments.lengths)
            ]
        )
        return start - zero[owner], end - zero[owner]


@frozen(kw_only=True, eq=False)
class Measures:
    """Q measures of each of M samples.

    Attributes:
        kind: (Q,) "share", "bout_seconds" or "bout_steps", "transition", "share_in_bin", or a
            latent of style such as "style_tempo".
        policy: (Q,) the policy that each is about.
        to: (Q,) the policy that a transition leads to, and otherwise -1.
        bin: (Q,) the index of the bin of time, and otherwise -1.
        values: (M, Q). NaN for all but the share of a policy that a sample lacks.
    """

    kind: Array
    policy: Array
    to: Array
    bin: Array
    values: Array

    @classmethod
    def of(cls, kind: str, values: Array, third: str = "") -> Self:
        """Take (M, K), or (M, K, N) with the name of the `third` axis: "to" or "bin"."""
        policy, *other = np.indices(values.shape[1:]).reshape(values.ndim - 1, -1)
        kept = policy != other[0] if third == "to" else policy >= 0
        axes = {
            name: other[0] if name == third else -np.ones_like(policy) for name in ("to", "bin")
        }
        return cls(
            kind=np.full(kept.sum(), kind),
            policy=policy[kept],
            values=values.reshape(len(values), -1)[:, kept],
            **{name: own[kept] for name, own in axes.items()},
        )

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        names = fields_dict(cls)
        return cls(**{name: np.hstack([getattr(part, name) for part in parts]) for name in names})

    @property
    def family(self) -> Array:
        """(Q,) "use", "transitions", "time" or "style": the tests that are corrected together."""
        kinds = [self.to >= 0, self.bin >= 0, np.char.startswith(self.kind, "style")]
        return np.select(kinds, ["transitions", "time", "style"], "use")

    @property
    def log_bouts(self) -> Array:
        """(M, Q) the values, with bout lengths as logarithms, for they change by factors."""
        return np.log(
            self.values, out=self.values.copy(), where=np.char.startswith(self.kind, "bout")
        )


def measure(segments: Segments, sample_of: Array, bins: Bin | None = None) -> Measures:
    """Pool the sequences of each sample. A transition is a share of the changes from its policy."""
    bouts, policies = segments.bouts(), segments.policies
    owner = segments.owners(bouts.first)
    sample = sample_of[owner]
    time, count = np.zeros((2, sample_of.max() + 1, policies))
    np.add.at(
        time, (sample, bouts.policy), bouts.duration if bouts.seconds is None else bouts.seconds
    )
    np.add.at(count, (sample, bouts.policy), 1)
    lasting = "bout_steps" if bouts.seconds is None else "bout_seconds"
    parts = [
        Measures.of("share", row_shares(time)),
        Measures.of(lasting, time / np.where(count > 0, count, np.nan)),
    ]
    # With two policies, each can only lead to the other.
    if policies > 2:
        (rows, *pairs), onward = segments.transitions(), np.zeros((*count.shape, policies))
        np.add.at(onward, (sample_of[segments.owners(rows)], *pairs), 1)
        parts.append(Measures.of("transition", row_shares(onward), "to"))
    for latent, name in enumerate(segments.styles.names if segments.styles else ()):
        if name:
            means = _mean_style(bouts, latent, sample, count.shape)
            parts.append(Measures.of(f"style_{name}", means))
    if bins:
        by_sequence = bins.times(segments, bouts, owner)
        binned = np.zeros((len(time), *by_sequence.shape[1:]))
        np.add.at(binned, sample_of, by_sequence)
        parts.append(Measures.of("share_in_bin", row_shares(binned.mT).mT, "bin"))
    return Measures.joined(parts)


def _mean_style(bouts: Bouts, latent: int, sample: Array, shape: tuple[int, ...]) -> Array:
    """Return (M, K): a latent's mean over the time that each sample spends in each policy."""
    assert bouts.mean is not None
    total, time = np.zeros((2, *shape))
    np.add.at(total, (sample, bouts.policy), bouts.duration * bouts.mean[:, latent])
    np.add.at(time, (sample, bouts.policy), bouts.duration)
    return total / np.where(time > 0, time, np.nan)
