"""SLEAP's predictions: .slp files, and the analysis that it exports as HDF5."""

import json
from pathlib import Path, PureWindowsPath
from typing import Any

import h5py
import numpy as np
from attrs import evolve

from seqdis.core import InputError
from seqdis.core.config.recordings import TableConfig
from seqdis.core.data.sequences import Array
from seqdis.data.extras import needing_extra
from seqdis.data.readers.cells import Cells, check_size, unique_names
from seqdis.data.readers.formats.hdf5_items import attribute, loaded
from seqdis.data.readers.formats.named_arrays import point_cells

_AXES = ("track", "frame", "node", "xy")
# As SLEAP itself writes them. Newer files name their axes.
_USUAL_AXES = '["track", "xy", "node", "frame"]'


def analysis_cells(file: h5py.File, origin: str) -> Cells:
    axes = json.loads(attribute(file["tracks"], "dims") or _USUAL_AXES)
    if "dims" not in file["tracks"].attrs and not file.attrs.get("transpose", True):
        axes.reverse()
    points = loaded(file["tracks"], origin).transpose([axes.index(axis) for axis in _AXES])
    scores = np.full(points.shape[:3], np.nan)
    if "point_scores" in file:
        axes.remove("xy")
        scores = loaded(file["point_scores"], origin).transpose([axes.index(a) for a in _AXES[:3]])
    tracks, frames = np.nonzero(np.isfinite(points).any((2, 3)))
    names = loaded(file["track_names"], origin) if "track_names" in file else np.empty(0)
    owners = (
        names.astype(str)[tracks] if len(names) else tracks.astype(str) if tracks.any() else None
    )
    values = np.concatenate([points[tracks, frames], scores[tracks, frames][..., None]], -1)
    return _cells(values, loaded(file["node_names"], origin).tolist(), frames, owners, origin)


def slp_tables(path: Path, config: TableConfig) -> dict[str, Cells]:
    with needing_extra("sleap", "sleap-io", path):
        import sleap_io  # type: ignore[import-untyped]
    labels = sleap_io.load_slp(str(path), open_videos=False)
    if len(labels.skeletons) != 1:
        raise InputError(f"{path} has {len(labels.skeletons)} skeletons, but must have one.")
    nodes = labels.skeleton.node_names
    check_size(path, rows=len(labels.labeled_frames), columns=3 * len(nodes))
    files = (np.ravel(video.filename)[0] for video in labels.videos)
    names = unique_names(PureWindowsPath(file).name for file in files)
    videos = {id(video): name for video, name in zip(labels.videos, names, strict=True)}
    rows: dict[tuple[str, int], Array] = {}
    untracked = 0
    for frame in labels.labeled_frames:
        if not labels.tracks and len(frame.user_instances or frame.predicted_instances) > 1:
            raise InputError(
                f"{path}, frame {frame.frame_idx}: there are several animals, but no tracks. "
                "Run SLEAP's tracking first."
            )
        # A correction by hand replaces the prediction.
        for instance in (*frame.predicted_instances, *frame.user_instances):
            if labels.tracks and instance.track is None:
                untracked += 1
                continue
            owner = [videos[id(frame.video)]] * (len(videos) > 1)
            owner += [instance.track.name] if instance.track else []
            rows["/".join(owner), frame.frame_idx] = _with_scores(instance)
    owners = np.array([owner for owner, _ in rows], dtype=str)
    values = np.reshape(list(rows.values()), (len(rows), len(nodes), 3))
    frames = np.array([frame for _, frame in rows], dtype=int)
    cells = _cells(values, nodes, frames, owners if (owners != "").any() else None, str(path))
    notices = [f"Skipped because they have no track: {untracked:,} animals."] * bool(untracked)
    return {"tracks": cells.noting(*notices)}


def _with_scores(instance: Any) -> Array:
    points = instance.points
    scores = points["score"] if "score" in points.dtype.names else np.full(len(points), np.nan)
    return np.c_[instance.numpy(), scores]


def _cells(
    values: Array, nodes: list[str], frames: Array, owners: Array | None, origin: str
) -> Cells:
    """`values` are (R, nodes, 3): x, y and the score."""
    keys = {"sequence": owners, "frame": frames}
    return evolve(point_cells(keys, nodes, values[..., :2], values[..., 2], origin), poses=True)
