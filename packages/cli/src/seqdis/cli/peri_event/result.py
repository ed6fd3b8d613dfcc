"""`events`: from a run and a table of events, or a signal, to averages by lag."""

import math
import os
import re
from collections.abc import Mapping
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from attrs import evolve, frozen

from seqdis.cli.comparison.design import MAX_GROUPS
from seqdis.cli.comparison.permutation import ALPHA
from seqdis.cli.peri_event.averages import Recording, summarised
from seqdis.cli.peri_event.clocks import clocks_of, read_events, signal_traces
from seqdis.cli.peri_event.recordings import onsets, policy_traces, recordings_of
from seqdis.cli.peri_event.shifts import shift_test
from seqdis.cli.stored import required_source
from seqdis.cli.times import parse_duration
from seqdis.core import InputError, Run, Sequences
from seqdis.core.config.resolve import only_data, resolve_data
from seqdis.core.data.column_names import listed
from seqdis.core.data.sequences import Array
from seqdis.core.reading.dataset import Data, open_dataset, source_name
from seqdis.data.readers.meta import read_meta

_USUAL_BINS, _MAX_BINS = 600, 10_000
_MAX_CHANNELS = 64


@frozen(kw_only=True, eq=False)
class PeriEvent:
    """For G groups and E kinds of event, C curves of L lags.

    Attributes:
        groups: [""] if no groups were asked for.
        events: The events' names, or None if the events are the onsets of each policy.
        signals: The signal's channels, or None if the curves are the shares of each policy.
        policies: What the policies are called, "" where they have no name.
        edges: (L + 1,) the bins, in seconds from the event.
        mean: (G, E, C, L) over units, with its interval `low` and `high`.
        shifted: (G, E, C, L) the mean when the events are shifted in time.
        p: (G, E, C, L) against shifted events, corrected for all the other values.
        units: (G, E, C, L) how many units have data there, and in `counts` how many events.
        unit: What the units are, such as "animal".
    """

    groups: list[str]
    events: list[str] | None
    signals: list[str] | None
    policies: tuple[str, ...]
    edges: Array
    mean: Array
    low: Array
    high: Array
    shifted: Array
    p: Array
    units: Array
    counts: Array
    unit: str
    notices: tuple[str, ...]
    warnings: tuple[str, ...]

    def columns(self) -> dict[str, Array]:
        group, kind, curve, lag = np.indices(self.mean.shape).reshape(4, -1)
        table = {"group": np.array(self.groups)[group]} if any(self.groups) else {}
        table |= (
            self._policy(kind) if self.events is None else {"name": np.array(self.events)[kind]}
        )
        table["lag_s"] = self.edges[lag].round(9)
        table |= (
            self._policy(curve)
            if self.signals is None
            else {"signal": np.array(self.signals)[curve]}
        )
        values = {
            "share" if self.signals is None else "mean": self.mean,
            **{name: getattr(self, name) for name in ("low", "high", "shifted", "p")},
            "significant": self.p <= ALPHA,
            "units": self.units,
            "events": self.counts,
        }
        return table | {name: column.ravel() for name, column in values.items()}

    def arrays_by_name(self) -> dict[str, Array]:
        return self.columns()

    def responses(self) -> list[dict[str, Any]]:
        """Return each stretch of lags that is above or below shifted events, the surest first."""
        table, value = self.columns(), "share" if self.signals is None else "mean"
        about = [
            name for name in ("group", "name", "policy", "policy_name", "signal") if name in table
        ]
        shape, rows = self.mean.shape, []
        # The lags of one tested bin have one p and one shifted mean, and go one way together.
        curve = np.arange(self.mean.size) // shape[-1]
        tested = (
            (np.diff(curve, prepend=-1) != 0) | (np.diff(table["shifted"], prepend=0) != 0)
        ).cumsum()
        excess = np.bincount(tested, np.nan_to_num(table[value] - table["shifted"]))
        sides = np.sign(excess)[tested] * table["significant"]
        for (_, side), run in groupby(range(len(sides)), lambda row: (curve[row], sides[row])):
            if side:
                own = list(run)
                rows.append(
                    {name: table[name][own[0]].item() for name in about}
                    | {
                        "from_s": float(self.edges[own[0] % shape[-1]]),
                        "to_s": float(self.edges[own[-1] % shape[-1] + 1]),
                        value: float(np.nanmean(table[value][own])),
                        "shifted": float(table["shifted"][own].mean()),
                        "p": float(table["p"][own].min()),
                    }
                )
        return sorted(rows, key=lambda row: (row["p"], row["from_s"] - row["to_s"]))

    def _policy(self, numbers: Array) -> dict[str, Array]:
        named = {"policy_name": np.array(self.policies)[numbers]} if any(self.policies) else {}
        return {"policy": numbers} | named


