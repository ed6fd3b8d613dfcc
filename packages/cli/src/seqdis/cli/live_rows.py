"""`segment --live`: rows of a table in, and their policies out, as they arrive.

Each block of rows is read and segmented as a file would be, together with the rows before it.
"""

import re
import warnings
from collections import deque
from collections.abc import Callable, Iterator
from io import TextIOWrapper
from itertools import chain, dropwhile, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, NamedTuple, TextIO, cast

import numpy as np
from attrs import define, field

from seqdis.cli.live_header import ORIGIN, Header, stream_config
from seqdis.core import InputError, Run, Segments
from seqdis.core.config.settings import Settings
from seqdis.core.data.sequences import Array
from seqdis.core.inference.live import remembered_steps
from seqdis.data.readers.cells import MISSING
from seqdis.data.readers.text.decoding import ENCODING_ADVICE, decoded
from seqdis.data.readers.text.separator import is_number
from seqdis.data.writers.tables import delimited_text

# Of sequences whose rows take turns, the past of this many is kept.
_MAX_RECORDINGS = 256
# The reader measures a body's length in the rows that it is given, and that takes many.
_REMEMBERED_POSES = 1024
_ROWS_TO_INFER_A_RATE = 16


class _Row(NamedTuple):
    line: int
    cells: list[str]


@define(eq=False)
class _Recording:
    """The recent rows of one sequence. The last `waiting` of them have no label yet."""

    rows: list[_Row] = field(factory=list)
    waiting: int = 0
    forgotten: int = 0
    time: tuple[float, ...] = ()


