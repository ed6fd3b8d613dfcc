"""Hashes by which single steps are known again, in a renamed file or in a part of one."""

import hashlib

import numpy as np

from seqdis.core.data.on_disk import read_rows
from seqdis.core.data.sequences import Array, Sequences

_BYTES_AT_ONCE = 2**24


def marks_of(sequences: Sequences, rows: Array) -> Array:
    """Return (R, 2): a hash of each row's time and values, and one of its time and sequence.

    A sequence's number means little, for any other array has the same. There both are the first.
    """
    times = (sequences.positions if sequences.times is None else sequences.times)[rows]
    spelled = (times.astype(float) if times.dtype.kind in "iuf" else times).astype(str).tolist()
    ids = sequences.ids.astype(str)[sequences.owners(rows)].tolist()
    marks = np.empty((len(rows), 2), np.int64)
    at_once = max(1, _BYTES_AT_ONCE // sequences.values[:1].nbytes)
    for first in range(0, len(rows), at_once):
        values = read_rows(sequences.values, rows[first : first + at_once])
        values = values if values.dtype == np.uint8 else np.nan_to_num(values.astype(np.float32))
        for index, step in enumerate(values, first):
            time, name = spelled[index].encode(), ids[index]
            own = _hashed(time, step.tobytes())
            marks[index] = own, own if name.isdecimal() else _hashed(time, name.encode())
    return marks


def among(sequences: Sequences, rows: Array, marks: Array) -> Array:
    """Return (R,): whether each row is one of the steps that have these marks."""
    return np.asarray(np.isin(marks_of(sequences, rows), marks).any(1))


def _hashed(time: bytes, content: bytes) -> int:
    digest = hashlib.blake2b(time + b"\0" + content, digest_size=8).digest()
    return int.from_bytes(digest, signed=True)
