"""Chosen frames of a long video, without decoding what lies between them."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, dropwhile
from pathlib import Path
from typing import Self

import av
import numpy as np
from attrs import frozen
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream
from PIL import Image

from seqdis.core import InputError
from seqdis.core.data.sequences import Array
from seqdis.data.readers.video.clip import UnreadableClipError
from seqdis.data.readers.video.files import USUAL_RATE, measured_rate, time_stamp
from seqdis.data.readers.video.opening import Orientation, opened_video

_EARLY_FRAMES = (0, 16, 300)


@frozen(kw_only=True, eq=False)
class IndexedVideo:
    """A video whose frames are numbered as a tracker numbers them: in the order in which they show.

    Attributes:
        size: Width and height, the right way up.
        seconds: (T,) each frame's time from the first.
        stamps: (T,) the same in the file's own ticks, if it has stamps to seek by.
        delay: By how many frames the stamp of a decoded frame is late.
    """

    path: Path
    size: tuple[int, int]
    seconds: Array
    stamps: Array
    delay: int
    orientation: Orientation

    @classmethod
    def of(cls, path: Path) -> Self:
        """Read the time stamps because a frame's number gives its time only at a steady rate."""
        with _opened(path) as (file, stream):
            if (first := next(file.decode(stream), None)) is None:
                raise UnreadableClipError("has no frames")
            orientation = Orientation.of(first)
            # The stamps of an MPEG program stream shift after a seek.
            opening = None if file.format.name == "mpeg" else time_stamp(file, first)
            height, width = orientation.size(first.height, first.width)
        with _opened(path) as (file, stream):
            shown = (one for one in file.demux(stream) if one.size and not one.is_discard)
            found = [time_stamp(file, packet) for packet in shown]
            tick, rate = float(stream.time_base or 0), float(stream.average_rate or USUAL_RATE)
        stamps = np.sort(np.array([] if None in (opening, *found) else found))
        return cls(
            path=path,
            size=(width, height),
            seconds=(stamps - stamps[0]) * tick if len(stamps) else np.arange(len(found)) / rate,
            stamps=stamps,
            delay=int(np.searchsorted(stamps, opening or 0)),
            orientation=orientation,
        )

    @property
    def rate(self) -> float:
        return measured_rate(self.seconds, 0, ())

    def numbers_at(self, seconds: Array) -> Array:
        """Return the nearest frames. Past the end, that is the number after the last."""
        return np.searchsorted(self.seconds, seconds - 0.5 / self.rate)

    def pictures(self, numbers: Array, scale: float = 1) -> Iterator[Image.Image]:
        """Yield the frames of these numbers, which may repeat but not fall, resized by `scale`."""
        width, height = (max(1, round(scale * side)) for side in self.size)
        rows, columns = self.orientation.size(height, width)
        wanted, scaler = 0, VideoReformatter()
        for number, frame in self._frames_from(int(numbers[0])):
            while numbers[wanted] <= number:
                small = scaler.reformat(frame, columns, rows, "rgb24", interpolation="AREA")
                yield Image.fromarray(self.orientation.upright(small.to_ndarray()))
                if (wanted := wanted + 1) == len(numbers):
                    return
        raise InputError(f"{self.path} ends before frame {numbers[wanted]:,} of its recording.")

    def _frames_from(self, number: int) -> Iterator[tuple[int, av.VideoFrame]]:
        """Number the frames from a keyframe that is not after this frame."""
        # Seeking overshoots in some containers, so each try aims further back.
        for early in _EARLY_FRAMES if number < len(self.stamps) else ():
            if early >= number:
                break
            with _opened(self.path) as (file, stream):
                # The first frame names the encoder, which FFmpeg must know for older H.264.
                next(file.decode(stream))
                file.seek(int(self.stamps[number - early]), stream=stream)
                frames = dropwhile(lambda frame: not frame.key_frame, file.decode(stream))
                if (key := next(frames, None)) and (stamp := time_stamp(file, key)) in self.stamps:
                    first = int(np.searchsorted(self.stamps, stamp or 0)) - self.delay
                    if first <= number and not key.is_corrupt:
                        yield from enumerate(chain([key], frames), first)
                        return
        with _opened(self.path) as (file, stream):
            yield from enumerate(file.decode(stream))


@contextmanager
def _opened(path: Path) -> Iterator[tuple[InputContainer, VideoStream]]:
    try:
        with opened_video(path) as (file, stream):
            stream.thread_type = "AUTO"
            yield file, stream
    except UnreadableClipError as cause:
        raise InputError(f"{path} {cause}.") from cause
