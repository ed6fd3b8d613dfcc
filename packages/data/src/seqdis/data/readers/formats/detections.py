"""The poses in the JSON of a pose estimator, however it nests them."""

import re
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from seqdis.core.data.sequences import Array

_FRAME_KEYS = ("frame_id", "frame", "frame_idx", "frame_index", "frame_number", "image_id")
_TRACK_KEYS = ("track_id", "person_id", "id_", "idx")
_POINT_KEYS = ("keypoints", "joints", "landmarks", "pose_landmarks")
_SCORE_KEYS = ("score", "confidence", "visibility", "visible")
# These lists hold the individuals of one frame. Any other list of poses runs in time.
_CROWDS = ("people", "persons", "instances", "bodies")
_ABOUT = ("categories", "images", "meta_info")
_OPENPOSE = {"pose": "point", "face": "face", "hand_left": "left_hand", "hand_right": "right_hand"}
_LIMBS = (
    "right_shoulder right_elbow right_wrist left_shoulder left_elbow left_wrist",
    "right_hip right_knee right_ankle left_hip left_knee left_ankle",
)
_HEAD = "right_eye left_eye right_ear left_ear"
_FEET = "left_big_toe left_small_toe left_heel right_big_toe right_small_toe right_heel"
_OPENPOSE_BODIES = {
    15: f"head neck {_LIMBS[0]} {_LIMBS[1]} chest".split(),
    18: f"nose neck {_LIMBS[0]} {_LIMBS[1]} {_HEAD}".split(),
    25: f"nose neck {_LIMBS[0]} mid_hip {_LIMBS[1]} {_HEAD} {_FEET}".split(),
}
_PAIRED = ("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")
_COCO_BODY = ["nose", *(f"{side}_{part}" for part in _PAIRED for side in ("left", "right"))]
# AlphaPose's scores pass 1, and COCO's visibility is up to 2.
HIGHEST_SCORE = 5
MENTIONS_POSES = re.compile(rb'keypoints|landmarks|"people"|"joints"')
# The values of one individual, by frame.
Track = dict[int, Array]
# Beside the longest track, one with less than this share of the frames is a false detection.
_BRIEF = 0.05


class Frame(NamedTuple):
    """`stated` is false where the number is only a place in a list."""

    video: str = ""
    number: int = 0
    stated: bool = False


class Pose(NamedTuple):
    """`values` are (parts, 3 or 4): the coordinates, then the score."""

    parts: tuple[str, ...]
    values: Array
    track: int | None


def poses_by_frame(document: Any) -> dict[Frame, list[Pose]]:
    """Frames in which nobody was seen have an empty list."""
    about = document if isinstance(document, dict) else {}
    names = (about.get("categories") or [{}])[0].get("keypoints")
    names = names or list(about.get("meta_info", {}).get("keypoint_id2name", {}).values())
    images = {image["id"]: _image_frame(image) for image in about.get("images", ())}
    frames: dict[Frame, list[Pose]] = {frame: [] for frame in images.values()}
    for frame, entry in _entries(document, None, images):
        poses = frames.setdefault(frame or Frame(), [])
        if entry is not None and (pose := _pose(entry, names)) is not None:
            poses.append(pose)
    return frames


def numbered(name: str) -> Frame | None:
    """Split a name such as walk_0012.jpg into the video and the frame."""
    match = re.fullmatch(r"(.*?)[\s_.\-]*(\d+)(_keypoints)?(\.[a-zA-Z]+)*", name)
    return Frame(match[1], int(match[2]), True) if match else None


def _image_frame(image: dict[str, Any]) -> Frame:
    frame = numbered(image.get("file_name", "")) or Frame("", image["id"], True)
    return frame._replace(video=str(image.get("video_id", frame.video)))


def _entries(
    item: Any, frame: Frame | None, images: dict[Any, Frame], key: str = ""
) -> Iterator[tuple[Frame | None, dict[str, Any] | None]]:
    """Yield each object that holds points with its frame, and None for a frame with nobody."""
    if isinstance(item, list):
        if not item and (frame or key in (*_CROWDS, "")):
            yield frame, None
        for number, inner in enumerate(item):
            in_time = frame is None and key not in _CROWDS
            yield from _entries(inner, Frame(number=number) if in_time else frame, images)
    elif isinstance(item, dict):
        if (stated := _first(item, _FRAME_KEYS)) is not None and np.isscalar(stated):
            frame = images.get(stated) or numbered(str(stated).removesuffix(".0")) or frame
        if _rank(clip := item.get("keypoints", [])) == 4:
            # MARS and CalMS21 store (frames, animals, coordinates, parts).
            for number, animals in enumerate(clip):
                for track, points in enumerate(animals):
                    yield Frame(key, number, True), {"keypoints": points, "track_id": track}
            return
        if several := _unstacked(item):
            yield from _entries(several, frame, images)
            return
        if any(key in _POINT_KEYS or key.startswith("pose_keypoints") for key in item):
            yield frame, item
            return
        for key, inner in item.items():
            if key not in _ABOUT:
                yield from _entries(inner, frame or numbered(key), images, key)


