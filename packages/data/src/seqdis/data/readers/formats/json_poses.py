"""Poses in JSON: a file for each frame, as OpenPose writes them, or a file for each video."""

import json
from collections import Counter
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from attrs import evolve

from seqdis.core import InputError
from seqdis.core.config.recordings import TableConfig
from seqdis.core.data.column_names import plain
from seqdis.core.data.sequences import Array
from seqdis.data.readers.cells import Cells
from seqdis.data.readers.formats.detections import (
    HIGHEST_SCORE,
    MENTIONS_POSES,
    Frame,
    Pose,
    numbered,
    poses_by_frame,
    tracks_of,
)
from seqdis.data.readers.formats.named_arrays import RATES, point_cells
from seqdis.data.readers.text.decoding import whole_text

# A numbered file with a bare list of this many poses or fewer is a frame, not a short video.
_MAX_IN_A_FRAME = 10
# A point's third number is z if this share of them could be no score.
_ODD_SHARE = 0.2


def json_tables(path: Path, config: TableConfig) -> dict[str, Cells]:
    """Given the file of one frame, read all the frames of its video."""
    frames = poses_by_frame(document := _document(path, config))
    if (own := numbered(path.name)) and _is_one_frame(frames):
        frames = {
            frame: [
                pose for poses in poses_by_frame(_document(file, config)).values() for pose in poses
            ]
            for file in path.parent.iterdir()
            if file.suffix == path.suffix
            and (frame := numbered(file.name))
            and frame.video == own.video
        }
    videos: dict[str, dict[int, list[Pose]]] = {}
    for frame in sorted(frames):
        videos.setdefault(frame.video, {}).setdefault(frame.number, []).extend(frames[frame])
    seen = {video or "poses": own for video, own in videos.items() if any(own.values())}
    if not seen:
        raise InputError(
            f"{path} holds no poses. JSON is read as OpenPose, COCO, AlphaPose, MMPose and "
            "similar tools write it. Save any other table as CSV."
        )
    rate = _stated_rate(document)
    return {video: evolve(_cells(own, str(path)), rate=rate) for video, own in seen.items()}


def clips_among(files: dict[str, Path], config: TableConfig) -> tuple[dict[str, Path], list[str]]:
    """The first file of a run of frames stands for all. Its id is its folder's, if it is alone."""
    runs: dict[tuple[str, str], list[str]] = {}
    for name, file in files.items():
        frame = numbered(file.name)
        key = str(PurePosixPath(name).parent), frame.video if frame else name
        runs.setdefault(key, []).append(name)
    clips, whole, others = {}, {}, []
    for key, names in runs.items():
        if _is_run_of_frames([files[name] for name in names], config):
            clips[key] = files[names[0]]
            continue
        for name in names:
            if MENTIONS_POSES.search(files[name].read_bytes()):
                whole[name] = files[name]
            else:
                others.append(name)
    counts = Counter(folder for folder, _ in clips)
    for (folder, video), file in clips.items():
        alone = counts[folder] == 1 and folder != "."
        whole[folder if alone else str(PurePosixPath(folder, video or file.parent.name))] = file
    return whole, others


def _is_run_of_frames(files: list[Path], config: TableConfig) -> bool:
    # A damaged file is refused when it is read.
    with suppress(Exception):
        first = poses_by_frame(_document(files[0], config))
        return len(files) > 1 and bool(first) and _is_one_frame(first)
    return False


def _is_one_frame(frames: dict[Frame, list[Pose]]) -> bool:
    listed_only = not any(frame.stated for frame in frames) and len(frames) <= _MAX_IN_A_FRAME
    return len(frames) == 1 or listed_only


def _document(path: Path, config: TableConfig) -> Any:
    try:
        return json.loads(whole_text(path, config.encoding))
    except json.JSONDecodeError as error:
        raise InputError(f"{path} is cut off, or is not JSON: {error}") from error


def _stated_rate(document: Any) -> float | None:
    """Look for a key such as `fps` at the top, or in an object there."""
    top = document if isinstance(document, dict) else {}
    for own in (top, *(inner for inner in top.values() if isinstance(inner, dict))):
        for key, value in own.items():
            if plain(key) in RATES and isinstance(value, int | float) and 0 < value < np.inf:
                return float(value)
    return None


def _ends_in_z(points: Array) -> bool:
    """Beside pixels a score may pass 1. Beside metres, only the 2 of a visible point does."""
    last, in_pixels = points[:, -1], (np.abs(points[:, :2]) > 10 * HIGHEST_SCORE).any()
    high = last > HIGHEST_SCORE if in_pixels else (last > 1) & (last != 2)
    return bool(np.mean((last < 0) | high) > _ODD_SHARE)


def _unscored(pose: Pose) -> Pose:
    return pose._replace(values=np.pad(pose.values, ((0, 0), (0, 1)), constant_values=np.nan))


def _cells(frames: dict[int, list[Pose]], origin: str) -> Cells:
    layouts = Counter((pose.parts, pose.values.shape) for own in frames.values() for pose in own)
    layout = layouts.most_common(1)[0][0]
    frames = {
        number: [pose for pose in own if (pose.parts, pose.values.shape) == layout]
        for number, own in frames.items()
    }
    parts, (_, width) = layout
    every = np.concatenate([pose.values for own in frames.values() for pose in own])
    if width == 3 and _ends_in_z(every):
        frames = {number: list(map(_unscored, own)) for number, own in frames.items()}
        width += 1
    tracks = tracks_of(frames)
    numbers, nobody = np.array(list(frames)), np.full((len(parts), width), np.nan)
    rows = [
        (str(track), number, own.get(number, nobody))
        for track, own in tracks.items()
        for number in numbers.tolist()
        if len(tracks) == 1 or next(iter(own)) <= number <= next(reversed(own))
    ]
    owners, times, values = map(np.array, zip(*rows, strict=True))
    # AlphaPose's scores can pass 1, and a point that was not found has a score of 0.
    scores = np.minimum(values[..., -1], 1)
    points = np.where(scores[..., None] <= 0, np.nan, values[..., :-1])
    keys = {"sequence": owners if len(tracks) > 1 else None, "frame": times}
    scored = scores.clip(0) if np.isfinite(scores).any() else None
    skipped = layouts.total() - sum(map(len, tracks.values()))
    notice = f"Skipped because their track is brief or they have other parts: {skipped:,} poses."
    return point_cells(keys, parts, points, scored, origin).noting(*[notice] * bool(skipped))
