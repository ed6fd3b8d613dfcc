"""TIFF stacks, through tifffile: multi-page files, ImageJ hyperstacks and OME-TIFF."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile
from PIL import Image

from seqdis.core.data.sequences import Array
from seqdis.data.extras import advice_to_install
from seqdis.data.readers.video.clip import WHITE_16, Clip, Frames, UnreadableClipError
from seqdis.data.readers.vocabulary import SECONDS_IN, words

_COLOURS = 3
# A file that names no axes has its planes as channels, but more than this many are frames.
_MAX_CHANNELS = 4
_SECONDS_IN = SECONDS_IN | {"h": 3600.0}


def is_stack(path: Path) -> bool:
    """A damaged TIFF counts as one, so that it is named by itself and skipped."""
    if path.suffix.lower() not in (".tif", ".tiff"):
        return False
    try:
        with _opened(path) as file:
            return any(sum(len(_planes(file.series[n])) for n in own) > 1 for own in _runs(file))
    except UnreadableClipError:
        return True


def stack_clips(path: Path, fps: float | None) -> list[Clip]:
    with _opened(path) as file:
        return [_clip(path, file, run, fps) for run in _runs(file)]


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    """tifffile reads what it can of a damaged file, and only logs the rest."""

    def refuse(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.ERROR:
            errors.append(record.getMessage())
        return False

    errors: list[str] = []
    tifffile.logger().addFilter(refuse)
    try:
        with tifffile.TiffFile(path) as file:
            if not file.series or errors:
                raise ValueError("some of its pages are absent")
            yield file
    # Each codec has an error of its own.
    except Exception as error:
        if "imagecodecs" in str(error):
            raise UnreadableClipError(
                f"needs {advice_to_install('tiff', 'imagecodecs')}"
            ) from error
        raise UnreadableClipError(f"is cut off, or is not a TIFF file ({error})") from error
    finally:
        tifffile.logger().removeFilter(refuse)


def _runs(file: Any) -> list[list[int]]:
    """Return the series of each clip. In OME they are stage positions, and else appended frames."""
    shape = max((series.keyframe.shape for series in file.series), key=math.prod)
    alike = [number for number, series in enumerate(file.series) if series.keyframe.shape == shape]
    positions = file.is_ome and len(_planes(file.series[alike[0]])) > 1
    return [[number] for number in alike] if positions else [alike]


def _planes(series: Any) -> Array:
    """Return the numbers of the pages as (frames, channels, depths)."""
    pages = np.arange(series.size // series.keyframe.size)
    # The leading axes count the pages, and the others lie within one.
    outer = np.cumprod([1, *series.shape]).tolist().index(len(pages))
    axes, pages = list(series.axes[:outer]), pages.reshape(series.shape[:outer])
    if axes == ["C"] and len(pages) > _MAX_CHANNELS:
        axes = ["T"]
    time = "T" if "T" in axes else next((axis for axis in axes if axis != "C"), "T")
    for place, axis in enumerate((time, "C")):
        if axis not in axes[place:]:
            pages, axes = pages[..., None], [*axes, axis]
        pages = np.moveaxis(pages, source := axes.index(axis, place), place)
        axes.insert(place, axes.pop(source))
    pages = pages.reshape(*pages.shape[:2], -1)
    if series.dataoffset is not None:
        return pages
    # An OME data set may go on in other files, which are clips of their own.
    here = np.array([page is not None and page.parent is series.parent for page in series.pages])
    return pages[here[pages].all((1, 2))]


def _clip(path: Path, file: Any, run: list[int], fps: float | None) -> Clip:
    first = file.series[run[0]]
    _, channels, depths = _planes(first).shape
    rate = _rate(file, run[0], fps)
    frames = partial(_frames, path, run, rate or 1)
    notices = ["Of stacks with depth, or a further axis, the maximum is read."] * (depths > 1)
    notices += ["Of a stack's channels, the first three are read."] * (channels > _COLOURS)
    deep = first.dtype not in (np.uint8, np.bool_)
    return Clip(
        height=first.keyframe.imagelength,
        width=first.keyframe.imagewidth,
        rate=rate,
        length=sum(len(_planes(file.series[number])) for number in run),
        frames=partial(_in_8_bits, frames, first.dtype),
        deep_frames=frames if deep else None,
        white=WHITE_16 if first.dtype == np.uint16 else None,
        notices=tuple(notices),
    )


def _rate(file: Any, series: int, fps: float | None) -> float | None:
    stated = file.imagej_metadata or {}
    interval, unit = stated.get("finterval"), stated.get("tunit", "s")
    if file.is_ome:
        pixels = ElementTree.fromstring(file.ome_metadata).findall(".//{*}Pixels")[series]
        interval, unit = pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit", "s")
        timed = {plane.get("TheT"): plane for plane in pixels.iterfind("{*}Plane[@DeltaT]")}
        if not float(interval or 0) and len(timed) > 1:
            times = sorted(float(plane.attrib["DeltaT"]) for plane in timed.values())
            interval = np.median(np.diff(times))
            unit = next(iter(timed.values())).get("DeltaTUnit", "s")
    if (seconds := float(interval or 0) * _SECONDS_IN.get("".join(words(unit)), 0)) > 0:
        return float(f"{1 / seconds:.6g}")
    # ImageJ's own `fps` may be only the speed of playback, so --fps overrules it.
    return None if fps else float(stated.get("fps", 0)) or None


def _frames(
    path: Path, run: list[int], rate: float, height: int, width: int
) -> Iterator[tuple[float, Array]]:
    with _opened(path) as file:
        frames = ((file.series[n], pages) for n in run for pages in _planes(file.series[n]))
        for number, (series, pages) in enumerate(frames):
            projected = (np.max([_page(series, int(n)) for n in own], 0) for own in pages)
            planes = [plane for samples in projected for plane in samples][:_COLOURS]
            planes += [np.full_like(planes[0], np.nan)] * (len(planes) == 2)
            small = (
                Image.fromarray(one).resize((width, height), Image.Resampling.BOX) for one in planes
            )
            yield number / rate, np.stack(list(map(np.asarray, small)), -1)


def _page(series: Any, number: int) -> Array:
    """Return (samples, H, W). Past 4 GB, ImageJ describes only the first of its pages."""
    page, file = series.keyframe, series.parent
    if series.dataoffset is None:
        values = series.pages[number].asarray()
    else:
        start = series.dataoffset + number * page.nbytes
        values = file.filehandle.read_array(file.byteorder + page.dtype.char, page.size, start)
    values = np.moveaxis(values.reshape(page.shaped), -1, 0)
    values = values.reshape(-1, page.imagelength, page.imagewidth)
    # ImageJ stores measured values, and its look-up table only colours them on screen.
    kind = None if file.is_imagej else page.photometric
    if kind == tifffile.PHOTOMETRIC.PALETTE and values.dtype == np.uint8:
        values = page.colormap[:, values[0]] >> (8 if page.colormap.max() > 255 else 0)
    elif kind == tifffile.PHOTOMETRIC.MINISWHITE and values.dtype.kind in "bu":
        values = ~values
    alpha = any(sample != tifffile.EXTRASAMPLE.UNSPECIFIED for sample in page.extrasamples)
    return values[: -1 if alpha else None].astype(np.float32)


def _in_8_bits(frames: Frames, kind: Any, height: int, width: int) -> Iterator[tuple[float, Array]]:
    white = 1 if kind.kind in "bf" else np.iinfo(kind).max
    for seconds, pixels in frames(height, width):
        yield seconds, (np.nan_to_num(pixels / white).clip(0, 1) * 255).round().astype(np.uint8)
