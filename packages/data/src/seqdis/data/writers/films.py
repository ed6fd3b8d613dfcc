"""Films, and clips or poses side by side, encoded frame by frame as an MP4 or a GIF."""

import functools
import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path

import matplotlib
import numpy as np
from attrs import evolve, frozen
from PIL import Image, ImageDraw, ImageFont

from seqdis.core import InputError, Sequences
from seqdis.core.data.sequences import Array
from seqdis.core.data.sheet import Sheet, as_sheet
from seqdis.core.pass_progress import tell_progress

# A GIF counts in hundredths of a second, and browsers slow down frames of only one.
_FASTEST = 50
_SLOWEST, _USUAL_RATE = 5, 25
_CLIP_RATE = 8
_CELL, _POSE_CELL, _POSES_ACROSS = 96, 160, 960
MARGIN = 6
_LINE = 20
_PAPER, _INK, _GIVEN = "white", "#222222", "#E69F00"


@frozen(kw_only=True)
class Film:
    """What `write` saves as .mp4 or .gif. Nothing is drawn until then.

    Attributes:
        frames: Yields `length` RGB pictures of one size.
        rate: Frames per second.
        sources: The videos that it shows.
        notices: What is not shown as asked.
    """

    frames: Callable[[], Iterator[Image.Image]]
    length: int
    rate: float
    sources: tuple[Path, ...] = ()
    notices: tuple[str, ...] = ()


def playback(rate: float | None) -> tuple[int, float]:
    """Return the steps from one frame to the next, and the frame rate, for steps at this rate.

    That is real time, unless the steps are too slow to watch.
    """
    rate = max(rate or _USUAL_RATE, _SLOWEST)
    stride = int(np.ceil(rate / _FASTEST - 0.01))
    return stride, rate / stride


@functools.cache
def font(size: int) -> ImageFont.FreeTypeFont:
    """Pillow's own font has no accents and no signs, such as ≈."""
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), size)


def encode(film: Film, path: Path, *, gif: bool) -> None:
    import av

    with av.open(str(path.absolute()), "w") as file:
        rate = Fraction(film.rate).limit_denominator(1001)
        stream = file.add_stream("gif" if gif else "h264", rate, {"preset": "veryfast"})
        assert isinstance(stream, av.VideoStream)
        for number, picture in enumerate(film.frames()):
            if gif:
                frame = av.VideoFrame.from_ndarray(_with_palette(picture), "pal8")  # type: ignore[arg-type]
            else:
                # H.264 needs even sides.
                even = np.asarray(picture)[: picture.height // 2 * 2, : picture.width // 2 * 2]
                frame = av.VideoFrame.from_ndarray(even, "rgb24")
            if not number:
                stream.width, stream.height = frame.width, frame.height
                stream.pix_fmt = "pal8" if gif else "yuv420p"
            frame.pts, frame.time_base = number, 1 / rate
            file.mux(stream.encode(frame))
            tell_progress("Filming", (number + 1) / film.length)
        file.mux(stream.encode())


def _with_palette(picture: Image.Image) -> tuple[Array, Array]:
    """Return each pixel's index, and the 256 colours as alpha, red, green and blue."""
    indexed = picture.quantize(method=Image.Quantize.MAXCOVERAGE)
    colours = np.reshape(indexed.getpalette() or (), (-1, 3))
    palette = np.full((256, 4), 255, np.uint8)
    palette[: len(colours), 1:] = colours
    return np.asarray(indexed), palette


def write_gif(result: object, path: Path) -> None:
    encode(_as_film(result), path, gif=True)


def write_mp4(result: object, path: Path) -> None:
    encode(_as_film(result), path, gif=False)


def _as_film(result: object) -> Film:
    if isinstance(result, Film):
        return result
    sheet = as_sheet(result)
    cells, (stride, rate) = sheet.cells, (1, float(_CLIP_RATE))
    if cells.body_parts and cells.anchors is not None:
        stride, rate = playback(cells.rate)
        if isinstance(result, Sequences):
            sheet = evolve(sheet, columns=math.ceil(math.sqrt(len(cells))))
    elif cells.kind != "video":
        raise InputError("a series is not a film. Use .png, .svg or .pdf for its curves.")
    steps = range(0, cells.lengths.max(), stride)
    return Film(frames=lambda: _frames(sheet, steps), length=len(steps), rate=rate)


def _frames(sheet: Sheet, steps: range) -> Iterator[Image.Image]:
    if sheet.cells.kind == "video":
        rows, columns = sheet.cells.values.shape[1:3]
        zoom = max(1, _CELL // max(rows, columns))
        width, height = zoom * columns, zoom * rows
        clips = [_enlarged(clip[:: steps.step], (width, height)) for clip in sheet.cells.arrays()]
    else:
        width = height = max(_POSE_CELL, _POSES_ACROSS // max(sheet.columns, 2))
        clips = _skeletons(sheet.cells, steps.step, (width, height))
    frame, corners = _page(sheet, width, height)
    for step in steps:
        frame = frame.copy()
        for clip, (left, top) in zip(clips, corners, strict=False):
            # A clip that has ended keeps its last picture.
            if picture := next(clip, None):
                frame.paste(picture, (left, top))
            box = (left - 2, top - 2, left + width + 1, top + height + 1)
            ImageDraw.Draw(frame).rectangle(box, None, _GIVEN if step < sheet.given else _PAPER, 2)
        yield frame


def _enlarged(clip: Array, size: tuple[int, int]) -> Iterator[Image.Image]:
    return (picture_of(frame).resize(size, Image.Resampling.NEAREST) for frame in clip)


def _skeletons(poses: Sequences, stride: int, size: tuple[int, int]) -> list[Iterator[Image.Image]]:
    from seqdis.data.writers.skeletons import Skeleton, Track

    tracks = [Track.of(poses.select([n], slice(None, None, stride))) for n in range(len(poses))]
    skeleton = Skeleton.of(np.mean([track.shape for track in tracks], 0))
    return [track.pictures(skeleton, track.following(skeleton.view, 0), size) for track in tracks]


def _page(sheet: Sheet, width: int, height: int) -> tuple[Image.Image, list[tuple[int, int]]]:
    """Return the blank page with its titles, and the corner of each cell."""
    letters = font(12)

    def widest(*texts: str) -> int:
        return max((round(letters.getlength(text)) + MARGIN for text in texts), default=0)

    left = MARGIN + widest(*sheet.row_titles)
    top = MARGIN + _LINE * (bool(sheet.title) + bool(sheet.column_titles))
    across, down = max(width + MARGIN, widest(*sheet.column_titles)), height + MARGIN
    size = max(left + sheet.columns * across, MARGIN + widest(sheet.title)), top + sheet.rows * down
    page = Image.new("RGB", size, _PAPER)
    draw = ImageDraw.Draw(page)
    draw.text((MARGIN, MARGIN), sheet.title, _INK, letters)
    inset = (across - MARGIN - width) // 2
    for column, title in enumerate(sheet.column_titles):
        draw.text(
            (left + column * across + inset + width // 2, top - MARGIN), title, _INK, letters, "ms"
        )
    for row, title in enumerate(sheet.row_titles):
        draw.text((MARGIN, top + row * down + height // 2), title, _INK, letters, "lm")
    cells = np.ndindex(sheet.rows, sheet.columns)
    return page, [(left + column * across + inset, top + row * down) for row, column in cells]


def picture_of(frame: Array) -> Image.Image:
    pixels = frame if frame.dtype == np.uint8 else (255 * frame.clip(0, 1)).round().astype(np.uint8)
    return Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)
