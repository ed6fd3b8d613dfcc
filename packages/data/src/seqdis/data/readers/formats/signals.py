"""One table from signals that each have their own sampling rate."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from attrs import evolve

from seqdis.core import InputError
from seqdis.core.config.recordings import TableConfig
from seqdis.core.data.column_names import find, listed
from seqdis.core.data.sequences import Array
from seqdis.data.readers.cells import Cells, check_size, unique_names
from seqdis.data.readers.requested import Requested

TIME = "time_s"


class Signal(NamedTuple):
    name: str
    rate: float
    load: Callable[[], Array]


def signal_cells(
    signals: Sequence[Signal], seconds: float, config: TableConfig, origin: str
) -> Cells:
    """Load the signals that `--channels` asks for, at the highest of their rates."""
    given = [signal.name.strip() or f"signal_{n}" for n, signal in enumerate(signals)]
    named = dict(zip(unique_names([TIME, *given])[1:], signals, strict=True))
    wanted = Requested.among(list(named), config.channels)
    label = find(config.label or "label", named)
    if wanted.only and wanted.columns and not wanted.absent:
        kept = {*wanted.columns, label}
        named = {name: signal for name, signal in named.items() if name in kept}
    if not named:
        raise InputError(f"{origin} holds no signals.")
    rate = max(signal.rate for signal in named.values())
    rows = round(seconds * rate)
    check_size(f"{origin} (--channels picks fewer signals)", rows=rows, columns=len(named))
    times = np.arange(rows) / rate
    columns = {TIME: times}
    slower = [name for name, signal in named.items() if signal.rate < rate]
    for name, signal in named.items():
        own = np.asarray(signal.load(), np.float64)
        if name in slower:
            sampled = np.arange(len(own)) / signal.rate
            # A class holds until the next sample: there is none between two.
            held = name == label
            own = (
                own[sampled.searchsorted(times, "right") - 1]
                if held
                else np.interp(times, sampled, own)
            )
        columns[name] = own
    notice = f"Interpolated to the {rate:g} Hz of the fastest signal: {listed(slower)}."
    cells = Cells.typed(pl.DataFrame(columns), origin)
    return evolve(cells, rate=rate).noting(*[notice] * bool(slower))
