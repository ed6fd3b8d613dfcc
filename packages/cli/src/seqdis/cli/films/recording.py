"""One whole recording, with its policy and a moving strip of its timeline."""

from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageDraw

from seqdis.cli.figures.style import FAINT, GREY, INK, colour_of, short
from seqdis.cli.films.footage import HEADER_HEIGHT, Footage, draw_header
from seqdis.cli.times import time_name, time_text
from seqdis.core.data.on_disk import changes, read_rows
from seqdis.core.data.sequences import Array
from seqdis.core.inference.segments import Segments
from seqdis.data.writers.films import MARGIN, Film, font, playback

_STRIP, _OVERVIEW = 30, 8
_STRIP_SECONDS = 10


def recording_film(
    footage: Footage, segments: Segments, titles: list[str], index: int, width: int
) -> Film:
    sequences = footage.sequences
    start, length = int(sequences.starts[index]), int(sequences.lengths[index])
    known, video = sequences.rate or footage.description.rate, footage.video_at(start)
    stride, rate = playback(known or (video.rate if video else None))
    whole, steps = slice(start, start + length), np.arange(0, length, stride)
    policy = np.where(segments.in_bout[whole], read_rows(segments.policy, whole), -1)
    edges = np.r_[0, changes(policy), length]
    times, unit = read_rows(sequences.step_times, whole), time_name(sequences)
    size = width, round(width * min(footage.proportions(start), 1))
    strip = HEADER_HEIGHT + size[1] + MARGIN
    overview = strip + _STRIP + MARGIN
    page = Image.new("RGB", (width, overview + _OVERVIEW + MARGIN), "white")
    for x, own in enumerate(policy[np.arange(width) * length // width].tolist()):
        ImageDraw.Draw(page).line((x, overview, x, overview + _OVERVIEW), _colour(own))
    name = short(sequences.ids[index], width // 24)

    def frames() -> Iterator[Image.Image]:
        for step, picture in zip(steps, footage.pictures(start + steps, size), strict=True):
            frame, now = page.copy(), int(policy[step])
            frame.paste(picture, (0, HEADER_HEIGHT))
            pen = ImageDraw.Draw(frame)
            draw_header(pen, f"Policy {titles[now]}" if now >= 0 else "Unsure", _colour(now))
            time = time_text(times[step], 2)
            pen.text((width - MARGIN, 21), f"{name}   {unit} {time}", GREY, font(12), "rm")
            places = width / 2 + (edges - step) * width / (_STRIP_SECONDS * rate * stride)
            _draw_bouts(pen, places, policy[edges[:-1]], titles, (width, strip))
            pen.rectangle((width // 2 - 1, strip - 4, width // 2, strip + _STRIP + 3), INK)
            x = width * int(step) // length
            pen.rectangle((x - 1, overview - 2, x + 1, overview + _OVERVIEW + 2), INK)
            yield frame

    return Film(frames=frames, length=len(steps), rate=rate)


def _draw_bouts(
    pen: ImageDraw.ImageDraw, edges: Array, policies: Array, titles: list[str], at: tuple[int, int]
) -> None:
    """Draw the bouts between `edges`, in pixels, each with its name or number if that fits."""
    width, top = at
    for bout in np.flatnonzero((edges[1:] > 0) & (edges[:-1] < width)):
        policy, (left, right) = int(policies[bout]), edges[bout : bout + 2].clip(0, width)
        pen.rectangle((left, top, right, top + _STRIP), _colour(policy))
        texts = (titles[policy], str(policy)) if policy >= 0 else ()
        if fitting := [text for text in texts if font(12).getlength(text) + 4 < right - left]:
            pen.text(((left + right) / 2, top + _STRIP / 2), fitting[0], "white", font(12), "mm")


def _colour(policy: int) -> str:
    return colour_of(policy) if policy >= 0 else FAINT
