"""Compressing clips as WebP sprite sheets, and columns by delta coding, for the page's scripts."""

import base64
import io
import math
import warnings
import zlib
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from PIL import Image

from seqdis.cli.figures.style import short
from seqdis.cli.report.markup import data_address
from seqdis.core import DataDescription, Sequences
from seqdis.core.data.partners import nearest
from seqdis.core.data.poses import from_above
from seqdis.core.data.sequences import Array
from seqdis.data.writers.films import picture_of
from seqdis.data.writers.skeletons import Skeleton

Media = dict[str, Any]

MAX_CHANNELS = 6
_MAX_POINTS = 32
_MAX_STEPS = {"video": 32, "series": 200}
_LONGEST_SIDE = 128
# A page has at most three such pictures beside the timeline's, and base64 adds a third.
_MAX_PICTURE_BYTES = 2_000_000
_MAX_PIXELS = 24_000_000
_MAX_WEBP_SIDE = 16_000
_MAX_LOSSLESS_PIXELS = 5_000_000
_QUALITIES = ({"lossless": True, "quality": 0}, {"quality": 80}, {"quality": 40})
_CURVE_LEVELS = 1000
# For each body length, and each radian.
_POSE_LEVELS = 100
# In body lengths. It leaves room for a trail.
_MIN_REACH = 0.8
# The view widens so far to show the partner. One that is further off is marked at its edge.
_FARTHEST_PARTNER = 3.0
_STEPS_A_SECOND = 10
Packed = dict[str, Any]


def pack(
    clips: Sequences, description: DataDescription, channels: Sequence[int] = (), least: float = 0
) -> Media:
    """Pack clips in the user's units, poses as points.

    Of curves it takes only the given `channels`, on scales of at `least` so many deviations.
    """
    if clips.kind == "video":
        content = film(clips.values)
    elif description.body:
        content = poses(clips, description, aligned=True)
    else:
        content = _curves(clips, channels, least * np.array(description.scale))
    return content | {"lengths": clips.lengths.tolist(), "pace": pace_of(description)}


def subsampled(clips: Sequences) -> Sequences:
    """Keep evenly spread steps of the clips that are long."""
    kept = np.minimum(clips.lengths, _MAX_STEPS[clips.kind])
    spans = zip(clips.starts, clips.lengths, kept, strict=True)
    rows = [np.linspace(start, start + length - 1, n).round() for start, length, n in spans]
    return clips.take(np.concatenate(rows).astype(int), kept, np.arange(len(clips)))


def pace_of(description: DataDescription) -> float:
    """Return the steps that are played in a second: the data's own rate, if it can be watched."""
    return float(np.clip(description.rate or _STEPS_A_SECOND, 6, 60))


def how_to_read(media: Media) -> str:
    """Say what the lines and dots of packed clips are."""
    if media["kind"] == "curves" and len(media["channels"]) == 1:
        return f"The curve is {media['channels'][0]} over time."
    if media["kind"] == "curves":
        which = f"{len(media['channels'])} of the" if media["omitted"] else "the"
        return f"From the top, the curves are {which} channels: {', '.join(media['channels'])}."
    if media["kind"] == "path":
        return "A path plots {1} against {0}, and ends in a dot.".format(*media["channels"])
    if media["kind"] == "pose":
        side = " Below it is the view from the side." if media["tall"] else ""
        side += " The partner is black, with a dot at its front." * media["partner"]
        return (
            "The view follows the body from above. It starts facing up and leaves a trail. The "
            f"large dot is '{media['parts'][0]}', and those on the ground are half a body apart."
            f"{side}"
        )
    return ""