def _rank(item: Any) -> int:
    return 1 + _rank(item[0]) if isinstance(item, list) and item else 0


def _unstacked(item: dict[str, Any]) -> list[dict[str, Any]]:
    """Split an array (poses, parts, coordinates) into an object for each pose."""
    if _rank(points := item.get("keypoints", [])) != 3:
        return []
    scores = item.get("keypoint_scores") or [None] * len(points)
    return [
        {"keypoints": own, "keypoint_scores": score}
        for own, score in zip(points, scores, strict=True)
    ]


def _first(item: dict[str, Any], keys: tuple[str, ...]) -> Any:
    return next((item[key] for key in keys if item.get(key) is not None), None)


def _pose(entry: dict[str, Any], names: list[str]) -> Pose | None:
    if points := _first(entry, _POINT_KEYS):
        own, values = _points(points, entry.get("keypoint_scores"), len(names))
        is_coco = len(values) == len(_COCO_BODY) and entry.get("category_id") == 1
        known = own or names or _COCO_BODY * is_coco
        parts = known if len(known) == len(values) else _numbered_parts("point", len(values))
    else:
        parts, values = _openpose_points(entry)
    if not parts:
        return None
    track = np.ravel(_first(entry, _TRACK_KEYS)).tolist()
    is_id = len(track) == 1 and isinstance(track[0], int | float) and track[0] >= 0
    return Pose(tuple(parts), values, int(track[0]) if is_id else None)


def _numbered_parts(stem: str, count: int) -> list[str]:
    return [f"{stem}_{number}" for number in range(count)]


def _openpose_points(entry: dict[str, Any]) -> tuple[list[str], Array]:
    endings, width = (("_3d",), 4) if entry.get("pose_keypoints_3d") else (("_2d", ""), 3)
    parts: list[str] = []
    values: list[float] = []
    for group, stem in _OPENPOSE.items():
        own = _first(entry, tuple(f"{group}_keypoints{ending}" for ending in endings)) or []
        count = len(own) // width
        parts += (group == "pose" and _OPENPOSE_BODIES.get(count)) or _numbered_parts(stem, count)
        values += own
    return parts, np.array(values, np.float64).reshape(-1, width)


def _points(points: Any, scores: Any, count: int) -> tuple[list[str], Array]:
    """Return any names, and the coordinates with the scores as their last column."""
    names = []
    if isinstance(points, dict) and "x" not in points:
        names, points = list(points), list(points.values())
    if isinstance(points, dict):
        scores = _first(points, _SCORE_KEYS) or np.nan
        points = np.transpose([points[axis] for axis in "xyz" if axis in points])
    elif isinstance(points[0], dict):
        names = names or [name for one in points if (name := _first(one, ("name", "part")))]
        scores = [_first(one, _SCORE_KEYS) for one in points]
        places = (one.get("position", one) for one in points)
        points = [[place[axis] for axis in "xyz" if axis in place] for place in places]
    values = np.array(points, np.float64)
    if values.ndim != 2:
        values = values.reshape(_count_in(values, count) if scores is None else np.size(scores), -1)
    elif len(values) in (2, 3) and values.shape[1] > 4:
        values = values.T
    if scores is None and values.shape[1] > 2:
        return names, values
    return names, np.c_[values, np.broadcast_to(np.array(scores, np.float64).ravel(), len(values))]


def _count_in(flat: Array, named: int) -> int:
    """Return how many points a flat list has: x, y and a score or z for each, or only x and y."""
    if named and flat.size in (2 * named, 3 * named):
        return named
    if flat.size % 3:
        return flat.size // 2
    if flat.size % 2 == 0 and (np.abs(flat.ravel()[2::3]) > HIGHEST_SCORE).any():
        raise ValueError(f"{flat.size} numbers may be x, y or x, y, z. Give each point a list.")
    return flat.size // 3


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
