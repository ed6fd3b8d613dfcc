"""Files of codes and labels, as `seqdis score` takes them."""

import zipfile
import zlib
from collections.abc import Collection
from pathlib import Path

from numpy.lib.npyio import NpzFile

from seqdis.core import InputError
from seqdis.core.data.sequences import Array


def read_entries(path: Path, names: Collection[str]) -> dict[str, Array]:
    """Return those of the named arrays that an `.npz` file has. Pickles are never opened."""
    try:
        with path.open("rb") as file, NpzFile(file, allow_pickle=False) as archive:
            return {name: archive[name] for name in names if name in archive.files}
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} cannot be read as an .npz file of arrays: {error}.") from error