def events(
    run: Run,
    data: Data | None = None,
    *,
    events: Any = None,
    signal: Data | None = None,
    before: str | float = "2s",
    after: str | float = "4s",
    bin: str | float | None = None,
    offset: str | float | None = None,
    meta: str | os.PathLike[str] | None = None,
    by: str | None = None,
    unit: str | None = None,
    signal_settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    encoding: str = "utf-8",
) -> PeriEvent:
    """Average the policies around events, or a signal around events or the onsets of policies.

    A length of time is text such as "500ms", or a number of steps.

    Args:
        data: The recordings. By default all that the run was given.
        events: A table of `sequence`, `time` and `name`, or of intervals: a path, a data frame or
            a dict of columns.
        signal: Other recordings of the same sequences, such as photometry.
        bin: The width of a bin. By default one step, or what gives 600 bins.
        offset: When, in a recording, the clock of the signal reads 0, or else that of the events.
            A bare number is seconds. It may name a column of `meta`.
        by: The column of groups in `meta`.
        unit: The column of independent units in `meta`. By default each sequence is one.
        signal_settings: `data.*` options that the signal is read with.
        encoding: That of the tables.
    """
    if events is None and signal is None:
        raise InputError("Give --events, a table of their times, or --signal, another recording.")
    if signal_settings and signal is None:
        raise InputError("Options for reading a signal apply only with --signal.")
    if seed < 0:
        raise InputError(f"--seed must not be negative, but is {seed}.")
    sequences = run.read(required_source(run) if data is None else data)
    if not (rate := sequences.rate or run.description.rate):
        raise InputError("The rate of the data is not known, nor its seconds. Give --fps.")
    sequences = evolve(sequences, rate=rate)
    clocks = clocks_of(sequences)
    groups, units, offsets = _design(sequences.ids, meta, by, unit, offset, encoding)
    other = None if signal is None else _read_signal(run, signal, signal_settings or {}, encoding)
    traces = None if other is None else signal_traces(other, sequences, clocks, offsets)
    edges = _bins(before, after, bin, rate, (other and other.rate) or rate)
    given = None
    if events is not None:
        given = read_events(events, sequences, clocks, None if traces else offsets, encoding)
    # Without `covers` there is a row for each step of the clocks, and not for each of the file's.
    segments = run.segment(evolve(sequences, covers=None), styles=False)
    found = given or onsets(segments, clocks)
    recordings = recordings_of(
        sequences.ids, traces or policy_traces(segments, clocks), found, edges
    )
    notices = [*found.notices, *map(_about_the_signal, other.notices if other else ())]
    if len(absent := np.delete(sequences.ids, [one.sequence for one in recordings])):
        lack = "events" if other is None else "signal, or no events"
        notices.append(f"Left out, for they have no {lack}: {listed(absent)}.")
    grouped: dict[str, dict[object, list[Recording]]] = {}
    for one in sorted(recordings, key=lambda one: groups[one.sequence]):
        group = grouped.setdefault(str(groups[one.sequence]), {})
        group.setdefault(units[one.sequence], []).append(one)
    by_unit = [list(own.values()) for own in grouped.values()]
    shifted, p = shift_test(by_unit, edges, seed)
    unit = unit or "recording"
    return PeriEvent(
        groups=list(grouped),
        events=given.names if given else None,
        signals=list(other.channel_names) if other else None,
        policies=segments.names or ("",) * segments.policies,
        edges=edges,
        **summarised(by_unit, edges, shares=other is None),
        shifted=shifted,
        p=p,
        unit=unit,
        notices=tuple(notices),
        warnings=tuple(
            f"There is only one {unit}{f' in {name!r}' * bool(name)}, and so no interval."
            for name, own in grouped.items()
            if len(own) < 2
        ),
    )


