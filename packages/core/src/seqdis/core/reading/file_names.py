"""Ids and labels that come from the names of files, which need not be Unicode."""

import numpy as np
from attrs import evolve

from seqdis.core.data.sequences import Array, Sequences


def with_unicode_names(sequences: Sequences) -> Sequences:
    """Spell stray bytes as escapes, so that any table can hold the names and they stay distinct."""
    labels = None if sequences.labels is None else _escaped(sequences.labels)
    return evolve(sequences, ids=_escaped(sequences.ids), labels=labels)


def _escaped(names: Array) -> Array:
    if names.dtype.kind != "U":
        return names
    return np.strings.decode(np.strings.encode(names, "utf-8", "backslashreplace"), "utf-8")
