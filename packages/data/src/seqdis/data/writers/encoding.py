"""Pictures that are made one at a time, and go into an MP4 or a GIF as they come."""

import functools
from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path

import matplotlib
import numpy as np
from attrs import frozen
from PIL import Image, ImageFont

from seqdis.core.data.sequences import Array
from seqdis.core.pass_progress import tell_progress

# A GIF counts in hundredths of a second, and browsers slow down frames of only one.
_FASTEST = 50
_SLOWEST, _USUAL_RATE = 5, 25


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
