"""The train, validation and test split: by group, by hash, or by blocks of time. No seed."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from typing import Self

import numpy as np
from attrs import evolve, frozen

from seqdis.core.data.column_names import listed
from seqdis.core.data.on_disk import changes, read_rows
from seqdis.core.data.part import Part
from seqdis.core.data.partners import simultaneous
from seqdis.core.data.sequences import Array, Sequences, times_at
from seqdis.core.errors import InputError

_TEST_SHARE = 0.15
_VALIDATION_SHARE = 0.05
_MAX_HELD_OUT = 2000
# As a share of the length. Many sequences begin or end alike.
_KEY_STEP = 0.618

_FEW_RECORDINGS = 10
_LONG_RECORDING = 200
_SHORTEST_BY_TIME = 20
_STEPS_IN_A_ROUND = 1000
_MAX_ROUNDS = 5
_TIME_VALIDATION_SHARE = 0.1
_GAP_SHARE = 0.01
_WIDEST_GAP = 100


@frozen(kw_only=True, eq=False)
class Split:
    """Indices of the sequences in each part. `validation` may be empty."""

    train: Array
    validation: Array
    test: Array

    @classmethod
    def in_order(cls, train: int, validation: int, test: int) -> Self:
        """Split sequences that stand part after part."""
        parts = np.split(np.arange(train + validation + test), [train, train + validation])
        return cls(train=parts[0], validation=parts[1], test=parts[2])

    @classmethod
    def nothing_held_out(cls, count: int) -> Self:
        """Train and score on every sequence, as benchmarks of disentanglement do."""
        return cls(train=np.arange(count), validation=np.arange(0), test=np.arange(count))


@frozen(kw_only=True, eq=False)
class Parts:
    """The stretches on each side of a split, and the `rule` that put them there."""

    train: Part
    validation: Part
    test: Part
    rule: str

    @classmethod
    def of(cls, sequences: Sequences, split: Split, rule: str) -> Self:
        return cls(
            train=Part.of(sequences, split.train),
            validation=Part.of(sequences, split.validation),
            test=Part.of(sequences, split.test),
            rule=rule,
        )

    def by_name(self) -> dict[str, Part]:
        return {"train": self.train, "validation": self.validation, "test": self.test}

    @property
    def before_test(self) -> Part:
        """The training part. In a split by time, each stretch runs on to the end of validation."""
        train, validation = self.train, self.validation
        if not (self.rule == "by time" and validation):
            return train
        # Stretches on two sides of a gap in the recording are never joined.
        unbroken = Part.of(train.sequences).starts
        starts, stops = (
            np.sort(np.concatenate([one.starts + end * one.lengths for one in (train, validation)]))
            for end in (0, 1)
        )
        joins = np.isin(starts, validation.starts)
        joins[1:] &= np.diff(np.searchsorted(unbroken, starts, "right")) == 0
        firsts = np.flatnonzero(np.r_[True, ~joins[1:]])
        lengths = np.maximum.reduceat(stops, firsts) - starts[firsts]
        return evolve(train, starts=starts[firsts], lengths=lengths)

    def of_converted(self, sequences: Sequences) -> Self:
        """Apply this split of one set of sequences to the same steps in other units."""
        moved = {name: evolve(part, sequences=sequences) for name, part in self.by_name().items()}
        return type(self)(**moved, rule=self.rule)


def split_sequences(
    sequences: Sequences,
    digests: list[str],
    origin: str,
    *,
    validation: bool,
    test: bool,
    recordings: Array | None = None,
) -> Parts:
    """Split by group if there are groups, by time if there are few long recordings, else by hash.

    `validation` and `test` say which of these parts are wanted. Copies of a sequence stay together,
    and so do the animals that share one of the `recordings` (N,).
    """
    keys = _order_keys(sequences, digests)
    # The longest track of each recording decides for all.
    longest = {}
    if recordings is not None:
        longest = {recordings[one]: one for one in np.argsort(sequences.lengths, kind="stable")}
    leaders = range(len(keys)) if recordings is None else [longest[one] for one in recordings]
    keys = [keys[leader] for leader in leaders]
    if not (validation or test):
        everything = Split.in_order(len(sequences), 0, 0)
        return Parts.of(sequences, everything, "as given")
    if sequences.groups is not None:
        keys = [hashlib.sha256(group.encode()).hexdigest() for group in sequences.groups.tolist()]
        if test and len(set(keys)) < 2:
            raise InputError(
                f"{origin}: the column of --split-by holds only {listed(sequences.groups[:1])}, "
                "so no group can be held out."
            )
    elif len(set(keys)) == 1 or (
        len(set(keys)) < _FEW_RECORDINGS and np.median(sequences.lengths) >= _LONG_RECORDING
    ):
        return _by_time(sequences, leaders, origin, validation=validation, test=test)
    distinct, rank = np.unique(keys, return_inverse=True)
    tested = test * min(max(1, round(_TEST_SHARE * len(distinct))), _MAX_HELD_OUT)
    validated = validation * min(round(_VALIDATION_SHARE * len(distinct)), _MAX_HELD_OUT)
    if validation and len(distinct) >= 5:
        validated = max(validated, 1)
    split = Split(
        train=np.flatnonzero(rank >= tested + validated),
        validation=np.flatnonzero((rank >= tested) & (rank < tested + validated)),
        test=np.flatnonzero(rank < tested),
    )
    return Parts.of(sequences, split, "by sequence" if sequences.groups is None else "by group")


def _order_keys(sequences: Sequences, digests: list[str]) -> list[str]:
    """Hash one step of each series, so that an outlier or a hole elsewhere moves none across.

    Sequences that share that step, and are not copies, are told apart by their `digests`.
    """
    if sequences.kind == "video":
        return digests
    rows = sequences.starts + (_KEY_STEP * sequences.lengths).astype(int)
    keys = [hashlib.sha256(row.tobytes()).hexdigest() for row in read_rows(sequences.values, rows)]
    sharing = Counter(key for key, _ in set(zip(keys, digests, strict=True)))
    return [key if sharing[key] == 1 else whole for key, whole in zip(keys, digests, strict=True)]


def _by_time(
    sequences: Sequences, leaders: Iterable[int], origin: str, *, validation: bool, test: bool
) -> Parts:
    """Cut each recording into rounds of training, validation and test, with gaps between.

    Several rounds put the early and the late part of a recording on every side.
    """
    if test and sequences.lengths.max() < _SHORTEST_BY_TIME:
        raise InputError(
            f"{origin} holds only one distinct sequence, of {sequences.lengths.max()} steps, so "
            f"nothing can be held out. It takes several, or one of {_SHORTEST_BY_TIME} steps."
        )
    train, validated, tested, unused = range(4)
    side = np.full(len(sequences.values), train, np.int8)
    for start, length in zip(sequences.starts.tolist(), sequences.lengths.tolist(), strict=True):
        if length < _SHORTEST_BY_TIME:
            continue
        rounds = min(max(length // _STEPS_IN_A_ROUND, 1), _MAX_ROUNDS)
        steps = length // rounds
        gap = min(max(round(_GAP_SHARE * steps), 1), _WIDEST_GAP)
        sizes = [
            *(validation * size for size in (gap, round(_TIME_VALIDATION_SHARE * steps))),
            *(test * size for size in (gap, round(_TEST_SHARE * steps))),
        ]
        ending = np.array([unused, validated, unused, tested], np.int8).repeat(sizes)
        for number in range(1, rounds + 1):
            stop = start + number * length // rounds
            side[stop - len(ending) : stop] = ending
            if number < rounds:
                side[stop : stop + gap] = unused
    for follower, leader in enumerate(leaders):
        if follower != leader:
            own, led = (Part.of(sequences, np.array([one])).rows for one in (follower, leader))
            side[own] = side[led[simultaneous(*(times_at(sequences, r) for r in (own, led)))[0]]]
    whole = Part.of(sequences).cut(changes(side))
    return Parts(
        train=whole.only(side[whole.starts] == train),
        validation=whole.only(side[whole.starts] == validated),
        test=whole.only(side[whole.starts] == tested),
        rule="by time",
    )