def label_rows(
    run: Run,
    lag: int | None,
    settings: Settings,
    source: IO[bytes],
    out: TextIO,
    tell: Callable[[str], None],
) -> None:
    """Write the columns of `segment` for each row, at most `lag` rows late."""
    if run.description.kind != "series":
        raise InputError("--live reads rows of a table. Push video from Python, with run.live().")
    live, channels = run.live(lag), run.description.layout.columns
    config = stream_config(run, settings)
    numbered = _lines(source, config.encoding)
    header = Header.read((_legible(*line) for line in numbered), channels, config)
    out.write(delimited_text(live.close().columns(), header=True))
    out.flush()
    rows: Iterator[_Row] = (_Row(number, header.cells(line)) for number, line in numbered)
    rows = dropwhile(_holds_units, rows)
    if not (first := list(islice(rows, live.lag + 1))):
        return
    whole = [row.cells for row in first if len(row.cells) == header.width] or [[]]
    header = header.with_roles(whole, channels)
    settings = header.settings | settings | {"data.encoding": "utf-8", "data.label": ""}
    with TemporaryDirectory() as folder:
        stream = _Stream(run, header, settings, Path(folder, "stream.csv"), out, tell)
        for row in chain(first, rows):
            stream.add(row)
            # The default lag is a time, which is more rows of a faster stream.
            limit = round(live.lag * stream.rows_per_step) if lag is None else lag
            while len(stream.waiting) > limit:
                stream.write(limit // 2 + 1)
        stream.write(len(stream.waiting))


@define
class _Stream:
    run: Run
    header: Header
    settings: Settings
    file: Path
    out: TextIO
    tell: Callable[[str], None]
    waiting: deque[_Recording] = field(factory=deque)
    rows_per_step: float = 1
    _recordings: dict[tuple[str, ...], _Recording] = field(factory=dict)
    _reported: set[str] = field(factory=set)

    def add(self, row: _Row) -> None:
        header, cells = self.header, row.cells
        if whole := len(cells) == header.width:
            name = tuple(_legible(row.line, cells[place]) for place in header.sequence)
        else:
            name = next(reversed(self._recordings), ("0",) * len(header.sequence))
            cells[:] = (cells + [""] * header.width)[: header.width]
            for place, cell in zip(header.sequence, name, strict=True):
                cells[place] = cell
            self._blank(row, f"it does not have the header's {header.width} cells.")
        recording = self._recordings.pop(name, None) or _Recording()
        if header.time is not None and (time := _sort_key(cells[header.time])):
            if time >= recording.time:
                recording.time = time
            elif whole:
                self._note(f"Time goes back at line {row.line:,}, so a new recording begins.")
                recording = _Recording(time=time)
            else:
                cells[header.time] = ""
        self._recordings[name] = recording
        if len(self._recordings) > _MAX_RECORDINGS:
            del self._recordings[next(iter(self._recordings))]
        recording.rows.append(row)
        recording.waiting += 1
        self.waiting.append(recording)

    def write(self, count: int) -> None:
        """Label the rows that have waited longest, and write them in the order that they came."""
        due = [self.waiting.popleft() for _ in range(count)]
        texts = {one: self._labelled(one, due.count(one)) for one in dict.fromkeys(due)}
        self.out.write("".join(next(texts[recording]) for recording in due))
        self.out.flush()

    def _labelled(self, recording: _Recording, count: int) -> Iterator[str]:
        """Return the output for each of the next `count` rows: a line for each of its animals."""
        past = len(recording.rows) - recording.waiting
        steps = remembered_steps(self.run.labeller, self.run.description)
        steps = max(steps, _REMEMBERED_POSES) if self.run.description.body else steps
        if (old := past - round(steps * self.rows_per_step)) > 0:
            del recording.rows[:old]
            recording.forgotten, past = recording.forgotten + old, past - old
        columns, rows = self._columns(recording), len(recording.rows)
        recording.waiting -= count
        chosen = np.arange(len(columns["time"])).reshape(-1, rows)[:, past : past + count].T
        text = delimited_text({name: column[chosen.ravel()] for name, column in columns.items()})
        lines = np.array(text.split("\n")[:-1], object).reshape(chosen.shape)
        return ("\n".join(own) + "\n" for own in lines)

    def _columns(self, recording: _Recording) -> dict[str, Array]:
        rows, place = recording.rows, self.header.time
        try:
            segments, timed = self._segment(rows), True
        except InputError:
            segments, timed = self._segment_despite_faults(recording)
        columns = segments.columns()
        if segments.ids.tolist() == [self.file.name]:
            columns["sequence"] = np.zeros(len(rows), int)
        if place is not None and not timed:
            columns["time"] = np.tile([row.cells[place] for row in rows], len(segments.ids))
        elif place is None and np.array_equal(columns["time"][: len(rows)], range(len(rows))):
            columns["time"] = columns["time"] + recording.forgotten
        return columns

    def _segment_despite_faults(self, recording: _Recording) -> tuple[Segments, bool]:
        """A stream goes on where a file is refused. Return whether its times were used, too."""
        rate = self.run.description.rate
        untimed = {"data.time": "", **({"data.fps": rate * self.rows_per_step} if rate else {})}
        for row in recording.rows[-recording.waiting :]:
            try:
                self._segment([row], untimed, trial=True)
            except InputError as error:
                self._blank(row, self._cause(error))
        try:
            return self._segment(recording.rows), True
        except InputError as error:
            near = f"Near line {recording.rows[-1].line:,}"
            self._note(f"{near}, rows are taken as evenly spaced: {self._cause(error)}")
        try:
            return self._segment(recording.rows, untimed), False
        except InputError as error:
            raise InputError(f"{near}: {self._cause(error)}") from error

    def _segment(
        self, rows: list[_Row], settings: Settings | None = None, trial: bool = False
    ) -> Segments:
        self.file.write_text(self.header.table([row.cells for row in rows]), encoding="utf-8")
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            sequences = self.run.read(self.file, settings=self.settings | (settings or {}))
            segments = self.run.segment(sequences, styles=False)
        if (segments.lengths != len(rows)).any():
            raise InputError(
                "--live needs one row for each step of a sequence. If a column tells sequences "
                "apart, name it with --sequence."
            )
        if not trial:
            self.rows_per_step = len(segments.policy) / len(sequences.values)
            rate = self.run.description.rate
            if rate and not sequences.rate and len(rows) > _ROWS_TO_INFER_A_RATE:
                # The note has been given. A window is too short to judge the rate by the speeds.
                self.settings["data.fps"] = rate
            for message in (*sequences.notices, *(warning.message for warning in caught)):
                self._note(str(message))
        return segments

    def _blank(self, row: _Row, cause: str) -> None:
        self.tell(f"Line {row.line:,} counts as missing: {cause}")
        kept = {*self.header.sequence, self.header.time}
        row.cells[:] = [cell if place in kept else "nan" for place, cell in enumerate(row.cells)]

    def _note(self, message: str) -> None:
        """Report each kind of notice once, though every window finds it anew with other numbers."""
        message = message.replace(str(self.file), ORIGIN).replace(self.file.name, "0")
        if (kind := re.sub(r"'.*?'|[^A-Za-z]", "", message)[:30]) not in self._reported:
            self._reported.add(kind)
            self.tell(message)

    def _cause(self, error: InputError) -> str:
        """The reader counts the rows of the window, not those of the stream."""
        cause = re.sub(rf"^{re.escape(str(self.file))}, row \d+[,:] ", "", str(error))
        return re.sub(r"\brow \d+", "an earlier row", cause).replace(str(self.file), ORIGIN)


def _lines(source: IO[bytes], encoding: str) -> Iterator[tuple[int, str]]:
    """A garbled byte among the numbers of a row does not end the stream."""
    with decoded(source, ORIGIN, encoding) as file:
        cast(TextIOWrapper, file).reconfigure(errors="replace")
        yield from ((n, line.rstrip("\n")) for n, line in enumerate(file, 1) if line.strip())


def _legible(line: int, text: str) -> str:
    if "\N{REPLACEMENT CHARACTER}" in text:
        raise InputError(f"{ORIGIN}, line {line:,}: a name is garbled. {ENCODING_ADVICE}")
    return text


def _holds_units(row: _Row) -> bool:
    words = [cell for cell in row.cells if cell.lower() not in MISSING]
    return bool(words) and not any(map(is_number, words))


def _sort_key(time: str) -> tuple[float, ...]:
    """Order numbers, and dates or clock times by their fields."""
    try:
        return (float(time.replace(",", ".")),) if is_number(time) else ()
    except ValueError:
        return tuple(map(float, re.findall(r"\d+(?:\.\d+)?", time)))
