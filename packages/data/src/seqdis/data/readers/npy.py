"""NumPy arrays: N sequences in one file, or a folder with one in each."""

from pathlib import Path

import numpy as np
from attrs import evolve

from seqdis.core import InputError, Sequences
from seqdis.core.config.recordings import RecordingConfig
from seqdis.core.data.on_disk import concatenated
from seqdis.core.data.sequences import Array, check_layout
from seqdis.data.readers.folders import files_to_read, join_files
from seqdis.data.readers.meta import with_meta
from seqdis.data.readers.one_series import one_series
from seqdis.data.readers.shelf import Shelf


def read_npy(path: Path, config: RecordingConfig) -> Sequences:
    files, notices = files_to_read(path, (".npy",), config)
    if path.is_dir():
        shelf = Shelf()
        kept = {
            name: shelf.put_steps(_one_sequence(_mapped(file), name, file))
            for name, file in files.items()
        }
        read = {name: sequences() for name, sequences in kept.items()}
        return with_meta(join_files(read, path).noting(*notices), config)
    if (x := _mapped(path)).ndim in (1, 2):
        return with_meta(one_series(x, None, path.name, str(path)), config)
    return with_meta(_loaded(x, path), config)


def _mapped(path: Path) -> Array:
    """Mapping reads the header alone, so that a refusal never waits for the data."""
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except (OSError, ValueError, EOFError) as error:
        raise InputError(
            f"{path} is cut off, or is not an .npy file of numbers: {error}"
        ) from error


def _loaded(x: Array, path: Path) -> Sequences:
    check_layout(x.shape, str(path))
    sequences = Sequences.from_array(x, origin=str(path))
    # A copy, for the user may write to the file again.
    return evolve(sequences, values=concatenated([sequences.values]))


def _one_sequence(x: Array, name: str, path: Path) -> Sequences:
    steps = x[:, None] if x.ndim == 1 else x
    return evolve(_loaded(steps[None], path), ids=np.array([name]))
