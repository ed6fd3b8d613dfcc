"""`--out` replaces an unedited result, and any other file only with `--overwrite`."""

import signal
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from seqdis.core import InputError, Registry
from seqdis.core.storage.files import is_unedited, write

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