def film(frames: Array, most_bytes: int = _MAX_PICTURE_BYTES) -> Media:
    """Lay all frames out in one picture, row after row. Many frames are shrunk to fit."""
    count, height, width = frames.shape[:3]
    across = math.ceil(math.sqrt(count * height / width))
    down = -(-count // across)
    shrink = max(
        1,
        max(height, width) / _LONGEST_SIDE,
        math.sqrt(count * height * width / _MAX_PIXELS),
        max(across * width, down * height) / _MAX_WEBP_SIDE,
    )
    while True:
        high, wide = max(1, int(height / shrink)), max(1, int(width / shrink))
        small = _sheet(frames, across, high, wide)
        for quality in _QUALITIES[small.width * small.height > _MAX_LOSSLESS_PIXELS :]:
            small.save(file := io.BytesIO(), "webp", method=1, **quality)
            if file.tell() <= most_bytes:
                address = data_address(file.getvalue(), "image/webp")
                layout = {"across": across, "width": wide, "height": high}
                return {"kind": "video", "picture": address, **layout}
        shrink *= 1.1 * math.sqrt(file.tell() / most_bytes)


def _sheet(frames: Array, across: int, high: int, wide: int) -> Image.Image:
    """Shrink one row of frames at a time, for all of them at full size would double the memory."""
    colours = frames[0].size // math.prod(frames.shape[1:3])
    size = across * wide, high * -(-len(frames) // across)
    sheet = Image.new("L" if colours == 1 else "RGB", size)
    for row, first in enumerate(range(0, len(frames), across)):
        own = frames[first : first + across]
        picture = picture_of(np.concatenate(own, 1))
        sheet.paste(picture.resize((len(own) * wide, high), Image.Resampling.BOX), (0, row * high))
    return sheet


def poses(clips: Sequences, description: DataDescription, *, aligned: bool) -> Media:
    """Each step is the centre and the heading, each point's place in the body, and the heights.

    Lengths are in bodies. A clip starts at the origin, and if `aligned` it starts facing up.
    The page's y points down, so seen from above, the positive side is the animal's right.
    """
    body = description.body
    assert body is not None and clips.anchors is not None
    count, front = len(body.parts), body.parts.index(body.front)
    parts = [front, *(part for part in range(count) if part != front)][:_MAX_POINTS]
    seen = np.where(np.isfinite(clips.anchors[:, 0]), clips.positions, clips.lengths.max())
    firsts = clips.starts + np.minimum(np.minimum.reduceat(seen, clips.starts), clips.lengths - 1)
    x, y, heading, size, *floor = clips.anchors.T[..., None]
    points = from_above(clips.values, count)[:, parts]
    if body.left > 0:
        y, heading, points = -y, -heading, points.conj()
    centre, first = x + 1j * y, firsts.repeat(clips.lengths)
    turn = heading[first] + np.pi / 2 if aligned else 0
    with np.errstate(invalid="ignore"):
        walked = (centre - centre[first]) / size / np.exp(1j * turn)
        places = (points - centre) / size / np.exp(1j * heading)
    columns = [walked.real, walked.imag, heading - turn, places.real, places.imag]
    shape, tall = np.reshape(body.shape, (-1, 2))[parts] @ [1, 1j], 0.0
    farthest = np.nan_to_num(abs(places)).max(1)
    # A tracker's jumps must not shrink every other pose to a dot.
    reach = max(float(min(np.quantile(farthest, 0.9), 1.5 * abs(shape).max())), _MIN_REACH)
    if body.has_height:
        columns.append((clips.values[:, 2::3][:, parts] - floor[0]) / size)
        usual, spread = (
            np.array(each[2 * count : -3]) for each in (description.offset, description.scale)
        )
        tall = max(float((usual + 3 * spread).max()), reach)
    if clips.others is not None:
        level = np.nan_to_num(clips.values[:, 2:3]) if body.has_height else 0 * x
        other = nearest(np.c_[x, clips.anchors[:, 1], level], clips.others)[:, [1, 0, 2]]
        with np.errstate(invalid="ignore"):
            other = other[..., 0] - 1j * body.left * other[..., 1]
            other = (other - centre[first]) / size / np.exp(1j * turn)
        columns += [other.real, other.imag]
        apart = np.nan_to_num(abs(other[:, 1:2] - walked))
        reach = max(reach, min(float(np.quantile(apart, 0.75)), _FARTHEST_PARTNER))
    return {
        "kind": "pose",
        "partner": clips.others is not None,
        "parts": [short(body.parts[part]) for part in parts],
        "levels": _POSE_LEVELS,
        "reach": reach,
        "tall": tall,
        "bones": Skeleton.of(shape).bones.tolist(),
        "values": packed(np.concatenate(columns, 1) * _POSE_LEVELS),
    }


def quantised(values: Array, levels: int, least: Array | float = 0) -> Media:
    """Pack (S, C) numbers as levels from 0 at `lows` to `levels` at `highs`, at `least` apart."""
    values = values.astype(float)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        low, high = np.nan_to_num([np.nanmin(values, 0), np.nanmax(values, 0)])
        margin = np.maximum(least - (high - low), 0) / 2
        low, high = low - margin, high + margin
        shares = np.where(high > low, (values - low) / (high - low), 0.5 + 0 * values)
    ends = {"lows": low.tolist(), "highs": high.tolist()}
    return {"levels": levels, **ends, "values": packed(shares * levels)}


def _curves(clips: Sequences, channels: Sequence[int], least: Array) -> Media:
    """All clips share the scale of each channel, so that they can be compared."""
    names = clips.channel_names
    shown = sorted((channels or range(len(names)))[:MAX_CHANNELS])
    planar = len(names) == 2 and (
        not clips.channels or [name[-1:].lower() for name in names] == ["x", "y"]
    )
    return quantised(clips.values[:, shown], _CURVE_LEVELS, least[shown]) | {
        "kind": "path" if planar else "curves",
        "channels": [short(names[channel]) for channel in shown],
        "omitted": len(shown) < len(names),
    }


def packed(values: Array) -> Packed:
    """Round (rows,) or (rows, columns) numbers to whole ones. What is not finite becomes NaN.

    They are delta and zigzag coded, split into byte planes, and deflated.
    """
    columns = values.reshape(len(values), -1).T.ravel()
    known = np.isfinite(columns)
    whole = np.where(known, columns, 0).round().astype(np.int64)
    zero = int(whole[known].min()) - 1 if known.any() else 0
    steps = np.diff(np.where(known, whole - zero, 0), prepend=0)
    folded = (2 * np.abs(steps) - (steps < 0)).astype("<u8")
    width = max(1, -(-int(folded.max()).bit_length() // 8))
    planes = folded.view(np.uint8).reshape(-1, 8)[:, :width].T
    return {"rows": len(values), "width": width, "zero": zero, "bytes": _deflated(planes.tobytes())}


def packed_lines(texts: Iterable[str]) -> Packed:
    lines = "\n".join(text.replace("\n", " ") for text in texts)
    return {"bytes": _deflated(lines.encode(errors="replace"))}


def _deflated(content: bytes) -> str:
    return base64.b64encode(zlib.compress(content, 4)).decode()
