"""Clips side by side, as a GIF or an MP4."""

from collections.abc import Iterator
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from seqdis.core import InputError
from seqdis.core.data.sequences import Array
from seqdis.core.data.sheet import Sheet, as_sheet

_FRAMES_PER_SECOND = 8
_MOST_FRAMES = 500
_CELL = 96
_GAP = 6
_LINE = 20
_PAPER, _INK, _GIVEN = "white", "#222222", "#E69F00"


def write_gif(result: object, path: Path) -> None:
    first, *rest = _frames(as_sheet(result))
    first.save(path, save_all=True, append_images=rest, duration=1000 // _FRAMES_PER_SECOND, loop=0)


def write_mp4(result: object, path: Path) -> None:
    import av

    frames = list(_frames(as_sheet(result)))
    with av.open(str(path.absolute()), "w") as film:
        stream = film.add_stream("h264", rate=_FRAMES_PER_SECOND)
        codec = stream.codec_context
        codec.width, codec.height = frames[0].size
        codec.pix_fmt = "yuv420p"
        for frame in frames:
            film.mux(stream.encode(av.VideoFrame.from_image(frame)))
        film.mux(stream.encode())


def _frames(sheet: Sheet) -> Iterator[Image.Image]:
    if sheet.cells.kind != "video":
        raise InputError("a series is not a film. Use .png, .svg or .pdf for its curves.")
    if (length := sheet.cells.lengths.max()) > _MOST_FRAMES:
        raise InputError(f"{length} frames are past a film's limit of {_MOST_FRAMES}. Use .npz.")
    rows, columns = sheet.cells.values.shape[1:3]
    zoom = max(1, _CELL // max(rows, columns))
    width, height = zoom * columns, zoom * rows
    page, corners = _page(sheet, width, height)
    clips = sheet.cells.arrays()
    for step in range(length):
        frame = page.copy()
        for clip, (left, top) in zip(clips, corners, strict=False):
            picture = _picture(clip[min(step, len(clip) - 1)])
            frame.paste(picture.resize((width, height), Image.Resampling.NEAREST), (left, top))
            if step < sheet.given:
                box = (left - 2, top - 2, left + width + 1, top + height + 1)
                ImageDraw.Draw(frame).rectangle(box, outline=_GIVEN, width=2)
        yield frame


def _page(sheet: Sheet, width: int, height: int) -> tuple[Image.Image, list[tuple[int, int]]]:
    """Return the blank page with its titles, and the corner of each cell."""
    # Pillow's own font has no accents and no signs, such as ≈.
    font = ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), 12)

    def widest(*texts: str) -> int:
        return max((round(font.getlength(text)) + _GAP for text in texts), default=0)

    left = _GAP + widest(*sheet.row_titles)
    top = _GAP + _LINE * (bool(sheet.title) + bool(sheet.column_titles))
    across, down = max(width + _GAP, widest(*sheet.column_titles)), height + _GAP
    size = max(left + sheet.columns * across, _GAP + widest(sheet.title)), top + sheet.rows * down
    # H.264 needs even sides.
    page = Image.new("RGB", (size[0] + size[0] % 2, size[1] + size[1] % 2), _PAPER)
    draw = ImageDraw.Draw(page)
    draw.text((_GAP, _GAP), sheet.title, _INK, font)
    inset = (across - _GAP - width) // 2
    for column, title in enumerate(sheet.column_titles):
        draw.text(
            (left + column * across + inset + width // 2, top - _GAP), title, _INK, font, "ms"
        )
    for row, title in enumerate(sheet.row_titles):
        draw.text((_GAP, top + row * down + height // 2), title, _INK, font, "lm")
    cells = np.ndindex(sheet.rows, sheet.columns)
    return page, [(left + column * across + inset, top + row * down) for row, column in cells]


def _picture(frame: Array) -> Image.Image:
    pixels = frame if frame.dtype == np.uint8 else (255 * frame.clip(0, 1)).round().astype(np.uint8)
    return Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)
