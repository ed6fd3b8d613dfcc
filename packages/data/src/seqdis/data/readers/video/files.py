"""Video files, through PyAV."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from seqdis.core import Sequences
from seqdis.core.config.recordings import VideoConfig
from seqdis.core.data.sequences import Array
from seqdis.data.readers.components import VIDEO_SUFFIXES
from seqdis.data.readers.folders import files_to_read
from seqdis.data.readers.video.clip import WHITE_16, Clip, UnreadableClipError
from seqdis.data.readers.video.collection import read_clips
from seqdis.data.readers.video.opening import opened_video
from seqdis.data.readers.video.orientation import Orientation

_USUAL_RATE = 25
# Headers are a frame or two off in files that are whole.
_SPARE_FRAMES = 2


def read_videos(path: Path, config: VideoConfig) -> Sequences:
    files, notices = files_to_read(path, VIDEO_SUFFIXES, config)
    sources = {name: [file] for name, file in files.items()}
    return read_clips(path, sources, _open_clip, config).noting(*notices)


def _open_clip(files: list[Path]) -> Clip:
    with opened_video(files[0]) as (file, stream):
        first = next(file.decode(stream), None)
        if first is None:
            raise UnreadableClipError("has no frames")
        size = first.height, round(first.width * (stream.sample_aspect_ratio or 1))
        orientation = Orientation.of(first)
        height, width = orientation.size(*size)
        deep = any(component.bits > 8 for component in first.format.components)
        rate = float(stream.average_rate or stream.guessed_rate or _USUAL_RATE)
        length = stream.frames or _periods(file, rate)
    frames = partial(_frames, files[0], rate, orientation)
    return Clip(
        height=height,
        width=width,
        rate=rate,
        length=length,
        frames=partial(frames, "rgb24"),
        deep_frames=partial(frames, "rgb48le") if deep else None,
        white=WHITE_16,
    )


def _periods(file: InputContainer, rate: float) -> int:
    """The duration of MKV and WebM is the time of their end, however late they start."""
    duration = (file.duration or 0) - max(file.start_time or 0, 0)
    return max(round(duration / av.time_base * rate), 0)


def _frames(
    path: Path, rate: float, orientation: Orientation, layout: str, height: int, width: int
) -> Iterator[tuple[float, Array]]:
    rows, columns = orientation.size(height, width)
    with opened_video(path) as (file, stream):
        stream.thread_type = "AUTO"
        scaler = av.video.reformatter.VideoReformatter()
        packets, first, seconds = 0, None, -1 / rate
        for packet in file.demux(stream):
            if packet.is_corrupt:
                raise UnreadableClipError(f"is cut off or damaged after {packets} frames")
            packets += bool(packet.size)
            for frame in packet.decode():
                # AVI keeps no times of display, so those of reordered frames are out of order.
                stamp = frame.dts if file.format.name == "avi" else frame.pts
                unit = stream.time_base
                now = seconds if stamp is None or unit is None else float(stamp * unit)
                seconds = now if now > seconds else seconds + 1 / rate
                first = seconds if first is None else first
                small = scaler.reformat(frame, columns, rows, layout, interpolation="AREA")
                yield seconds, orientation.upright(small.to_ndarray())
        _check_whole(file, stream, packets, (seconds - (first or 0)) * rate + 1, rate)


def _check_whole(
    file: InputContainer, stream: VideoStream, packets: int, periods: float, rate: float
) -> None:
    """A cut-off file often decodes without an error, but ends before its header says."""
    promised = stream.frames
    if not promised and len(file.streams) == 1:
        promised = _periods(file, rate)
    if max(packets, periods) < promised - _SPARE_FRAMES:
        raise UnreadableClipError(f"is cut off after {packets} of {promised} frames")
