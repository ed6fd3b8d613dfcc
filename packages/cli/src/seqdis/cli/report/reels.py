"""Clips packed for the page's script, which plays video and poses, and draws curves and paths."""

import io
import math
import warnings
from typing import Any

import numpy as np
from PIL import Image
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

from seqdis.cli.figures.style import short
from seqdis.cli.report.markup import data_address
from seqdis.core import DataDescription, Sequences
from seqdis.core.data.poses import BodyFrame, from_above
from seqdis.core.data.sequences import Array

Reel = dict[str, Any]

MOST_CHANNELS = 6
_MOST_POINTS = 32
_MOST_COORDINATES = 700_000
_MOST_STEPS = {"video": 32, "series": 200}
_LONGEST_SIDE = 128
# A page has at most four reels of video, and base64 adds a third.
_MOST_PICTURE_BYTES = 1_500_000
_QUALITIES = ({"lossless": True, "quality": 0}, {"quality": 85}, {"quality": 40}, {"quality": 5})
_MOST_LOSSLESS_PIXELS = 5_000_000
_LEVELS = 1000
_STEPS_A_SECOND = 10


def pack(clips: Sequences, description: DataDescription) -> Reel:
    """Pack clips in the user's units, poses as points. A long clip keeps evenly spread steps."""
    most = _MOST_STEPS[clips.kind]
    if description.body:
        width = 2 * min(len(description.body.parts), _MOST_POINTS)
        most = min(most, _MOST_COORDINATES // (len(clips) * width))
    kept = np.minimum(clips.lengths, most)
    spans = zip(clips.starts, clips.lengths, kept, strict=True)
    rows = [np.linspace(start, start + length - 1, n).round() for start, length, n in spans]
    clips = clips.take(np.concatenate(rows).astype(int), kept, np.arange(len(clips)))
    if clips.kind == "video":
        content = _film(clips.values)
    elif description.body:
        content = _poses(clips, description.body)
    else:
        content = _curves(clips)
    pace = float(np.clip(description.rate or _STEPS_A_SECOND, 6, 30))
    return content | {"lengths": kept.tolist(), "pace": pace}


def how_to_read(reel: Reel) -> str:
    """Say what the lines and dots of a reel are."""
    if reel["kind"] == "curves" and len(reel["channels"]) == 1:
        return f"The curve is {reel['channels'][0]} over time."
    if reel["kind"] == "curves":
        first = f"the first {MOST_CHANNELS} channels" if reel["omitted"] else "the channels"
        return f"From the top, the curves are {first}: {', '.join(reel['channels'])}."
    if reel["kind"] == "path":
        return "A path plots {1} against {0}, and ends in a dot.".format(*reel["channels"])
    if reel["kind"] == "pose":
        return (
            f"The view follows the body, which starts facing up. The large dot is '{reel['front']}'"
            ", and the dots on the ground are half a body apart."
        )
    return ""


def _film(frames: Array) -> Reel:
    """Lay all frames out in one picture, row after row."""
    pixels = frames if frames.dtype == np.uint8 else (255 * frames.clip(0, 1)).round()
    count, height, width = pixels.shape[:3]
    across = math.ceil(math.sqrt(count * height / width))
    tiles = np.zeros((-(-count // across) * across, *pixels.shape[1:]), np.uint8)
    tiles[:count] = pixels
    grid = tiles.reshape(-1, across, height, width, tiles[0].size // (height * width))
    sheet = grid.swapaxes(1, 2).reshape(len(grid) * height, across * width, -1)
    picture = Image.fromarray(sheet[..., 0] if sheet.shape[2] == 1 else sheet)
    if (shrink := max(height, width) / _LONGEST_SIDE) > 1:
        height, width = max(1, round(height / shrink)), max(1, round(width / shrink))
        picture = picture.resize((across * width, len(grid) * height), Image.Resampling.BOX)
    for quality in _QUALITIES[picture.width * picture.height > _MOST_LOSSLESS_PIXELS :]:
        picture.save(file := io.BytesIO(), "webp", method=1, **quality)
        if file.tell() <= _MOST_PICTURE_BYTES:
            break
    address = data_address(file.getvalue(), "image/webp")
    return {"kind": "video", "picture": address, "across": across, "width": width, "height": height}


def _curves(clips: Sequences) -> Reel:
    """All clips share the scale of each channel, so that they can be compared."""
    values = clips.values[:, :MOST_CHANNELS].astype(float)
    names = clips.channels or tuple(f"channel {index}" for index in range(values.shape[1]))
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        low, high = np.nanmin(values, 0), np.nanmax(values, 0)
        levels = np.where(high > low, (values - low) / (high - low), 0.5 + 0 * values)
    planar = len(names) == 2 and (
        not clips.channels or [name[-1:].lower() for name in names] == ["x", "y"]
    )
    return {
        "kind": "path" if planar else "curves",
        "channels": [short(name) for name in names[:MOST_CHANNELS]],
        "omitted": clips.values.shape[1] > MOST_CHANNELS,
        "values": _whole_numbers(levels * _LEVELS),
    }


def _poses(clips: Sequences, body: BodyFrame) -> Reel:
    """Each step is the centre and then the points, in body lengths from where the clip starts."""
    assert clips.anchors is not None
    front = body.parts.index(body.front)
    parts = [front, *(part for part in range(len(body.parts)) if part != front)][:_MOST_POINTS]
    seen = np.where(np.isfinite(clips.anchors[:, 0]), clips.positions, clips.lengths.max())
    firsts = clips.starts + np.minimum(np.minimum.reduceat(seen, clips.starts), clips.lengths - 1)
    x, y, heading, size = clips.anchors[firsts, :4].repeat(clips.lengths, axis=0).T[..., None]
    places = np.c_[clips.anchors[:, :2] @ [1, 1j], from_above(clips.values, len(body.parts))]
    with np.errstate(invalid="ignore"):
        places = (
            (places[:, [0, *np.add(parts, 1)]] - x - 1j * y) / size / np.exp(1j * heading) * -1j
        )
    shape = np.reshape(body.shape, (-1, 2))[parts]
    return {
        "kind": "pose",
        "front": short(body.front),
        "reach": float(np.linalg.norm(shape, axis=1).max()),
        "bones": np.argwhere(minimum_spanning_tree(cdist(shape, shape)).toarray()).tolist(),
        "values": _whole_numbers(
            np.stack([places.real, places.imag], -1).reshape(len(x), -1) * _LEVELS
        ),
    }


def _whole_numbers(values: Array) -> list[list[int | None]]:
    """JSON has no NaN."""
    known = np.isfinite(values)
    numbers = np.where(known, values, 0).round().astype(int).astype(object)
    numbers[~known] = None
    return numbers.tolist()
