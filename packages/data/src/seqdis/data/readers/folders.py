"""A folder of files as one set of sequences."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from attrs import evolve

from seqdis.core import InputError, Sequences
from seqdis.core.config.recordings import RecordingConfig
from seqdis.core.data.column_names import listed, plain, with_channels
from seqdis.core.data.layout import RATE_TOLERANCE
from seqdis.core.data.on_disk import blocks, concatenated, gathered
from seqdis.core.data.sequences import Array
from seqdis.core.registry.listing import files_below, suffix_of
from seqdis.data.readers.components import DEVICE_SUFFIXES
from seqdis.data.readers.left_out import Cause, leaving_out


def files_to_read(
    path: Path, suffixes: Iterable[str], config: RecordingConfig
) -> tuple[dict[str, Path], list[str]]:
    """Return the files by their path below the folder, and a notice of those that are skipped."""
    if not path.is_dir():
        return {path.name: path}, []
    given = config.meta, config.labels, config.val_data, config.test_data
    others = [Path(other) for other in given if other]
    apart = [other for other in others if not path.is_relative_to(other)]
    files = {
        file.relative_to(path).as_posix(): file
        for file in files_below(path)
        if not any(file.is_relative_to(other) for other in apart)
    }
    served = tuple(suffixes)
    skipped = [name for name, file in files.items() if suffix_of(file) not in served]
    if len(skipped) == len(files):
        raise InputError(f"{path} holds no {', '.join(served)} files.")
    chosen = {name: file for name, file in files.items() if suffix_of(file) in served}
    if ".hea" in served:
        # A WFDB header names its signal files, and they are read with it.
        skipped = [name for name in skipped if suffix_of(files[name]) not in (".dat", ".mat")]
    return chosen, [f"Skipped because they are of another kind: {listed(skipped)}."] * bool(skipped)


def folder_labels(names: Sequence[str]) -> tuple[Array | None, list[str]]:
    """Return the sub-folder of each path as its label, and a notice if only some have one."""
    parents = [PurePosixPath(name).parent.as_posix() for name in names]
    loose = [name for name, parent in zip(names, parents, strict=True) if parent == "."]
    if not loose:
        return np.array(parents), []
    notice = f"Sub-folders are not taken for labels, as these lie in none: {listed(loose)}."
    return None, [notice] * (len(loose) < len(names))


def join_files(files: dict[str, Sequences], folder: Path, *, by_folder: bool = True) -> Sequences:
    """Put the sequences of several files end to end, whose channels are the same.

    With `by_folder`, the sub-folders in their names may be labels.
    """
    notices = []
    parts = list(files.values())
    (first_name, first), *_ = files.items()
    for name, part in files.items():
        same_type = part.kind == "series" or part.values.dtype == first.values.dtype
        if part.values.shape[1:] != first.values.shape[1:] or not same_type:
            raise InputError(
                f"{folder / name} has {part.values.dtype} steps of shape {part.values.shape[1:]}, "
                f"but {first_name} has {first.values.dtype} of shape {first.values.shape[1:]}."
            )
    owners = [name for name, part in files.items() for _ in range(len(part))]
    ids = [str(own) for part in parts for own in part.ids]
    if len(set(ids)) < len(ids):
        ids = [
            own if own == name else f"{name}/{own}" for name, own in zip(owners, ids, strict=True)
        ]
    rates = [part.rate for part in parts if part.rate]
    if rates and max(rates) > (1 + RATE_TOLERANCE) * min(rates):
        notices.append(f"The files have from {min(rates):.4g} to {max(rates):.4g} steps a second.")
    labelling, about_labels = _labels(parts, owners if by_folder else [""] * len(owners))
    told: dict[str, list[str]] = {}
    for name, part in files.items():
        for notice in part.notices:
            told.setdefault(notice, []).append(name)
    own = [
        notice if len(names) == len(files) else f"{listed(names)}: {notice}"
        for notice, names in told.items()
    ]
    return evolve(
        first,
        values=concatenated([part.values for part in parts]),
        lengths=np.concatenate([part.lengths for part in parts]),
        ids=np.array(ids),
        times=_times(parts),
        gaps=_gaps(parts),
        groups=_all_or_none([part.groups for part in parts]),
        files=np.array(owners),
        rate=float(np.median(rates)) if rates else None,
        notices=(*own, *notices, *about_labels),
        left_out=tuple(dict.fromkeys(one for part in parts for one in part.left_out)),
        **labelling,
    )


def with_common_channels(
    files: dict[str, Sequences], folder: Path
) -> tuple[dict[str, Sequences], list[str]]:
    """The channels are those of most files. A file with none of them is another kind of table."""
    weights: Counter[frozenset[str]] = Counter()
    keys = {name: frozenset(map(plain, part.channels)) for name, part in files.items()}
    for name, part in files.items():
        weights[keys[name]] += len(part.values) * bool(part.channels)
    common = weights.most_common(1)[0][0]
    if not common:
        return files, []
    channels = next(part.channels for name, part in files.items() if keys[name] == common)
    kept = {
        name: with_channels(_with_unrecorded(part, channels, name), channels, str(folder / name))
        for name, part in files.items()
        if keys[name] & common
    }
    extra = {c: None for name in kept for c in files[name].channels if plain(c) not in common}
    skipped = [name for name in files if name not in kept]
    first = next(iter(kept))
    kept[first] = leaving_out(kept[first], Cause.RARE, extra)
    notice = f"Skipped because they have none of the channels: {listed(skipped)}."
    return kept, [notice] if skipped else []


def _with_unrecorded(part: Sequences, channels: Sequence[str], name: str) -> Sequences:
    own = set(map(plain, part.channels))
    absent = [channel for channel in channels if plain(channel) not in own]
    if not absent or not name.lower().endswith(DEVICE_SUFFIXES):
        return part
    padding = (0, 0), (0, len(absent))
    values = gathered(np.pad(one, padding, constant_values=np.nan) for one in blocks(part.values))
    return evolve(part, values=values, channels=(*part.channels, *absent)).noting(
        f"Not recorded, and so missing: {listed(absent)}."
    )


def _labels(parts: list[Sequences], owners: list[str]) -> tuple[dict[str, Any], list[str]]:
    if all(part.labels is None and part.step_labels is None for part in parts):
        labels, notices = folder_labels(owners)
        return {"labels": labels}, notices
    if (labels := _all_or_none([part.labels for part in parts])) is not None:
        return {"labels": labels}, []

    def by_step(part: Sequences) -> list[Array]:
        if part.step_labels is not None:
            return [part.step_labels]
        own = np.full(len(part), "") if part.labels is None else part.labels
        return [*map(np.broadcast_to, own[:, None], part.lengths)]

    by_part = [array for part in parts for array in by_step(part)]
    return {"labels": None, "step_labels": concatenated(by_part)}, []


def _all_or_none(arrays: list[Array | None]) -> Array | None:
    present = [array for array in arrays if array is not None]
    return np.concatenate(present) if len(present) == len(arrays) else None


def _times(parts: list[Sequences]) -> Array | None:
    if all(part.times is None for part in parts):
        return None
    times = [part.step_times for part in parts]
    kinds = {one.dtype.kind for one in times}
    alike = len(kinds) == 1 or kinds <= set("iuf")
    return concatenated(times if alike else [one.astype(str) for one in times])


def _gaps(parts: list[Sequences]) -> Array | None:
    if all(part.gaps is None for part in parts):
        return None
    return np.concatenate(
        [np.zeros(len(part.values), bool) if part.gaps is None else part.gaps for part in parts]
    )