def _design(
    ids: Array,
    meta: str | os.PathLike[str] | None,
    by: str | None,
    unit: str | None,
    offset: str | float | None,
    encoding: str,
) -> tuple[Array, Array, Array | None]:
    """Return each sequence's group, unit and offset."""
    column = offset if isinstance(offset, str) and offset[:1].isalpha() else None
    wanted = list(filter(None, (by, unit, column)))
    if bool(wanted) != (meta is not None):
        raise InputError("--meta goes with a column of it, named by --by, --unit or --offset.")
    about = read_meta(Path(meta), ids, wanted, encoding) if meta is not None else {}
    groups = about[by] if by else np.full(len(ids), "")
    if (count := len(set(groups))) > MAX_GROUPS:
        raise InputError(f"{meta}: '{by}' has {count} groups, past the limit of {MAX_GROUPS}.")
    offsets = None
    if offset is not None:
        given = about[column] if column else [offset] * len(ids)
        offsets = np.array([parse_duration(one, "--offset", signed=True)[0] for one in given])
    return groups, about[unit] if unit else np.arange(len(ids)), offsets


def _read_signal(run: Run, signal: Data, settings: Mapping[str, Any], encoding: str) -> Sequences:
    options = {"data.source": source_name(signal), **only_data(settings)}
    options = options if encoding == "utf-8" else {"data.encoding": encoding} | options
    try:
        read = open_dataset(resolve_data(options, run.registry), run.registry, signal).sequences
    except InputError as error:
        raise InputError(_about_the_signal(str(error))) from error
    if read.kind != "series" or read.values.shape[1] > _MAX_CHANNELS:
        raise InputError(
            f"A signal is a series of at most {_MAX_CHANNELS} channels. Choose them with "
            "--signal-set data.channels=A,B."
        )
    if not read.rate:
        raise InputError(
            "The rate of the signal is not known. Name the unit of its times, as in 'time (s)', or "
            "add --signal-set data.fps=RATE."
        )
    return read


def _about_the_signal(message: str) -> str:
    """The reader names flags that, on this command, are about the recordings."""
    keyed = re.sub(r"--(fps|time|sequence|channels)\b( (?!changes))?", _as_signal_key, message)
    return f"The signal: {keyed.replace('--set ', '--signal-set ')}"


def _as_signal_key(flag: re.Match[str]) -> str:
    return f"--set data.{flag[1]}{'=' if flag[2] else ''}"


def _bins(
    before: str | float, after: str | float, bin: str | float | None, rate: float, sampled: float
) -> Array:
    """Return edges in seconds, one at the event. What is averaged has the rate `sampled`."""

    def seconds(text: str | float, flag: str) -> float:
        length, timed = parse_duration(text, flag)
        return length if timed else length / rate

    back, on = seconds(before, "--before"), seconds(after, "--after")
    usual = math.ceil((back + on) * sampled / _USUAL_BINS - 1e-9) / sampled
    if not (back + on and (width := usual if bin is None else seconds(bin, "--bin"))):
        raise InputError("The window from --before to --after, and --bin, must be longer than 0.")
    if (back + on) / width > _MAX_BINS:
        raise InputError(f"The window is past the limit of {_MAX_BINS:,} bins. Raise --bin.")
    if width * sampled < 0.5:
        raise InputError(f"--bin is shorter than a step, which lasts {1 / sampled:.3g} s.")
    first, stop = (math.ceil(side / width - 1e-3) for side in (back, on))
    return width * np.arange(-first, max(stop, 1 - first) + 1)
