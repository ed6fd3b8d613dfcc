"""Examples: reading tables of named bouts, and mapping them to rows of the recordings."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from attrs import evolve, frozen

from seqdis.core.data.column_names import listed
from seqdis.core.data.on_disk import read_rows
from seqdis.core.data.partners import recordings_of
from seqdis.core.data.sequences import Array, Sequences, count_within, times_at
from seqdis.core.errors import InputError
from seqdis.core.inference.policy_names import name_for_label
from seqdis.core.reading.dataset import Indexed
from seqdis.core.registry.registry import Registry
from seqdis.core.storage.refinements import Example

Table = str | os.PathLike[str] | Mapping[str, Any] | Indexed
Tables = Table | Sequence[Table]
# One policy must be left for what resembles no example.
_MAX_NAMES = 63
_BYTES_AT_ONCE = 2**24


@frozen(kw_only=True, eq=False)
class NamedBouts:
    """B bouts of some sequences.

    Attributes:
        first: (B,) with `stop`, rows of the sequences' values.
        names: (B,) text. "" is none.
        places: (B,) where each is written, for messages.
    """

    first: Array
    stop: Array
    names: Array
    places: Array
    notices: tuple[str, ...] = ()

    @classmethod
    def read(
        cls,
        tables: Tables | None,
        sequences: Sequences,
        registry: Registry,
        encoding: str = "utf-8",
    ) -> Self:
        """Read paths, data frames or dicts of columns."""
        reader = registry.get("example-reader", "intervals").load()
        bouts = cls.joined([reader(table, sequences, encoding) for table in each_table(tables)])
        if not bouts.names.size:
            raise InputError("No example has a name. Write one in the column 'name'.")
        valid = {name: name_for_label(name) for name in dict.fromkeys(bouts.names.tolist())}
        if len(set(valid.values())) < len(valid) or not all(valid.values()):
            raise InputError(f"Without commas and colons, {listed(valid)} are not distinct names.")
        notices = [
            f"'{name}' becomes '{own}', for a name is no number, and has no comma or colon."
            for name, own in valid.items()
            if name != own
        ]
        names = np.array([valid[name] for name in bouts.names.tolist()])
        return evolve(bouts, names=names, notices=(*bouts.notices, *notices))._apart()

    @classmethod
    def recorded(cls, examples: Sequence[Example], sequences: Sequences) -> Self:
        """Place the examples of a run. One that these sequences cannot hold gets no rows."""
        index = {name: place for place, name in enumerate(sequences.ids.astype(str).tolist())}
        starts, rows = sequences.starts, np.zeros((len(examples), 2), int)
        for own, one in zip(rows, examples, strict=True):
            if (owner := index.get(one.sequence)) is not None and one.stop <= sequences.lengths[
                owner
            ]:
                own[:] = starts[owner] + one.first, starts[owner] + one.stop
        return cls(
            first=rows[:, 0],
            stop=rows[:, 1],
            names=np.array([one.name for one in examples], str),
            places=np.array([f"'{one.sequence}' at {one.start}" for one in examples], str),
        )

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(
            first=np.concatenate([part.first for part in parts]),
            stop=np.concatenate([part.stop for part in parts]),
            names=np.concatenate([part.names for part in parts]),
            places=np.concatenate([part.places for part in parts]),
            notices=tuple(notice for part in parts for notice in part.notices),
        )

    @property
    def rows(self) -> Array:
        return self.first.repeat(self.stop - self.first) + count_within(self.stop - self.first)

    def only(self, chosen: Array) -> Self:
        return evolve(
            self,
            first=self.first[chosen],
            stop=self.stop[chosen],
            names=self.names[chosen],
            places=self.places[chosen],
        )

    def placed(self, sequences: Sequences, hashes: Array) -> Array:
        """Return (B,): whether each bout begins at one of the steps with these hashes."""
        return (self.stop > self.first) & has_hash_in(sequences, self.first, hashes)

    def after(self, earlier: Self) -> Self:
        """Add to earlier examples. One that a new bout of another name overlaps is corrected."""
        meet = (earlier.first[:, None] < self.stop) & (self.first < earlier.stop[:, None])
        wrong = (meet & (earlier.names[:, None] != self.names)).any(1)
        both = self.joined([earlier.only(~wrong), self])
        note = f"Earlier examples that give way to a new one of another name: {wrong.sum():,}."
        return evolve(both, notices=both.notices + (note,) * bool(wrong.any()))._apart()

    def events(self, sequences: Sequences) -> Array:
        """Number the bouts (B,). Those that partners share at one time have one number."""
        if sequences.others is None:
            return np.arange(len(self.first))
        recordings = recordings_of(sequences)[sequences.owners(self.first)].tolist()
        keys = zip(recordings, times_at(sequences, self.first).tolist(), self.names, strict=True)
        numbers: dict[object, int] = {}
        return np.array([numbers.setdefault(key, len(numbers)) for key in keys])

    def records(self, sequences: Sequences) -> tuple[Example, ...]:
        owners, starts = sequences.owners(self.first), sequences.starts
        columns = (column.astype(str).tolist() for column in self.columns(sequences).values())
        spans = (self.first - starts[owners]).tolist(), (self.stop - starts[owners]).tolist()
        return tuple(
            Example(sequence=sequence, start=start, end=end, name=name, first=first, stop=stop)
            for sequence, start, end, name, first, stop in zip(*columns, *spans, strict=True)
        )

    def columns(self, sequences: Sequences) -> dict[str, Array]:
        """Return the table that `read` would make these bouts of."""
        times = sequences.step_times
        return {
            "sequence": sequences.ids[sequences.owners(self.first)],
            "start": times[self.first],
            "end": times[self.stop - 1],
            "name": self.names,
        }

    def _apart(self) -> Self:
        """Join overlapping bouts, so that no step is both held out and taught. The order stays."""
        if (count := len(set(self.names.tolist()))) > _MAX_NAMES:
            raise InputError(f"The examples have {count} names, past the limit of {_MAX_NAMES}.")
        stop, kept, furthest = self.stop.copy(), list[int](), -1
        for one in np.argsort(self.first, kind="stable").tolist():
            if not kept or self.first[one] >= self.stop[furthest]:
                kept.append(furthest := one)
            elif self.names[one] != self.names[furthest]:
                raise InputError(
                    f"{self.places[one]}: '{self.names[one]}' overlaps '{self.names[furthest]}' "
                    f"of {self.places[furthest]}. A step has one name, and both ends are included."
                )
            elif self.stop[one] > self.stop[furthest]:
                stop[kept[-1]], furthest = self.stop[one], one
        return evolve(self, stop=stop).only(np.sort(kept))


def each_table(tables: Tables | None) -> list[Any]:
    """Return the tables one by one, and a path as a `Path`."""
    given = [] if tables is None else tables if isinstance(tables, list | tuple) else [tables]
    return [Path(one).expanduser() if isinstance(one, str | os.PathLike) else one for one in given]


def step_hashes(sequences: Sequences, rows: Array) -> Array:
    """Return (R, 2): a hash of each row's time and values, and one of its time and sequence.

    A sequence's number means little, for any other array has the same. There both are the first.
    """
    times = sequences.step_times[rows]
    spelled = (times.astype(float) if times.dtype.kind in "iuf" else times).astype(str).tolist()
    ids = sequences.ids.astype(str)[sequences.owners(rows)].tolist()
    hashes = np.empty((len(rows), 2), np.int64)
    at_once = max(1, _BYTES_AT_ONCE // sequences.values[:1].nbytes)
    for first in range(0, len(rows), at_once):
        values = read_rows(sequences.values, rows[first : first + at_once])
        values = values if values.dtype == np.uint8 else np.nan_to_num(values.astype(np.float32))
        for index, step in enumerate(values, first):
            time, name = spelled[index].encode(), ids[index]
            own = _hashed(time, step.tobytes())
            hashes[index] = own, own if name.isdecimal() else _hashed(time, name.encode())
    return hashes


def has_hash_in(sequences: Sequences, rows: Array, hashes: Array) -> Array:
    """Return (R,): whether each row is one of the steps that have these hashes."""
    return np.asarray(np.isin(step_hashes(sequences, rows), hashes).any(1))


def _hashed(time: bytes, content: bytes) -> int:
    digest = hashlib.blake2b(time + b"\0" + content, digest_size=8).digest()
    return int.from_bytes(digest, signed=True)
