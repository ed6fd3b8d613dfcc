"""The timeline. Every step goes into the page, and `timeline.js` draws those in view."""

import json
import math
import re
from typing import Any

import numpy as np
from attrs import evolve
from matplotlib import colormaps
from matplotlib.colors import to_hex

from seqdis.cli.figures.style import colour_of, label_hints
from seqdis.cli.report.contrasts import contrasts
from seqdis.cli.report.markup import counted, widget
from seqdis.cli.report.media import (
    MAX_CHANNELS,
    Media,
    film,
    pace_of,
    packed,
    packed_lines,
    poses,
    quantised,
)
from seqdis.cli.report.paths import paths
from seqdis.cli.report.policies import by_share
from seqdis.cli.report.recordings import recordings
from seqdis.cli.times import per_second, time_name, unit_of
from seqdis.core import DataDescription, Sequences
from seqdis.core.data.sequences import Array
from seqdis.core.inference.discovered import bout_in_words
from seqdis.core.inference.segments import Segments
from seqdis.core.section import Section, Subject
from seqdis.core.shell import quoted
from seqdis.seqvae.metrics.label_table import labels_by_step

# The signal gets what the rest leaves of this.
_MAX_BYTES = 8_500_000
_MAX_FILM_BYTES = 3_500_000
_MAX_POSE_BYTES = 4_000_000
_MAX_POSE_VALUES = 12_000_000
_MAX_FINE_PROBABILITIES = 2**18
_ROWS_PER_CHUNK = 2**16
# Its yellow is else lost on white.
_LABEL_SHADE = 0.9
_MAX_LISTED = 1000
# Of the least step. Tables of intervals are matched to a thousandth.
_TIME_ERROR = 1e-4
# The script's numbers are exact up to 2**53.
_MAX_TICKS = 2**51
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d[\d:.]*(Z|[+-][\d:]+)?)?")
# Each level takes another pass over the data.
_MAX_LEVEL_STEPS = {"video": 2**10, "series": 2**17}


def timeline(subject: Subject) -> Section | None:
    if (found := subject.shared(recordings)) is None:
        return None
    run, sequences, segments = subject.run, found.sequences, found.segments
    count, labels = segments.policies, labels_by_step(sequences)
    media = _media(sequences, run.description)
    content: dict[str, Any] = {
        "of": found.name,
        "ids": list(map(str, sequences.ids)),
        "lengths": packed(sequences.lengths),
        "breaks": packed(np.flatnonzero(segments.begins)),
        "times": _times(sequences, run.description.rate),
        "rate": sequences.rate or run.description.rate,
        "pace": pace_of(run.description),
        "order": by_share(subject),
        "names": run.policy_names or ("",) * count,
        "hints": label_hints(count, subject.findings),
        "colours": list(map(colour_of, range(count))),
        "path": packed(_path(segments)),
        "labels": labels and _labels(*labels),
        "levels": level_strips(subject, sequences),
        "media": media,
    }
    content["signal"], shown = _signal(subject, sequences, _MAX_BYTES - len(json.dumps(content)))
    text = f"The policy of every step of {found.name}, under the recording's own times. {shown}"
    if media and media["every"] > 1:
        text += f" To keep the page small, it holds one pose in {media['every']}."
    listed = content["ids"][:_MAX_LISTED]
    plot = widget("timeline", content=content, ids=listed)
    return Section(title="Timeline", parts=[text, plot, *level_advice(subject, sequences)])


def _labels(names: list[str], values: Array) -> dict[str, Any]:
    """Labels have their own twelve colours, so that none is taken for a policy."""
    paired = _LABEL_SHADE * colormaps["Paired"](range(12))[:, :3]
    colours = [*map(to_hex, paired), *map(colour_of, range(len(paired), len(names)))]
    return {"names": names, "colours": colours, "values": packed(values)}


def _path(segments: Segments) -> Array:
    """Return (S, 4): the policy and its probability in percent, then the same of its rival."""
    policy = segments.policy
    path = np.empty((len(policy), 4))
    for first in range(0, len(policy), _ROWS_PER_CHUNK):
        rows = slice(first, first + _ROWS_PER_CHUNK)
        chances, own = segments.probability[rows].copy(), policy[rows]
        steps = np.arange(len(own))
        sure = chances[steps, own]
        chances[steps, own] = 0
        path[rows] = np.c_[own, 100 * sure, chances.argmax(1), 100 * chances.max(1)]
    step = 1 if len(policy) <= _MAX_FINE_PROBABILITIES else 5
    path[:, 1::2] = (path[:, 1::2] / step).round() * step
    path[path[:, 3] == 0, 2] = path[~segments.in_bout] = np.nan
    return path


