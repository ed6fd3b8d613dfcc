"""What commands that write a result share: guarding `--out`, opening the run, and saving."""

import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from seqdis.cli.options import check_out
from seqdis.core import InputError, Registry
from seqdis.core.config.settings import Settings
from seqdis.core.storage.files import is_unedited, write

if TYPE_CHECKING:
    from seqdis.core import Run, Sequences

OverwriteOption = Annotated[
    bool, Option("--overwrite", help="Replace --out even if it is not an unedited result.")
]


def check_replaceable(out: Path, overwrite: bool) -> None:
    try:
        if overwrite or not out.is_file() or not out.stat().st_size or is_unedited(out):
            return
    except OSError as error:
        raise InputError(f"--out {out} cannot be read: {error.strerror}.") from error
    raise InputError(
        f"This would replace {out}, which was edited or is not known as a result of seqdis. "
        "Choose another --out, or add --overwrite."
    )


def save(result: object, out: Path, registry: Registry) -> None:
    """Write a result. `kill` then raises an exception, which deletes the partial file."""
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        write(result, out, registry=registry)
    finally:
        signal.signal(signal.SIGTERM, before)


def remarks(run: "Run", sequences: "Sequences") -> dict[str, Any]:
    """Show the warnings, and return them and the notices as keys of `--json`."""
    from seqdis.core.data.screening import warn_if_out_of_range

    warnings = warn_if_out_of_range(sequences, run.description.ranges)
    return {"notices": sequences.notices, "warnings": warnings, "taught": run.taught}


def open_run(
    folder: Path, out: Path, data: str | None, overwrite: bool, device: str, settings: Settings
) -> "Run":
    """Load a run, once `out` is known to be safe to write."""
    from seqdis.core import load

    check_out(out, data, folder, settings)
    check_replaceable(out, overwrite)
    return load(folder, device=device)
