"""Bouts as the events that BORIS imports."""

import re

import numpy as np
from attrs import frozen

from seqdis.core.data.sequences import Array
from seqdis.core.inference.segments import Bouts

# BORIS reads with pandas, which turns such text into numbers, truth values or missing cells.
_NOT_TEXT = re.compile(r"[+\-]?[\d.]+(e[+\-]?\d+)?|n/?a|nan|none|null|inf|true|false|", re.I)


@frozen(eq=False)
class BorisEvents:
    """A row for each start and each stop of a bout, to be written as `.xlsx`.

    BORIS takes `time`, `subject`, `code`, `modifier` and `comment`, and ignores other columns. It
    pairs the rows of one subject and code in turn, so their order matters.
    """

    bouts: Bouts

    def columns(self) -> dict[str, Array]:
        bouts = self.bouts
        names = bouts.names or ("",) * (bouts.policy.max(initial=0) + 1)
        codes = np.array([_as_text(name or str(k), "policy") for k, name in enumerate(names)])
        subjects = np.array([_as_text(str(name), "sequence") for name in bouts.ids], str)
        empty = np.full(len(bouts), "")
        by_bout = {
            "subject": subjects if len(set(subjects)) > 1 else empty,
            "code": codes[bouts.policy],
            "modifier": empty,
            "comment": empty,
            "sequence": bouts.ids,
        }
        table = {
            "time": np.column_stack(bouts.in_seconds()).ravel().round(3),
            **{name: column.repeat(2) for name, column in by_bout.items()},
            "status": np.tile(["START", "STOP"], len(bouts)),
        }
        order = table["time"].argsort(kind="stable")
        return {name: column[order] for name, column in table.items()}

    def arrays_by_name(self) -> dict[str, Array]:
        return self.columns()


def _as_text(name: str, kind: str) -> str:
    return f"{kind} {name}" if _NOT_TEXT.fullmatch(name) else name
