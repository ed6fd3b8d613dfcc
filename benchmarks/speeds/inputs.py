"""Synthetic recordings of any length: a table of sensors, a DeepLabCut table, codes and a video."""

from pathlib import Path

import av
import numpy as np
import polars as pl
from PIL import Image, ImageDraw

from seqdis.core.data.sequences import Array

RATE = 50
_SHARES, _BOUT, _CHANNELS = (0.4, 0.3, 0.2, 0.09, 0.01), 125, 6
_PIECE, _LAP_FRAMES = 500_000, 50
_BODY = {"nose": 1, "left_ear": 0.6 - 0.3j, "right_ear": 0.6 + 0.3j, "hip": -0.4, "tail_base": -1}


def write_series(path: Path, rows: int, seed: int = 0) -> None:
    """Each of five states has a level and a rhythm of its own in every channel."""
    random, common = np.random.default_rng(seed), np.random.default_rng(0)
    states, shape = _states(rows, random), (len(_SHARES), _CHANNELS)
    levels, periods = common.normal(size=shape), common.uniform(10, 100, shape)
    with path.open("wb") as file:
        for first in range(0, rows, _PIECE):
            steps = np.arange(first, min(first + _PIECE, rows))
            state = states[steps // _BOUT]
            values = levels[state] + np.sin(2 * np.pi * steps[:, None] / periods[state])
            values += 0.3 * random.normal(size=values.shape)
            channels = {f"x_{index}": column.round(4) for index, column in enumerate(values.T)}
            table = pl.DataFrame({"time_s": steps / RATE, **channels})
            table.write_csv(file, include_header=not first)


def write_poses(path: Path, rows: int, seed: int = 0) -> None:
    """An animal runs and wags its tail at the pace of its state. 5% of the points are unsure."""
    random = np.random.default_rng(seed)
    pace = _states(rows, random).repeat(_BOUT)[:rows] / 2
    heading = np.exp(1j * random.normal(0, 0.05, rows).cumsum())
    centre, wag = (pace * heading).cumsum(), 0.3j * np.sin(0.3 * pace.cumsum())
    columns: list[Array] = [np.arange(rows)]
    for place in _BODY.values():
        point = centre + 30 * heading * (place + wag * (np.real(place) < 0))
        point += random.normal(0, 0.5, 2 * rows).view(complex)
        columns += [point.real, point.imag, random.random(rows) ** (1 / 6)]
    with path.open("wb") as file:
        parts, count = "".join(f",{part}" * 3 for part in _BODY), len(_BODY)
        header = (
            f"scorer{',net' * 3 * count}\nbodyparts{parts}\ncoords{',x,y,likelihood' * count}\n"
        )
        file.write(header.encode())
        pl.DataFrame(columns).write_csv(file, include_header=False)


def write_codes(path: Path, rows: int) -> None:
    """Fourteen latents, of which four each tell a factor of five classes."""
    random = np.random.default_rng(0)
    labels, mean = random.integers(5, size=(rows, 4)), 0.1 * random.normal(size=(rows, 14))
    mean[:, :4] += labels / 2 - 1
    np.savez(path, mean=mean, log_std=np.full_like(mean, -2), labels=labels)


def write_video(path: Path, frames: int, seed: int = 0, *, height: int) -> None:
    """An animal does laps at two speeds. One lap is encoded, and its packets are repeated."""
    _write_lap(lap := path.with_suffix(".lap"), height, np.random.default_rng(seed))
    with av.open(str(lap)) as source, av.open(str(path), "w") as target:
        stream = source.streams.video[0]
        copy = target.add_stream_from_template(stream)
        for repeat in range(frames // _LAP_FRAMES):
            source.seek(0)
            for packet in source.demux(stream):
                if packet.dts is not None and packet.pts is not None and stream.duration:
                    packet.pts += repeat * stream.duration
                    packet.dts += repeat * stream.duration
                    packet.stream = copy
                    target.mux(packet)
    lap.unlink()


def _states(rows: int, random: np.random.Generator) -> Array:
    return random.choice(len(_SHARES), -(-rows // _BOUT), p=_SHARES)


def _write_lap(path: Path, height: int, random: np.random.Generator) -> None:
    width, speed = height * 16 // 9, np.repeat([1.0, 0.2], _LAP_FRAMES // 2)
    turns = np.exp(2j * np.pi * (speed.cumsum() / speed.sum() + random.random()))
    outline = 0.35 + 0.1j * np.array(list(_BODY.values()))[[0, 1, 4, 2]]
    floor = Image.fromarray(random.integers(120, 200, (18, 32), np.uint8)).resize((width, height))
    with av.open(str(path), "w", "mp4") as file:
        stream = file.add_stream("h264", RATE // 2, {"preset": "veryfast"})
        assert isinstance(stream, av.VideoStream)
        stream.width, stream.height = width, height
        for turn in turns:
            picture, points = floor.copy(), complex(width, height) / 2 + height * turn * outline
            ImageDraw.Draw(picture).polygon([(one.real, one.imag) for one in points], 30)
            pixels = np.asarray(picture) + random.integers(0, 8, (height, width), np.uint8)
            file.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "gray")))
        file.mux(stream.encode())
