"""An array of one or two axes: one recording."""

import numpy as np
from attrs import evolve

from seqdis.core import InputError, Sequences
from seqdis.core.data.on_disk import blocks, concatenated, gathered
from seqdis.core.data.sequences import Array


def one_series(x: Array, labels: Array | None, name: str, origin: str) -> Sequences:
    """Wrap `x`, (T,) or (T, C), with one label for each step or one for all."""
    steps = x[:, None] if x.ndim == 1 else x
    by_step = labels is not None and labels.size > 1
    if labels is not None and by_step:
        if labels.size not in labels.shape or labels.size not in steps.shape:
            raise InputError(
                f"{origin}: labels has shape {labels.shape}, but x of shape {x.shape} is one "
                f"recording, which needs ({len(x)},). Save N recordings as (N, T, C)."
            )
        # The labels tell which axis is time.
        steps = steps if len(steps) == labels.size else steps.T
    whole = None if labels is None or by_step else labels.ravel()
    checked = Sequences.from_array(steps[None], whole, origin=origin)
    sequences = evolve(
        checked,
        values=concatenated([checked.values]),
        ids=np.array([name]),
        step_labels=_as_text(labels.ravel()) if labels is not None and by_step else None,
    )
    return sequences.noting(
        f"The shape {x.shape} is read as one recording: "
        f"{len(steps):,} steps, {steps.shape[1]:,} channels."
    )


def _as_text(labels: Array) -> Array:
    """NaN is no label, and 1.0 is called 1."""
    names = distinct = np.unique(np.concatenate([*map(np.unique, blocks(labels))]))
    if labels.dtype.kind == "f":
        names = np.array(["" if np.isnan(name) else f"{name:.15g}" for name in names])
    elif labels.dtype.kind == "S":
        names = np.char.decode(names, errors="replace")
    texts = np.array(names.astype(str).tolist())
    return gathered(texts[np.searchsorted(distinct, block)] for block in blocks(labels))
