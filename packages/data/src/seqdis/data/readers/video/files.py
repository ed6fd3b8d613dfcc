"""Video files, through PyAV."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, cast

import av
import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream

from seqdis.core import Sequences
from seqdis.core.config.recordings import VideoConfig
from seqdis.core.data.layout import GAP
from seqdis.core.data.sequences import Array
from seqdis.data.readers.components import VIDEO_SUFFIXES
from seqdis.data.readers.folders import files_to_read
from seqdis.data.readers.video.clip import WHITE_16, Clip, UnreadableClipError
from seqdis.data.readers.video.collection import read_clips
from seqdis.data.readers.video.opening import Orientation, opened_video

_MEASURED_FRAMES = 3000
# Headers are a frame or two off in files that are whole.
_SPARE_FRAMES = 2
# For a video that tells none.
USUAL_RATE = 25
# A step within this share of the usual one is one frame.
_JITTER = 0.5
# Where fewer of the steps are that regular, the rate is the mean one.
_REGULAR_SHARE = 0.7
# Evened times stay within this many frames of the true ones.
_MAX_DRIFT = 3


def read_videos(path: Path, config: VideoConfig) -> Sequences:
    files, notices = files_to_read(path, VIDEO_SUFFIXES, config)
    sources = {name: [file] for name, file in files.items()}
    return read_clips(path, sources, _open_clip, config).noting(*notices)


def _open_clip(files: list[Path]) -> list[Clip]:
    with opened_video(files[0]) as (file, stream):
        first = next(file.decode(stream), None)
        if first is None:
            raise UnreadableClipError("has no frames")
        size = first.height, round(first.width * (stream.sample_aspect_ratio or 1))
        orientation = Orientation.of(first)
        height, width = orientation.size(*size)
        deep = any(component.bits > 8 for component in first.format.components)
    with opened_video(files[0]) as (file, stream):
        rate = _rate(file, stream)
        periods = round(_stated_seconds(file, stream) * rate)
        length = min(periods, stream.frames or periods)
    frames = partial(_frames, files[0], rate, orientation)
    clip = Clip(
        height=height,
        width=width,
        rate=rate,
        length=length,
        frames=partial(frames, "rgb24"),
        deep_frames=partial(frames, "rgb48le") if deep else None,
        white=WHITE_16,
    )
    return [clip]


def _rate(file: InputContainer, stream: VideoStream) -> float:
    packets = (packet for packet in file.demux(stream) if packet.size)
    stamps = [time_stamp(file, packet) for packet in islice(packets, _MEASURED_FRAMES)]
    tick = float(stream.time_base or 0)
    # Some containers stamp only a few of their frames.
    times = tick * np.array([] if None in stamps else stamps)
    stated = [float(rate) for rate in (stream.average_rate, stream.guessed_rate) if rate]
    return measured_rate(times, tick, stated)


def time_stamp(file: InputContainer, item: "av.Packet[Any] | av.VideoFrame") -> int | None:
    """AVI keeps no times of display, so those of reordered frames are out of order."""
    return item.dts if file.format.name == "avi" else item.pts


def _stated_seconds(file: InputContainer, stream: VideoStream) -> float:
    """Return the length that the header states: of the video, or else of the longest stream."""
    # AVI counts ticks as frames, and FFmpeg shortens the duration of one that is cut off.
    if ticks := stream.frames if file.format.name == "avi" else stream.duration:
        return float(ticks * (stream.time_base or 0))
    # The duration of MKV and WebM is the time of their end, however late they start.
    return max((file.duration or 0) - max(file.start_time or 0, 0), 0) / av.time_base


def _frames(
    path: Path, rate: float, orientation: Orientation, layout: str, height: int, width: int
) -> Iterator[tuple[float, Array]]:
    rows, columns = orientation.size(height, width)
    scaler = av.video.reformatter.VideoReformatter()

    def stamped() -> Iterator[tuple[float | None, Array]]:
        with opened_video(path) as (file, stream):
            stream.thread_type = "AUTO"
            for packet in _whole_packets(file, stream, rate):
                for frame in packet.decode():
                    stamp, tick = time_stamp(file, frame), stream.time_base
                    small = scaler.reformat(frame, columns, rows, layout, interpolation="AREA")
                    seconds = None if stamp is None or tick is None else float(stamp * tick)
                    yield seconds, orientation.upright(small.to_ndarray())

    return dejittered(stamped(), rate)


def _whole_packets(
    file: InputContainer, stream: VideoStream, rate: float
) -> Iterator["av.Packet[VideoStream]"]:
    """A cut-off file often decodes without an error, but ends before its header says."""
    count, start, end = 0, np.inf, -np.inf
    # Without a duration of its own, the video may end before the sound does.
    for packet in file.demux(stream) if stream.duration or stream.frames else file.demux():
        if (stamp := time_stamp(file, packet)) is not None and packet.time_base:
            start = min(start, float(stamp * packet.time_base))
            end = max(end, float((stamp + (packet.duration or 0)) * packet.time_base))
        if packet.stream.index == stream.index:
            if packet.is_corrupt:
                raise UnreadableClipError(f"is cut off or damaged after {count} frames")
            count += bool(packet.size)
            yield cast("av.Packet[VideoStream]", packet)
    stated, found = _stated_seconds(file, stream), max(end - start, count / rate)
    all_there = stream.frames and count >= stream.frames - _SPARE_FRAMES
    if not all_there and found < stated - (1 + _SPARE_FRAMES) / rate:
        raise UnreadableClipError(f"is cut off after {found:.4g} of {stated:.4g} seconds")


def measured_rate(times: Array, tick: float, stated: Iterable[float]) -> float:
    """Return the rate between pauses, or the `stated` one that agrees with it.

    Headers state the mean over pauses too, or only the resolution `tick` of the times.
    """
    if not (steps := np.diff(np.unique(times))).size:
        return next(iter(stated), USUAL_RATE)
    steps = steps[steps <= GAP * np.quantile(steps, 0.9, method="lower")]
    regular = steps[np.abs(steps / np.median(steps) - 1) < _JITTER]
    steps = regular if len(regular) >= _REGULAR_SHARE * len(steps) else steps
    rate, error = 1 / steps.mean(), 0.002 + min(tick / steps.sum(), 0.05)
    return next((one for one in stated if abs(one / rate - 1) <= error), float(f"{rate:.5g}"))


def dejittered(
    frames: Iterable[tuple[float | None, Array]], rate: float
) -> Iterator[tuple[float, Array]]:
    """Put frames that are about one period apart exactly so, lest resampling drop some of them."""
    period = 1 / rate
    true = even = None
    for stamp, pixels in frames:
        if true is None or even is None:
            true = even = stamp or 0.0
        else:
            step = stamp - true if stamp is not None and stamp > true else period
            true += step
            even += period if abs(step * rate - 1) < _JITTER else step
            even = min(max(even, true - _MAX_DRIFT * period), true + _MAX_DRIFT * period)
        yield even, pixels
