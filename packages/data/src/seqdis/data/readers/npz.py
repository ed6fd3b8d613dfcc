"""NumPy archives with the entries `x` and, optionally, `labels`."""

import math
import zipfile
import zlib
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from seqdis.core import InputError, Sequences
from seqdis.core.config.recordings import RecordingConfig
from seqdis.core.data.on_disk import gathered, spans
from seqdis.core.data.sequences import Array, check_layout
from seqdis.data.readers.meta import with_meta
from seqdis.data.readers.one_series import one_series


def read_npz(path: Path, config: RecordingConfig) -> Sequences:
    try:
        with zipfile.ZipFile(path) as archive:
            names = [name.removesuffix(".npy") for name in archive.namelist()]
            if "x" not in names:
                raise InputError(
                    f"{path} has no entry 'x', only: {', '.join(names) or 'nothing'}. "
                    "Save it with numpy.savez(path, x=...)."
                )
            x = _read_entry(archive, "x", path)
            labels = _read_entry(archive, "labels", path) if "labels" in names else None
    except InputError:
        raise
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is cut off, or is not an .npz file: {error}.") from error
    if x.ndim in (1, 2):
        return with_meta(one_series(x, labels, path.name, str(path)), config)
    return with_meta(Sequences.from_array(x, labels, origin=str(path)), config)


def _read_entry(archive: zipfile.ZipFile, name: str, path: Path) -> Array:
    """The header is judged first, so that a refusal never waits for the data."""
    with archive.open(f"{name}.npy") as file:
        first_version = npy.read_magic(file) == (1, 0)
        read_header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
        shape, by_column, dtype = read_header(file)
        if dtype.hasobject:
            raise InputError(
                f"{path}: '{name}' holds Python objects, which only pickle can read, and pickles "
                "are never opened. Save an array of numbers, or of str for labels."
            )
        if name == "x" and len(shape) not in (1, 2):
            check_layout(shape, str(path))
        sizes = ((span.stop - span.start) * dtype.itemsize for span in spans(math.prod(shape)))
        values = gathered(np.frombuffer(file.read(size), dtype) for size in sizes)
        return values.reshape(shape, order="F" if by_column else "C")
