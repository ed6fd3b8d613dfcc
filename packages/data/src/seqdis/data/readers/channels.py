"""Which of a table's columns of numbers are modelled."""

import numpy as np
from attrs import evolve

from seqdis.core import InputError, Sequences
from seqdis.core.config.recordings import TableConfig
from seqdis.core.data.column_names import with_channels
from seqdis.core.data.on_disk import read_rows, reduced
from seqdis.core.data.partners import MAX_ANIMALS
from seqdis.core.data.sequences import Array
from seqdis.data.readers.left_out import Cause, explained, leaving_out
from seqdis.data.readers.poses.bodies import as_poses, keeps_raw_points
from seqdis.data.readers.poses.points import points_in
from seqdis.data.readers.requested import Requested
from seqdis.data.readers.timing.clocks import is_ramp
from seqdis.data.readers.vocabulary import names_a_quantity

_FIRST_ROWS = 2000
_MAX_RAMP_ROWS = 2**20


def choose_channels(
    sequences: Sequences, config: TableConfig, origin: str, *, poses: bool, named: bool
) -> Sequences:
    """Leave out what cannot be learned from, unless it was asked for. Mark poses as such."""
    wanted = Requested.among(sequences.channels, config.channels)
    if not keeps_raw_points(config):
        points = points_in(sequences.channels)
        whole = len(points) > 1 and sum(map(len, points.values())) == len(sequences.channels)
        if config.align or config.partners or (poses and (whole or not wanted.only)):
            return as_poses(sequences, config, wanted, origin)
    if wanted.only:
        return sequences
    values, starts = sequences.values, sequences.starts
    low, high = reduced(np.fmin, values, starts), reduced(np.fmax, values, starts)
    empty = np.isnan(low).all(0)
    constant = np.fmin.reduce(low) == np.fmax.reduce(high)
    moving = (low < high).any(0)
    # Such a column is an id or a condition, and a ramp is a clock. They stay if nothing else does.
    static = ~moving & ~constant & ~empty & moving.any()
    ramps = _ramps(sequences, named) & moving
    ramps &= (moving & ~ramps).any()
    causes = {
        Cause.EMPTY: empty,
        Cause.CONSTANT: constant,
        Cause.STATIC: static,
        Cause.CLOCK: ramps,
    }
    names = np.array(sequences.channels, dtype=object)
    for cause, chosen in causes.items():
        sequences = leaving_out(sequences, cause, names[chosen])
    kept = names[~(empty | constant | static | ramps) | np.isin(names, wanted.columns)].tolist()
    if not kept:
        notices = " ".join(explained(evolve(sequences, channels=())).notices)
        raise InputError(f"{origin} has no column of numbers that vary. {notices}")
    points = points_in(kept)
    if not config.align and len(points) > 2 and 3 * sum(map(len, points.values())) > 2 * len(kept):
        sequences = sequences.noting("If the columns are pose points, add --align FRONT,BACK.")
    if not config.align and 1 < len(points) <= MAX_ANIMALS and 2 * len(points) == len(kept):
        sequences = sequences.noting("If each point is an animal, add --partners.")
    return with_channels(sequences, kept, origin)


def _ramps(sequences: Sequences, named: bool) -> Array:
    """Find the channels that rise like a clock, and are not called like something measured."""
    rows = min(len(sequences.values), _MAX_RAMP_ROWS)
    within = ~np.isin(np.arange(1, rows), sequences.starts)
    head = np.diff(sequences.values[:_FIRST_ROWS], axis=0)
    # Whole numbers may also count down.
    signs = np.where((head == -1).sum(0) > 0.9 * len(head), -1, 1)
    ramps = 3 * (signs * head > 0).sum(0) > 2 * len(head)
    for index in np.flatnonzero(ramps):
        name = sequences.channels[index]
        column = signs[index] * read_rows(sequences.values[:, index], slice(rows))
        measured = named and names_a_quantity(name)
        steps = np.diff(column)[within]
        ramps[index] = not measured and is_ramp(column[~np.isnan(column)], steps[~np.isnan(steps)])
    return ramps
