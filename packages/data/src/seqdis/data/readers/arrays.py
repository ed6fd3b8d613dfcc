"""NumPy files: `.npy` arrays, folders of them, and `.npz` archives with `x` and `labels`."""

import math
import zipfile
import zlib
from collections.abc import Collection
from pathlib import Path

import numpy as np
from attrs import evolve
from numpy.lib import format as npy

from seqdis.core import InputError, Sequences
from seqdis.core.config.recordings import RecordingConfig
from seqdis.core.data.on_disk import blocks, concatenated, gathered, spans
from seqdis.core.data.sequences import Array, check_layout
from seqdis.data.readers.folders import files_to_read, join_files
from seqdis.data.readers.meta import with_meta
from seqdis.data.readers.spill import Spill


def read_npy(path: Path, config: RecordingConfig) -> Sequences:
    files, notices = files_to_read(path, (".npy",), config)
    if path.is_dir():
        spill = Spill()
        kept = {
            name: spill.put_steps(_one_sequence(_mapped(file), name, file))
            for name, file in files.items()
        }
        read = {name: sequences() for name, sequences in kept.items()}
        return with_meta(join_files(read, path).noting(*notices), config)
    if (x := _mapped(path)).ndim in (1, 2):
        return with_meta(_one_series(x, None, path.name, str(path)), config)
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
    # A copy because the user may write to the file again.
    return evolve(sequences, values=concatenated([sequences.values]))


def _one_sequence(x: Array, name: str, path: Path) -> Sequences:
    steps = x[:, None] if x.ndim == 1 else x
    return evolve(_loaded(steps[None], path), ids=np.array([name]))


def read_npz(path: Path, config: RecordingConfig) -> Sequences:
    entries = read_entries(path, ("x", "labels"), needed="x")
    x, labels = entries["x"], entries.get("labels")
    if x.ndim in (1, 2):
        return with_meta(_one_series(x, labels, path.name, str(path)), config)
    return with_meta(Sequences.from_array(x, labels, origin=str(path)), config)


def read_entries(path: Path, wanted: Collection[str], needed: str = "") -> dict[str, Array]:
    """Return those of the `wanted` arrays that an `.npz` file has. Pickles are never opened."""
    try:
        with zipfile.ZipFile(path) as archive:
            names = [name.removesuffix(".npy") for name in archive.namelist()]
            if needed and needed not in names:
                raise InputError(
                    f"{path} has no entry '{needed}', only: {', '.join(names) or 'nothing'}. "
                    f"Save it with numpy.savez(path, {needed}=...)."
                )
            return {name: _read_entry(archive, name, path) for name in wanted if name in names}
    except InputError:
        raise
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is cut off, or is not an .npz file: {error}.") from error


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


def _one_series(x: Array, labels: Array | None, name: str, origin: str) -> Sequences:
    """Wrap `x`, (T,) or (T, C), with one label for each step or one for all."""
    steps = x[:, None] if x.ndim == 1 else x
    by_step = labels is not None and labels.size > 1
    if labels is not None and by_step:
        if labels.size not in labels.shape or labels.size not in steps.shape:
            raise InputError(
                f"{origin}: labels has shape {labels.shape}, but x of shape {x.shape} is one "
                f"recording, which needs ({len(x)},). Save N recordings as (N, T, C)."
            )
        # The labels tell which axis is time.
        steps = steps if len(steps) == labels.size else steps.T
    whole = None if labels is None or by_step else labels.ravel()
    checked = Sequences.from_array(steps[None], whole, origin=origin)
    sequences = evolve(
        checked,
        values=concatenated([checked.values]),
        ids=np.array([name]),
        step_labels=_as_text(labels.ravel()) if labels is not None and by_step else None,
    )
    return sequences.noting(
        f"The shape {x.shape} is read as one recording: "
        f"{len(steps):,} steps, {steps.shape[1]:,} channels."
    )


def _as_text(labels: Array) -> Array:
    """NaN is no label, and 1.0 is called 1."""
    names = distinct = np.unique(np.concatenate([*map(np.unique, blocks(labels))]))
    if labels.dtype.kind == "f":
        names = np.array(["" if np.isnan(name) else f"{name:.15g}" for name in names])
    elif labels.dtype.kind == "S":
        names = np.char.decode(names, errors="replace")
    texts = np.array(names.astype(str).tolist())
    return gathered(texts[np.searchsorted(distinct, block)] for block in blocks(labels))