def _times(sequences: Sequences, rate: float | None) -> dict[str, Any]:
    """Numbers go as whole ticks of as few decimals as keep them, and other times as text."""
    times = sequences.step_times
    about: dict[str, Any] = {"name": time_name(sequences), "unit": unit_of(sequences)}
    if times.dtype.kind in "iuf" and np.isfinite(times).all():
        numbers = times.astype(float)
        steps = np.abs(np.diff(numbers))
        error = _TIME_ERROR * steps[steps > 0].min(initial=1)
        for decimals in range(16):
            if np.abs(numbers).max() * 10**decimals > _MAX_TICKS:
                break
            rounded = numbers.round(decimals)
            if (np.abs(rounded.astype(times.dtype) - times) <= error).all():
                about |= {"decimals": decimals, "ticks": packed(rounded * 10**decimals)}
                return about | {"perSecond": per_second(sequences, rate)}
    texts = times.astype(str)
    in_order = ((texts[1:] >= texts[:-1]) | (sequences.positions[1:] == 0)).all()
    dates = in_order and all(map(_ISO_DATE.fullmatch, texts[sequences.starts]))
    return about | {"texts": packed_lines(texts.tolist()), "dates": bool(dates)}


def _media(sequences: Sequences, description: DataDescription) -> Media | None:
    """Return the frames, or the poses of one step in `every`."""
    if sequences.kind == "video":
        return film(sequences.values, _MAX_FILM_BYTES) | {"every": 1}
    if (body := description.body) is None:
        return None

    def media_of(rows: Array) -> Media:
        kept = sequences.take(rows, np.array([len(rows)]), np.zeros(1, int))
        return poses(body.to_points(kept), description, aligned=False)

    rows = np.arange(len(sequences.values))
    every = math.ceil(sequences.values.size / _MAX_POSE_VALUES)
    while (size := len((media := media_of(rows[::every]))["values"]["bytes"])) > _MAX_POSE_BYTES:
        every = math.ceil(1.1 * every * size / _MAX_POSE_BYTES)
    return media | {"every": every}


def _signal(subject: Subject, sequences: Sequences, room: int) -> tuple[Media, str]:
    """Return as many channels as fit, as finely as they fit, and say which they are."""
    if sequences.kind == "video":
        content = quantised(_change(sequences)[:, None], 4095) | {"names": ["change"]}
        return content, "The curve is how much the picture changes, in percent of white."
    names, steps = sequences.channel_names, len(sequences.values)
    # Base64 adds a third, and a difference takes a bit more than a level.
    bits = 6 * room // steps
    most = int(np.clip(bits // 9, 1, MAX_CHANNELS))
    if body := subject.run.description.body:
        height = 2 * len(body.parts) + body.parts.index(body.front)
        shown = [*range(len(names) - 3, len(names)), *[height] * body.has_height][:most]
        side = "left" if body.left > 0 else "right"
        said = (
            "The curves are the body's motion, in body lengths and radians a step. Sideways and "
            f"turning are positive to the animal's {side}."
        )
    else:
        shown = sorted(subject.shared(contrasts).discriminative_channels()[:most])
        some = f"The curves are the {most} of {len(names)} channels that best tell policies apart."
        said = some if most < len(names) else ""
    levels = 2 ** int(np.clip(bits // len(shown) - 1, 7, 14)) - 1
    return quantised(sequences.values[:, shown], levels) | {
        "names": [names[c] for c in shown]
    }, said


def _change(video: Sequences) -> Array:
    """Return (S,) the mean difference from the frame before. A sequence's first has none."""
    every = -(-max(video.values.shape[1:3]) // 32)
    small = video.values[:, ::every, ::every].reshape(len(video.values), -1).astype(np.float32)
    change = np.r_[np.nan, np.abs(np.diff(small, axis=0)).mean(1)]
    change[video.begins] = np.nan
    return change * (100 / 255 if video.values.dtype == np.uint8 else 100)


def level_strips(subject: Subject, sequences: Sequences) -> list[dict[str, Any]]:
    """Return each other level's policy at the first steps, and NaN where there is none."""
    strips, steps = [], min(len(sequences.values), _MAX_LEVEL_STEPS[sequences.kind])
    lengths = np.diff(sequences.lengths.cumsum().clip(max=steps), prepend=0)
    for index, level in enumerate(subject.run.levels[1:], 1):
        first = sequences.clips(sequences.starts[lengths > 0], lengths[lengths > 0])
        found = subject.run.segment(evolve(first, covers=None), level=index)
        strips.append(
            {
                "name": f"level {index}: {counted(level.policies, 'policy', 'policies')}",
                "colours": list(map(colour_of, range(level.policies))),
                "values": packed(np.where(found.in_bout, found.policy, np.nan)),
            }
        )
    return strips


def level_advice(subject: Subject, sequences: Sequences) -> list[object]:
    """Return the parts of a section that describe the other levels, and how to take one."""
    run, places, commands = subject.run, subject.shared(paths), {}
    folder, rate = places.relative(run.path.resolve()), run.description.rate
    for index, level in enumerate(run.levels[1:], 1):
        bouts = bout_in_words(level.bout_steps, rate)
        about = f"level {index}: {counted(level.policies, 'policy', 'policies')}, bouts of {bouts}"
        commands[about] = quoted("seqdis", "refine", folder, "--level", index, "--out", "NEW")
    most = _MAX_LEVEL_STEPS[sequences.kind]
    text = (
        "The thin strips are other segmentations of the same data, each with its own numbers and "
        f"colours.{f' They cover the first {most:,} steps.' * (len(sequences.values) > most)}"
    )
    if run.taught:
        return [f"{text} Only the run that was not taught can take one."] if commands else []
    text += f" To name or teach one, make it a run's own. {places.advice()}"
    return [text, widget("commands", commands=commands)] if commands else []
