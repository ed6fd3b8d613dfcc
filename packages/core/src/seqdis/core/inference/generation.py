"""Continuing sequences under a schedule of policies."""

import math

import numpy as np
import torch
from attrs import evolve

from seqdis.core.data.description import DataDescription
from seqdis.core.data.sequences import Array, Sequences, end_to_end
from seqdis.core.data.windows import whole_batches
from seqdis.core.errors import InputError
from seqdis.core.inference import simulator
from seqdis.core.inference.factors import rows_of
from seqdis.core.inference.roll_out import RollOut

Time = str | float

_COUNTED_STEPS = 16
MAX_GENERATED_VALUES = 2**30


def contexts_of(
    sequences: Sequences,
    context: int,
    sequence: str | int | None = None,
    start: Time | None = None,
    *,
    more: int = 0,
) -> Sequences:
    """Return the first `context` steps of each sequence, or all of a shorter one.

    Args:
        sequence: The id of the only sequence to take.
        start: The time from which the steps are counted.
        more: Also keep up to so many of the steps that follow.
    """
    if context < 1:
        raise InputError(f"The context must be at least 1 step, not {context}.")
    if sequence is not None:
        sequences = sequences.select(np.flatnonzero(rows_of(sequences.ids, sequence)))
    if start is not None:
        sequences = _starting_at(sequences, start, context + more)
    longest = sequences.lengths.argmax()
    if context > sequences.lengths[longest]:
        raise InputError(
            f"The context of {context} steps is longer than sequence {sequences.ids[longest]}, "
            f"which has {sequences.lengths[longest]}. None has more."
        )
    return sequences.select(range(len(sequences)), slice(context + more))


def future_of(clips: Sequences, context: int, length: int) -> Sequences:
    """Return the `length` steps after each context, or refuse if a clip ends or pauses before."""
    stretches = clips.unbroken()
    unbroken = stretches.lengths[np.isin(stretches.starts, clips.starts)]
    if unbroken.min() < context + length:
        raise InputError(
            f"The run takes the future of its inputs or partners from the data, so it needs "
            f"{context} + {length:,} steps without a gap. Sequence {clips.ids[unbroken.argmin()]} "
            f"has {unbroken.min():,}. Ask for fewer steps, or choose another sequence."
        )
    return clips.select(range(len(clips)), slice(context, None))


def _starting_at(sequences: Sequences, start: Time, most: int) -> Sequences:
    """Return the steps of each sequence from the one at `start`, up to the next gap."""
    stretches = sequences.unbroken().timed()
    times, firsts = stretches.step_times, {}
    for index, own in enumerate(np.split(times, stretches.starts[1:])):
        if (step := _step_at(own, start)) is not None:
            firsts[index] = step
    if lacking := set(stretches.ids.tolist()) - set(stretches.ids[list(firsts)].tolist()):
        own = times[(stretches.ids == (name := min(lacking))).repeat(stretches.lengths)]
        raise InputError(
            f"Sequence {name} has no step at {start}. Of it, this data has {len(own):,} steps from "
            f"{own[0]} to {own[-1]}."
        )
    owners, steps = np.array(list(firsts.items())).T
    sizes = np.minimum(stretches.lengths[owners] - steps, most)
    return stretches.clips(stretches.starts[owners] + steps, sizes)


def _step_at(times: Array, time: Time) -> int | None:
    """Return the step within half a step of a number or a date, or the one with this text."""
    try:
        wanted = float(time) if times.dtype.kind in "iuf" else np.datetime64(str(time))
    except ValueError:
        wanted = None
    if wanted is None or times.dtype.kind not in "iufM":
        found = np.flatnonzero(times.astype(str) == str(time))
    else:
        apart = np.abs(times - wanted)
        half = np.median(np.diff(times)) / 2 if len(times) > 1 else 0
        found = np.flatnonzero((apart == apart.min()) & (apart <= half))
    return int(found[0]) if len(found) else None


@torch.no_grad()
def continue_sequences(
    model: simulator.RollsOut,
    contexts: Sequences,
    description: DataDescription,
    device: torch.device,
    *,
    policy: Array | None,
    length: int,
    samples: int,
    temperature: float,
    style: Array | None = None,
    future: Sequences | None = None,
) -> Sequences:
    """Return the new steps, `samples` sequences for each context.

    `policy` is (N, length). `style` is (N, Z), with NaN where a context keeps its own. `future`
    has the steps after each context, from which its inputs or partners are taken.
    """
    if samples < 1:
        raise InputError(f"There must be at least 1 sample, not {samples}.")
    count, step_shape = len(contexts) * samples, contexts.values.shape[1:]
    if count * length * math.prod(step_shape) > MAX_GENERATED_VALUES:
        raise InputError(
            f"{count:,} sequences of {length:,} steps are past the limit of "
            f"{MAX_GENERATED_VALUES:,} generated values. Ask for fewer at a time."
        )
    origin = np.repeat(np.arange(len(contexts)), samples)
    repeated = contexts.select(origin)
    generated, order = [], []
    # Steps are made one after another, so a long roll-out in tiny batches would be all overhead.
    extra = min(length, max(_COUNTED_STEPS, length // 10))
    for indices, batch in whole_batches(repeated, description, device, extra=extra):
        chosen, own = (None if each is None else each[origin[indices]] for each in (policy, style))
        given = repeated.select(indices)
        roll_out = RollOut(model, given, batch, description, temperature=temperature, style=own)
        generated.append(roll_out(length, chosen, future and future.select(origin[indices])))
        order.append(indices)
    result = evolve(
        end_to_end(*generated).select(np.argsort(np.concatenate(order))),
        ids=repeated.ids if samples == 1 else _sample_ids(contexts.ids, samples),
        times=_later_times(repeated, length),
        channels=contexts.channels,
        rate=contexts.rate,
    )
    return description.body.to_points(result) if description.body else result


def _later_times(contexts: Sequences, length: int) -> Array | None:
    """Extrapolate each context's times by its median step, where they are numbers or dates."""
    times = contexts.times
    if times is None or times.dtype.kind not in "iufM" or contexts.lengths.max() < 2:
        return None
    steps = [np.sort(np.diff(own)) for own in np.split(times, contexts.starts[1:])]
    usual = np.sort(np.concatenate(steps))
    pace = np.array(
        [own[(len(own) - 1) // 2] if len(own) else usual[len(usual) // 2] for own in steps]
    )
    last = times[contexts.starts + contexts.lengths - 1]
    later = (last[:, None] + pace[:, None] * np.arange(1, length + 1)).ravel()
    return later.round(9) if later.dtype.kind == "f" else later


def _sample_ids(ids: Array, samples: int) -> Array:
    return np.array([f"{name}#{sample}" for name in ids for sample in range(samples)])
