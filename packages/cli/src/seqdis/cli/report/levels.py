"""The other segmentations that a run offers, for the timeline."""

from typing import Any

import numpy as np
from attrs import evolve

from seqdis.cli.figures.style import colour_of
from seqdis.cli.report.markup import counted, number, widget
from seqdis.cli.report.packing import packed
from seqdis.cli.report.paths import paths
from seqdis.core import Sequences
from seqdis.core.section import Subject
from seqdis.core.shell import quoted

# Each level takes another pass over the data.
_MOST_STEPS = {"video": 2**10, "series": 2**17}


def level_strips(subject: Subject, sequences: Sequences) -> list[dict[str, Any]]:
    """Return each other level's policy at the first steps, and NaN where there is none."""
    strips, steps = [], min(len(sequences.values), _MOST_STEPS[sequences.kind])
    lengths = np.diff(sequences.lengths.cumsum().clip(max=steps), prepend=0)
    owners = np.flatnonzero(lengths)
    for index, level in enumerate(subject.run.levels[1:], 1):
        first = sequences.take(np.arange(steps), lengths[owners], owners)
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
    folder, rate = places.spelled(run.path.resolve()), run.description.rate
    for index, level in enumerate(run.levels[1:], 1):
        bouts = f"{number(level.bout_steps / (rate or 1))} {'s' if rate else 'steps'}"
        about = f"level {index}: {counted(level.policies, 'policy', 'policies')}, bouts of {bouts}"
        commands[about] = quoted("seqdis", "refine", folder, "--level", index, "--out", "NEW")
    most = _MOST_STEPS[sequences.kind]
    text = (
        "The thin strips are other segmentations of the same data, each with its own numbers and "
        f"colours.{f' They cover the first {most:,} steps.' * (len(sequences.values) > most)}"
    )
    if run.taught:
        return [f"{text} Only the run that was not taught can take one."] if commands else []
    text += f" To name or teach one, make it a run's own. {places.advice()}"
    return [text, widget("commands", commands=commands)] if commands else []
