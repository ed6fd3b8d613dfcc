"""Listing the files of an input folder, in natural sort order."""

import os
import re
from pathlib import Path

from seqdis.core.errors import InputError

MAX_FILES = 1_000_000
# In a folder these mostly describe the other files, so they count only where there are no others.
SIDECAR_SUFFIXES = (".json",)


def natural_order(name: str) -> tuple[list[str | tuple[int, str]], str]:
    """A sorting key that puts clip2 before clip10."""
    parts = re.split(r"(?<![0-9])0*([0-9]+)", name)
    return [(len(part), part) if index % 2 else part for index, part in enumerate(parts)], name


def suffix_of(path: Path) -> str:
    """Return the lower-case ending that picks a reader: .csv, or .csv.gz."""
    last = path.suffix.lower()
    return Path(path.stem).suffix.lower() + last if last == ".gz" else last


def files_below(folder: Path) -> list[Path]:
    """List a folder tree, links included, without hidden files and without run folders."""
    files: list[Path] = []
    visited = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        here = Path(parent)
        real = here.resolve()
        is_run = {"run.json", "config.toml"} <= set(names)
        if real in visited or is_run:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        files += [here / name for name in names if not name.startswith(".")]
        if len(files) > MAX_FILES:
            raise InputError(f"{folder} is past the limit of {MAX_FILES:,} files.")
    return sorted(files, key=lambda file: natural_order(file.as_posix()))
