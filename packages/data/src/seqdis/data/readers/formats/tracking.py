"""Which pose of each frame belongs to which individual."""

import warnings

import numpy as np
from scipy.optimize import linear_sum_assignment

from seqdis.core.data.sequences import Array
from seqdis.data.readers.formats.detections import Pose

# The values of one individual, by frame.
Track = dict[int, Array]
# Beside the longest track, one with less than this share of the frames is a false detection.
_BRIEF = 0.05


def tracks_of(frames: dict[int, list[Pose]]) -> dict[int, Track]:
    """Follow the file's own ids. OpenPose has none, and lists people in a changing order."""
    ids = [[pose.track for pose in own if pose.track is not None] for own in frames.values()]
    distinct = all(len(set(own)) == len(own) for own in ids)
    if not distinct or 2 * sum(map(len, ids)) <= sum(map(len, frames.values())):
        return _matched(frames)
    tracks: dict[int, Track] = {}
    for number, own in frames.items():
        for pose in own:
            if pose.track is not None:
                tracks.setdefault(pose.track, {})[number] = pose.values
    return tracks


def _matched(frames: dict[int, list[Pose]]) -> dict[int, Track]:
    """Assign each pose to the nearest track. There are as many as are ever seen at once."""
    tracks: list[Track] = [{} for _ in range(max(map(len, frames.values())))]
    last = None
    for number, own in frames.items():
        if not own:
            continue
        values = np.stack([pose.values for pose in own])
        points = np.where(values[..., -1:] <= 0, np.nan, values[..., :-1])
        if last is None:
            last = np.full((len(tracks), *points.shape[1:]), np.nan)
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            distances = np.nanmean(np.linalg.norm(points[:, None] - last, axis=-1), -1)
            sizes = np.linalg.norm(np.nanmax(points, 1) - np.nanmin(points, 1), axis=-1)
        # A pose starts an unused track rather than jump by more than the size of a body.
        costs = np.where(np.isnan(distances), np.nan_to_num(sizes).max(), distances)
        for pose, track in zip(*linear_sum_assignment(costs), strict=True):
            tracks[track][number] = values[pose]
            last[track] = np.where(np.isnan(points[pose]), last[track], points[pose])
    least = _BRIEF * max(map(len, tracks))
    return dict(enumerate(track for track in tracks if len(track) > least))
