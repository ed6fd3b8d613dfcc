"""CPU time and peak memory of `seqdis film` on HD video of two lengths.

The video is one 10 s clip of an animal on a textured floor, with sensor noise, repeated without
being encoded again. Its poses are a DeepLabCut-like table.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

import av
import numpy as np
import polars as pl
from measured import print_header, print_row
from PIL import Image, ImageDraw

from seqdis.core.data.sequences import Array

RATE, CLIP_FRAMES, WIDTH, HEIGHT = 30, 300, 1920, 1080
BODY = {"nose": 90, "left_ear": 55 - 25j, "right_ear": 55 + 25j, "back": 0, "tail_base": -90}


def poses() -> Array:
    """Return (frames, parts) points, as complex numbers: one lap, at two speeds in turn."""
    speed = np.resize(np.repeat([1.0, 0.1], 50), CLIP_FRAMES)
    turn = np.exp(2j * np.pi * speed.cumsum() / speed.sum())[:, None]
    return complex(WIDTH, HEIGHT) / 2 + turn * (380 + 1j * np.array(list(BODY.values())))


def write_clip(path: Path) -> None:
    random = np.random.default_rng(0)
    texture = Image.fromarray(random.integers(120, 200, (68, 120), np.uint8))
    floor, noise = texture.resize((WIDTH, HEIGHT)), random.integers(0, 8, (7, HEIGHT, WIDTH))
    with av.open(str(path), "w") as file:
        stream = file.add_stream("h264", RATE, {"preset": "veryfast", "b": "8M", "g": "60"})
        assert isinstance(stream, av.VideoStream)
        stream.width, stream.height = WIDTH, HEIGHT
        for number, points in enumerate(poses()):
            picture = floor.copy()
            outline = [(point.real, point.imag) for point in points[[0, 1, 4, 2]]]
            ImageDraw.Draw(picture).polygon(outline, 30)
            pixels = np.asarray(picture) + noise[number % len(noise)].astype(np.uint8)
            file.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "gray")))
        file.mux(stream.encode())


def write_recording(clip: Path, stem: Path, repeats: int) -> None:
    with av.open(str(clip)) as source, av.open(f"{stem}.mp4", "w") as target:
        stream = source.streams.video[0]
        copy = target.add_stream_from_template(stream)
        for repeat in range(repeats):
            source.seek(0)
            for packet in source.demux(stream):
                if packet.dts is not None and packet.pts is not None and stream.duration:
                    packet.pts += repeat * stream.duration
                    packet.dts += repeat * stream.duration
                    packet.stream = copy
                    target.mux(packet)
    points = np.tile(poses(), (repeats, 1))
    points += np.random.default_rng(0).normal(0, 0.5, (*points.shape, 2)) @ [1, 1j]
    table: dict[str, object] = {"frame": np.arange(len(points))}
    for part, own in zip(BODY, points.T, strict=True):
        table |= {f"{part}_x": own.real, f"{part}_y": own.imag, f"{part}_score": 0.99}
    pl.DataFrame(table).write_csv(f"{stem}.csv")


def cost(*arguments: object) -> tuple[float, float]:
    """Run a command, and return its CPU seconds over all threads and its peak memory in GB."""
    command = [sys.executable, "-m", "seqdis.cli", *map(str, arguments), "--overwrite"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"Failed: {' '.join(command)}")
    # Linux counts the peak in KiB, and macOS in bytes.
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    return usage.ru_utime + usage.ru_stime, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, nargs="+", default=[1, 4])
    parser.add_argument("--out", type=Path, default=Path("runs/benchmarks/film"))
    options = parser.parse_args()
    folder, run = options.out, options.out / "run"
    folder.mkdir(parents=True, exist_ok=True)
    if not (clip := folder / "clip.mp4").exists():
        write_clip(clip)
    print_header("Minutes", "Film", "CPU seconds", "Peak GB")
    for minutes in options.minutes:
        stem = folder / f"{minutes}min"
        write_recording(clip, stem, 60 * minutes * RATE // CLIP_FRAMES)
        data = "--data", f"{stem}.csv", "--fps", RATE
        if not run.exists():
            cost("train", *data, "--policies", 2, "--no-generator", "--out", run)
        for name, flags in {"whole": ("--from", f"{stem.name}.csv"), "grids": ()}.items():
            out = "--out", folder / f"{name}.mp4"
            seconds, peak = cost("film", run, *data, "--videos", folder, *flags, *out)
            print_row(minutes, name, f"{seconds:.0f}", f"{peak:.2f}")


if __name__ == "__main__":
    main()
