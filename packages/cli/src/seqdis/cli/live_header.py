"""The header of a stream of rows, as the reader of tables understands it."""

import csv
import io
from collections.abc import Iterator
from typing import Self, cast

import numpy as np
from attrs import evolve, field, frozen

from seqdis.core import InputError, Run
from seqdis.core.config.recordings import TableConfig
from seqdis.core.config.resolve import resolve_data
from seqdis.core.config.settings import Settings
from seqdis.core.data.column_names import matched
from seqdis.core.storage.folder import RunFolder
from seqdis.data.readers.cells import Cells
from seqdis.data.readers.roles import find_roles
from seqdis.data.readers.text.delimited import parse_delimited
from seqdis.data.readers.text.separator import find_separator, split
from seqdis.data.readers.tidy import with_a_row_for_each_step

ORIGIN = "Standard input"
_MAX_HEADER_LINES = 100
# In fewer rows an id need not have repeated yet, and only ids that repeat are recognised.
_ROWS_TO_JUDGE_IDS = 8
_FIRST_MARK = 1000


@frozen(kw_only=True)
class Header:
    """The lines above the data, and which cells of a row hold its id and its time.

    Attributes:
        places: The index in a row of each column.
        settings: Options that make every window of rows read alike, however short it is.
    """

    text: str
    separator: str
    width: int
    places: dict[str, int]
    config: TableConfig
    settings: Settings = field(factory=dict)
    sequence: tuple[int, ...] = ()
    time: int | None = None

    @classmethod
    def read(cls, lines: Iterator[str], channels: tuple[str, ...], config: TableConfig) -> Self:
        """Take lines until they name the run's channels."""
        seen, fault = [], InputError(f"{ORIGIN} ended before its header did.")
        for _, line in zip(range(_MAX_HEADER_LINES), lines, strict=False):
            seen.append(line)
            try:
                header = cls._of(seen, config)
                matched(channels, list(header.places), ORIGIN)
            except InputError as error:
                fault = error
            else:
                return header
        raise fault

    @classmethod
    def _of(cls, lines: list[str], config: TableConfig) -> Self:
        """A row of marks, one for each place, shows where the reader takes each column from."""
        separator = find_separator(lines[-1:])
        width = len(split(lines[-1], separator))
        marks = {str(_FIRST_MARK + place): place for place in range(width)}
        text = "".join(f"{line}\n" for line in lines)
        last = _cells(text + separator.join(marks), config).frame.row(-1, named=True)
        places = {name: marks.get(str(cell), -1) for name, cell in last.items()}
        return cls(text=text, separator=separator, width=width, places=places, config=config)

    def with_roles(self, rows: list[list[str]], channels: tuple[str, ...]) -> Self:
        """Decide from the first rows which columns are the ids and the time."""
        cells = _cells(self.table(rows), self.config)
        if len(rows) < _ROWS_TO_JUDGE_IDS:
            cells = cells.only(np.tile(np.arange(cells.frame.height), 2))
        named = matched(channels, cells.frame.columns, ORIGIN)
        roles = find_roles(cells, self.config, set(named))
        ids = [name for name in roles.sequence if self.places.get(name, -1) >= 0]
        found: Settings = {"data.sequence": ",".join(ids), "data.time": roles.time}
        if not channels:
            others = (name for name in cells.frame.columns if name not in roles.columns)
            found["data.channels"] = [name for name in others if not cells.holds_words(name)]
        time = self.places.get(roles.time or "", -1)
        return evolve(
            self,
            settings={key: value for key, value in found.items() if value},
            sequence=tuple(self.places[name] for name in ids),
            time=time if time >= 0 else None,
        )

    def cells(self, line: str) -> list[str]:
        """Split each line by itself, so that a stray quotation mark cannot swallow the next."""
        try:
            return split(line, self.separator)
        except csv.Error:
            return []

    def table(self, rows: list[list[str]]) -> str:
        """Return the text of a file with these rows. A row of empty cells is not a blank line."""
        text = io.StringIO()
        writer = csv.writer(text, delimiter=self.separator, lineterminator="\n")
        writer.writerows(row if any(row) else ["nan"] * self.width for row in rows)
        return self.text + text.getvalue()


def stream_config(run: Run, settings: Settings) -> TableConfig:
    """Return the options for the header: those of training, unless others are given."""
    trained, roles = RunFolder(run.path).read_config(), ("sequence", "time", "label")
    keys = [f"data.{name}" for name in (*roles, "encoding")]
    options = {key: trained[key] for key in keys if key in trained}
    options["data.optional"] = [role for role in roles if f"data.{role}" not in settings]
    options |= settings | {"data.source": ".", "data.reader": "table"}
    return cast(TableConfig, resolve_data(options, run.registry))


def _cells(text: str, config: TableConfig) -> Cells:
    *_, cells = parse_delimited(io.StringIO(text), ORIGIN, config.min_likelihood).values()
    return with_a_row_for_each_step(cells, config)
