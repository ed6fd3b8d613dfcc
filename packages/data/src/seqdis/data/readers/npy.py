"""NumPy arrays: N sequences in one file, or a folder with one in each."""

from pathlib import Path

import numpy as np
from attrs import evolve

from seqdis.core import InputError, Sequences
from seqdis.core.config.recordings import RecordingConfig
from seqdis.core.data.sequences import Array, check_layout
from seqdis.core.reading.in_memory import MAX_BYTES
from seqdis.data.readers.folders import files_to_read, join_files
from seqdis.data.readers.meta import with_meta
from seqdis.data.readers.one_series import one_series


def read_npy(path: Path, config: RecordingConfig) -> Sequences:
    files, notices = files_to_read(path, (".npy",), config)
    if (size := sum(file.stat().st_size for file in files.values() if file.exists())) > MAX_BYTES:
        raise InputError(
            f"{path} takes {size / 2**30:.1f} GiB, past the limit of {MAX_BYTES >> 30} GiB. "
            "Save video as uint8, or as video files, which are streamed."
        )
    if path.is_dir():
        read = {name: _one_sequence(_mapped(file), name, file) for name, file in files.items()}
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
    return Sequences.from_array(np.array(x), origin=str(path))


def _one_sequence(x: Array, name: str, path: Path) -> Sequences:
    steps = x[:, None] if x.ndim == 1 else x
    return evolve(_loaded(steps[None], path), ids=np.array([name]))
