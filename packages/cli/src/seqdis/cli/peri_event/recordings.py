"""The traces and the trigger times of each recording, for event-triggered averages."""

from pathlib import PurePosixPath

import numpy as np

from seqdis.cli.peri_event.averages import Recording, Trace
from seqdis.cli.peri_event.clocks import Clock, Events
from seqdis.core import InputError, Segments
from seqdis.core.data.sequences import Array


def recordings_of(
    ids: Array, traces: dict[int, Trace], events: Events, edges: Array
) -> list[Recording]:
    """Keep the events whose window meets the trace, and the recordings that have any."""
    recordings = [
        Recording(
            sequence=index,
            source=_source(str(ids[index]), events.rows[index]),
            trace=trace,
            events=[_covered(times, trace, edges) for times in events.times[index]],
        )
        for index, trace in traces.items()
    ]
    if not (kept := [one for one in recordings if any(map(len, one.events))]):
        raise InputError("No event has data around it: there is no onset, or all steps are unsure.")
    return kept


def policy_traces(segments: Segments, clocks: list[Clock]) -> dict[int, Trace]:
    """Return a channel for each policy, 1 during its bouts. Unsure stretches are unknown."""
    bouts, starts = segments.bouts(), np.r_[0, segments.lengths.cumsum()]
    one_hot, traces = np.eye(segments.policies), {}
    for index, own in enumerate(
        np.split(np.arange(len(bouts)), bouts.first.searchsorted(starts[1:-1]))
    ):
        if len(own):
            steps, first = clocks[index].trace(np.empty(0)).edges, bouts.first[own] - starts[index]
            edges = np.c_[steps[first, 0], steps[first + bouts.duration[own] - 1, 1]]
            traces[index] = Trace(edges, one_hot[bouts.policy[own]])
    return traces


def onsets(segments: Segments, clocks: list[Clock]) -> Events:
    """A bout after a gap or an unsure stretch began at an unknown time, and so has no onset."""
    bouts, policies = segments.bouts(), range(segments.policies)
    follows = bouts.first == np.r_[-1, (bouts.first + bouts.duration)[:-1]]
    seen = follows & ~segments.begins[bouts.first]
    rows, policy = bouts.first[seen], bouts.policy[seen]
    owner = segments.owners(rows)
    seconds = np.concatenate([clock.seconds for clock in clocks])[rows]
    times = [[seconds[(owner == n) & (policy == k)] for k in policies] for n in range(len(clocks))]
    return Events(names=list(map(str, policies)), times=times, rows=[()] * len(clocks))


def _covered(times: Array, trace: Trace, edges: Array) -> Array:
    return times[(times + edges[-1] > trace.span[0]) & (times + edges[0] < trace.span[1])]


def _source(name: str, rows: tuple[int, ...]) -> object:
    """Animals were recorded together if they share a file, as FILE/ANIMAL, or their events."""
    file = PurePosixPath(name).parent
    return file if file.suffix else rows or name
