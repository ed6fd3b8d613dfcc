"""Chunked inference: a long recording is cut into pieces with overlapping margins."""

from collections.abc import Iterator

import numpy as np
from attrs import evolve

from seqdis.core.data.description import DataDescription
from seqdis.core.data.part import Part
from seqdis.core.data.sequences import Array, Sequences
from seqdis.core.data.stretches import Stretches, whole_stretches
from seqdis.core.pass_progress import tell_progress

MAX_VALUES_AT_ONCE = 2**24
MAX_STEPS_AT_ONCE = 2**18
_MIN_MARGIN, _MARGINS_IN_A_PIECE = 256, 32
# A model may subsample by n. A piece that starts at a multiple of n keeps the same phase.
_ROUND_STEP = 2**6 * 3


def pieces_in_memory(sequences: Sequences) -> Part:
    """Cut sequences at their gaps, and into pieces that fit in memory."""
    return Part.of(sequences).in_pieces(MAX_VALUES_AT_ONCE)


def overlapping_batches(
    sequences: Sequences, description: DataDescription, policies: int
) -> Iterator[tuple[slice, Iterator[tuple[Stretches, Array]]]]:
    """Yield consecutive spans of rows, each with the batches that cover it.

    A batch comes with (B, T): where in the span each step belongs, or -1 if it is of a margin.
    """
    unbroken, pieces = Part.of(sequences), pieces_in_memory(sequences).chopped(MAX_STEPS_AT_ONCE)
    stretches = unbroken.only(np.searchsorted(unbroken.starts, pieces.starts, side="right") - 1)
    margin = np.maximum(_MIN_MARGIN, pieces.lengths // _MARGINS_IN_A_PIECE)
    skipped = np.maximum(pieces.starts - margin - stretches.starts, 0) // _ROUND_STEP * _ROUND_STEP
    starts, ends = stretches.starts + skipped, pieces.starts + pieces.lengths
    stops = np.minimum(ends + margin, stretches.starts + stretches.lengths)
    widened = evolve(pieces, starts=starts, lengths=stops - starts)
    before: Stretches | None = None

    def batches(group: Array) -> Iterator[tuple[Stretches, Array]]:
        nonlocal before
        alone = len(group) == 1
        for indices, batch in whole_stretches(widened.only(group), description, policies=policies):
            own = group[indices, None]
            if alone and before and skipped[group[0]] and description.kind == "series":
                _carry_last_seen(
                    before.values[0, : starts[group[0]] - starts[group[0] - 1]], batch.values[0]
                )
            before = batch
            rows = starts[own] + np.arange(batch.values.shape[1])
            kept = (rows >= pieces.starts[own]) & (rows < ends[own])
            yield batch, np.where(kept, rows - pieces.starts[group[0]], -1)

    cut = pieces.lengths < stretches.lengths
    begins = np.zeros(len(pieces), bool)
    begins[[group[0] for group in pieces.groups(MAX_STEPS_AT_ONCE)]] = True
    for group in np.split(
        np.arange(len(pieces)), np.flatnonzero((begins | cut)[1:] | cut[:-1]) + 1
    ):
        yield slice(pieces.starts[group[0]], ends[group[-1]]), batches(group)
        tell_progress("Labelling", ends[group[-1]] / ends[-1])


def _carry_last_seen(before: Array, piece: Array) -> None:
    """Forward-fill each absent channel across the cut, as a model does within a piece."""
    for channel in np.flatnonzero(np.isnan(piece[0])):
        if len(seen := np.flatnonzero(~np.isnan(before[:, channel]))):
            piece[0, channel] = before[seen[-1], channel]
