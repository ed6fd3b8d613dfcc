"""What commands print. Results go to standard output; progress and errors to standard error."""

import functools
import io
import json
import math
import os
import sys
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.padding import Padding
from rich.table import Table

from seqdis.core import Findings


def console(*, stderr: bool = False) -> Console:
    """Return a console that prints users' text as it is, with no markup read from it."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def escape_unprintable() -> None:
    """Print what the encoding of the output lacks as an escape, as standard error does."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def discard_unwritten_output() -> None:
    """Python would try standard output again at exit, and print a traceback."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def tell(notice: str) -> None:
    """Print a notice about the data."""
    console(stderr=True).print(f"Note: {notice}", soft_wrap=True)


def complain(message: str) -> None:
    console(stderr=True).print(f"Error: {message}", style="red", soft_wrap=True)


def print_warnings_once() -> None:
    """Show a warning as a sentence, and not again each time that a registry is built."""
    show = functools.cache(lambda text: console(stderr=True).print(text, soft_wrap=True))
    warnings.showwarning = lambda message, *_, **__: show(f"Warning: {message}")


def print_json(content: Mapping[str, Any]) -> None:
    print(json.dumps(_valid(content)), flush=True)


def print_written(path: Path, what: str, as_json: bool, **facts: Any) -> None:
    """Say that a file holding `what` was written."""
    if as_json:
        print_json({"out": str(path), **facts})
    else:
        console().print(f"Wrote {what} to {path}", soft_wrap=True)


def print_findings(findings: Findings) -> None:
    out = console()
    for sentence in findings.summary:
        out.print(sentence)
    table = Table.grid(padding=(0, 2))
    for name, value in labelled_metrics(findings).items():
        table.add_row(name, _number(value))
    out.print(Padding(table, (1, 2), expand=False), style="dim")
    print_warnings(findings.warnings)


def print_warnings(found: Iterable[str]) -> None:
    for warning in found:
        console().print(f"Warning: {warning}", style="yellow", soft_wrap=True)


def labelled_metrics(findings: Findings) -> dict[str, Any]:
    """Return the metrics, with each label's name before its recall."""
    metrics, labels = dict(findings.metrics), findings.details.get("labels")
    if labels and (recalls := metrics.get("policy_recall_by_label")):
        pairs = zip(labels, recalls, strict=True)
        metrics["policy_recall_by_label"] = [f"{label} {recall:.3g}" for label, recall in pairs]
    return metrics


def _number(value: Any) -> str:
    if isinstance(value, list | tuple):
        return "  ".join(map(_number, value))
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _valid(value: Any) -> Any:
    """JSON has no NaN or infinity."""
    if isinstance(value, Mapping):
        return {key: _valid(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_valid(part) for part in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
