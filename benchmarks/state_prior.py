"""A wide prior over series whose states are known. The ranker of segmentations trains on it.

When discovery fails on a new kind of data, add that kind here.
"""

from copy import copy
from math import copysign, remainder
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter
from state_families import (
    answers,
    events,
    instances,
    levels,
    noises,
    rhythms,
    stimuli,
    travel,
    waveforms,
)
from state_processes import PROCESSES
from state_schedules import Draw

from seqdis.core.data.sequences import Array, count_within

_LONGEST_PROCESS = 10_000


class Problem(NamedTuple):
    """Recordings (T, C), and the label of each of their steps, end to end. -1 is none.

    The last `inputs` channels are given.
    """

    recordings: list[Array]
    labels: Array
    inputs: int = 0


def _with_nuisances(draw: Draw, values: Array) -> Array:
    """Add what is no state: noise, drift, a hum, spikes, a warm-up or a lesser process."""
    random, files = draw.random, np.searchsorted(draw.cuts, np.arange(draw.steps), "right")
    noise = draw.pick(0, *[0.01, 0.05, 0.1] * 2, *[draw.log(0.05, 0.8)] * 4)
    values = values + noise * random.normal(size=values.shape)
    if draw.chance(0.25):
        return values
    for _ in range(draw.pick(0, 0, 0, 1, 1, 3)):
        values += draw.log(0.05, 0.6) * draw.smooth_noise(draw.log(1, draw.bout / 2))
    if draw.chance(0.25):
        drift = draw.smooth_noise(draw.log(draw.steps / 30, draw.steps))
        drift = gaussian_filter1d(drift, draw.log(1, min(100, draw.steps / 30)), 0)
        drift *= draw.some_channels()
        values = (
            values * np.exp(draw.log(0.05, 0.4) * drift)
            if draw.chance(0.3)
            else values + draw.log(0.1, 2) * drift
        )
    if draw.chance(0.14):
        values += draw.log(0.3, 4) * rhythms(draw, by_state=False) * draw.some_channels()
    if draw.chance(0.08):
        spikes = random.random(values.shape) < draw.log(3e-4, 5e-3)
        values += 8 * spikes * random.normal(size=values.shape)
    if draw.chance(0.04):
        values = np.cumsum(values - values.mean(0), 0)
    if draw.count > 1 and draw.chance(0.3):
        lesser = draw.pick(levels, levels, noises, rhythms)(draw.independent())
        values += draw.log(0.1, 0.6) * lesser / (np.sqrt(lesser.var(0).mean()) + 1e-9)
    if draw.count > 1 and draw.kind != "clips" and draw.chance(0.1):
        since = count_within(np.bincount(files)) / np.bincount(files)[files]
        warming = np.exp(-since / draw.log(0.01, 0.15))[:, None]
        values += draw.log(1, 5) * warming * random.normal(size=draw.channels)
    if draw.count > 1 and draw.chance(0.12):
        # A loose lead, or a lost signal.
        for first in random.integers(draw.steps, size=int(draw.log(1, 6))):
            part = values[first : first + int(draw.log(3, draw.steps / 60))]
            part[:] = draw.pick(part[0].copy(), 0, part + 3 * random.normal(size=part.shape))
    if draw.count > 1 and draw.kind not in ("clips", "few") and draw.chance(0.65):
        values = _by_subject(draw, values, files)
    return _as_measured(draw, values)


def _by_subject(draw: Draw, values: Array, files: Array) -> Array:
    """Give each recording its own offsets, gains, noise or sensors' places."""
    random, shape = draw.random, (files[-1] + 1, draw.channels)
    if draw.chance(0.25):
        mixing = (
            np.eye(shape[1])
            + draw.log(0.1, 0.7) * random.normal(size=(*shape, shape[1])) / shape[1] ** 0.5
        )
        values = np.concatenate([*map(np.matmul, np.split(values, draw.cuts), mixing)])
    if draw.chance(0.5):
        values = values * np.exp(draw.log(0.1, 0.6) * random.normal(size=shape))[files]
    if draw.chance(0.5):
        noise = draw.log(0.02, 0.3) * np.exp(0.8 * random.normal(size=shape))[files]
        values = values + noise * draw.smooth_noise(draw.log(0.2, 3))
    offsets = random.normal(size=shape)[files]
    if draw.chance(0.3):
        return np.c_[values, offsets + draw.log(0.003, 0.3) * draw.smooth_noise(30)]
    return values + draw.pick(0, 1, 1) * draw.log(0.1, 3) * offsets


def _as_measured(draw: Draw, values: Array) -> Array:
    """Skew, count or round the values, and add channels that tell nothing."""
    random, scaled = draw.random, (values - values.mean(0)) / (values.std(0) + 1e-9)
    if draw.chance(0.25):
        skewed, step = np.exp(draw.log(0.4, 1.2) * scaled.clip(-5, 5)), draw.log(0.1, 1.5)
        counts = random.poisson(draw.log(0.5, 20) * skewed)
        values = draw.pick(skewed, counts, np.maximum(scaled, -0.5), np.round(scaled / step))
    if draw.chance(0.15):
        values = np.c_[values, random.normal(size=(draw.steps, int(draw.log(1, 30))))]
    if draw.chance(0.12):
        values = np.c_[values, draw.smooth_noise(draw.log(3, draw.steps / 3))[:, : draw.pick(1, 3)]]
    return values


def with_a_copy(problem: Problem, random: np.random.Generator) -> Problem:
    first = problem.recordings[0]
    near = first + random.choice([0, 0.02]) * first.std(0) * random.normal(size=first.shape)
    labels = np.r_[problem.labels, problem.labels[: len(first)]]
    return problem._replace(recordings=[*problem.recordings, near], labels=labels)


def _signal(draw: Draw) -> Array:
    parts = draw.pick(
        [levels], [levels], [noises], [rhythms], [rhythms], [rhythms],
        [levels, noises], [levels, rhythms], [levels, noises, rhythms],
        [noises, noises, noises], [events], [events], [travel], [travel],
    )  # fmt: skip
    if draw.kind == "clips" and draw.chance(0.4):
        parts = [rhythms]
    if draw.kind == "few" and draw.chance(0.45):
        draw.channels, parts = 1, draw.pick([instances], [instances], [rhythms])
    if parts == [travel]:
        draw.channels = draw.pick(1, 2, 2, 2, 4, 4, draw.channels)
    return np.sum([draw.log(0.4, 1) * part(draw) for part in parts], 0)


def drawn_problem(seed: int, kind: str = "") -> Problem:
    """Where the `kind` of schedule is given, one state is commoner."""
    values = _signal(draw := Draw(seed, kind))
    problem = Problem(np.split(_with_nuisances(draw, values), draw.cuts), draw.labels)
    return with_a_copy(problem, draw.random) if draw.chance(0.06) else problem


def drawn_process(seed: int) -> Problem:
    """Each of the processes in turn, and then a waveform, on schedules of every kind."""
    make = (*PROCESSES, _signal)[seed % (len(PROCESSES) + 1)]
    kinds = ("memoryless", "stages", *[""] * 5 * (make is not _signal))
    # Long series cost more, and teach no more.
    kind = kinds[seed % len(kinds)]
    draw = Draw.until(lambda one: one.steps <= _LONGEST_PROCESS, seed, kind, 7 * 10**4)
    values = make(draw)
    if draw.chance(0.45):
        values = _with_nuisances(draw, values / (values.std() + 1e-9))
    return Problem(np.split(values, draw.cuts), draw.labels)


def drawn_subjects(seed: int, apart: bool = True, faint: bool = False) -> Problem:
    """A few recordings that differ in character, as subjects do.

    Unless they come `apart`, they are the epochs of one recording, between which a sensor slipped
    or the subject tired. Those are the states if nothing changes within them. States that are
    `faint` lie under much variation that is no state.
    """
    kind = ("markov", "markov", "rest", "cycle")[seed % 4]
    # That recordings differ is no news, and that epochs do is seldom any.
    draw = Draw.until(lambda one: one.count > 1 or not (apart or seed % 4), seed, kind)
    count = max(2, min(int(draw.log(2, 12)), len(draw.states) // 4))
    shares = draw.random.uniform(0.5, 1.5, count).cumsum()
    draw.cuts, values = (shares[:-1] / shares[-1] * draw.steps).astype(int), _signal(draw)
    subjects = copy(draw)
    subjects.count, subjects.states = count, np.arange(count)
    subjects.lengths = np.diff(np.r_[0, draw.cuts, draw.steps])
    subjects.labels = subjects.states.repeat(subjects.lengths)
    usual = np.median(values.std(0)) + 0.1
    if faint:
        values += draw.log(0.5, 1.5) * usual * draw.smooth_noise(draw.log(1, draw.bout))
    for _ in range(draw.pick(1, 2)):
        values += draw.log(0.3, 2) * usual * draw.pick(levels, noises, noises, rhythms)(subjects)
    labels = draw.labels if draw.count > 1 else subjects.labels
    values = _with_nuisances(draw, values)
    return Problem(np.split(values, draw.cuts if apart else []), labels)


def drawn_steady(seed: int) -> Problem:
    """One state, and little else: noise of any colour, a rhythm, a few tones or a random walk."""
    draw = Draw(seed, "few")
    draw.count, draw.states, draw.labels = 1, 0 * draw.states, 0 * draw.labels
    random, size = draw.random, (draw.steps, draw.channels)
    periods = np.exp(random.uniform(1.2, np.log(draw.steps / 12), (draw.pick(1, 1, 2), 1, size[1])))
    tones = np.sin(2 * np.pi * np.arange(draw.steps)[:, None] / periods + draw.by_state()).sum(0)
    white, coloured = (
        random.standard_t(draw.pick(3, 99), size),
        draw.smooth_noise(draw.log(1, draw.steps / 40)),
    )
    values = draw.pick(white, white.cumsum(0), coloured, tones, tones, rhythms(draw), events(draw))
    values = values + draw.pick(0, draw.log(0.01, 0.5)) * random.normal(size=size)
    return Problem(np.split(values, draw.cuts), draw.labels)


def drawn_timetable(seed: int) -> Problem:
    """Tones that take turns in brief bouts of one length. The turns are no single rhythm."""
    draw = Draw(seed, "cycle")
    random, count, bout = draw.random, int(draw.log(2, 6)), int(draw.log(14, 80))
    labels = np.arange(int(draw.log(1200, 5000))) // bout % count
    periods = np.geomspace(
        shortest := draw.log(2.3, bout / 5), draw.log(2 * shortest, bout / 1.8), count
    )
    phase = 2 * np.pi * (1 / random.permutation(periods))[labels].cumsum()
    values = np.sin(phase[:, None] + random.uniform(0, 6, draw.pick(1, 1, 2, 3)))
    return Problem([values + draw.log(0.01, 0.3) * random.normal(size=values.shape)], labels)


def drawn_switches(seed: int) -> Problem:
    """The sum of a few switches that flip at random, as ion channels and appliances do.

    Equal switches give a ladder of levels, climbed a rung at a time like the slices of a continuum.
    """
    draw = Draw(seed, "control")
    random, count, dwell = draw.random, draw.pick(1, 2, 2, 3, 4), draw.log(8, 200)
    draw.steps, draw.channels = min(draw.steps, int(500 * dwell)), draw.pick(1, 1, 1, 2, 3)
    means = dwell * count**0.5 * np.exp(0.6 * random.normal(size=(count, 1, 2)))
    flips = random.geometric(1 / (1 + means), (count, draw.steps, 2)).reshape(count, -1).cumsum(1)
    on = np.stack([np.searchsorted(own, np.arange(draw.steps)) % 2 for own in flips], 1)
    equal = count > 3 or draw.chance(0.6)
    labels = on @ (1 if equal else 2) ** np.arange(count)
    sizes = np.ones((count, 1)) if equal else 1.8 ** np.arange(count)[:, None]
    values = on @ (sizes * random.uniform(0.7, 1, (1 if equal else count, draw.channels)))
    keep = draw.pick(0, np.exp(-1 / draw.log(0.5, dwell / 6)))
    values = lfilter([1 - keep], [1, -keep], values - values[0], 0)
    values += draw.log(0.05, 0.4) * draw.smooth_noise(draw.log(0.2, 2))
    hum = np.sin(2 * np.pi * np.arange(draw.steps) / draw.log(4, 80))[:, None]
    for nuisance in hum, draw.smooth_noise(draw.steps / 4):
        values += draw.chance(0.4) * draw.log(0.05, 0.3) * nuisance
    return Problem([values], labels)


def drawn_relays(seed: int) -> Problem:
    """A switch that goes on and off in turn. The states are its tempos, if it has several."""
    draw = Draw(seed, "few")
    random, count = draw.random, draw.pick(1, 2, 2, 2, 3)
    order = random.integers(1, max(2, count), int(draw.log(2, 16))).cumsum() % count
    states = order.repeat((draw.log(16, 100) * random.uniform(0.5, 1.5, len(order))).astype(int))
    tempos, on = draw.log(3, 20) * draw.log(2, 4) ** np.arange(count), np.arange(len(states)) % 2
    jitter = draw.log(0.05, 0.5) * random.uniform(-1, 1, len(on))
    halves = (tempos[states] * np.exp(jitter + draw.pick(0, 0, 0.7) * on)).astype(int) + 1
    values = on.repeat(halves)[:, None] * random.normal(size=draw.pick(1, 1, 2, 3))
    values += draw.log(0.01, 0.2) * values.std() * random.normal(size=values.shape)
    return Problem([values], (states if count > 1 else on).repeat(halves))


def drawn_moves(seed: int) -> Problem:
    """The velocity of a thing that is steered along the points of a compass, and its by-products.

    Opposite moves are alike in size and in noise, and are states all the same.
    """
    kind = ("clips", "memoryless")[seed % 2]
    draw = Draw.until(lambda one: 1 < one.count < 10 and one.steps <= _LONGEST_PROCESS, seed, kind)
    random, draw.channels = draw.random, 2
    ways = [[1, 0], [-1, 0], [0, 1], [0, -1], [1, 1], [-1, -1], [1, -1], [-1, 1]]
    ways = [[0, 0]] * (draw.count % 2) + ways
    velocity = np.array(ways)[draw.labels] * np.exp(draw.pick(0, 0.05) * draw.by_bout(1))
    noise = draw.log(0.002, 0.2) * (np.abs(velocity) + draw.log(0.03, 1))
    velocity += noise * np.exp(draw.pick(0, 0.5) * draw.by_bout(1)) * draw.smooth_noise(1)
    draw.channels = draw.pick(1, 3, 8)
    others = draw.pick(0, 1) * draw.by_bout(draw.channels) + draw.smooth_noise(draw.log(0.3, 8))
    others *= np.abs(velocity) @ random.random((2, draw.channels)) ** 3 + 0.05
    values = np.c_[velocity, others] if draw.chance(0.75) else velocity
    return Problem(np.split(values, draw.cuts), draw.labels)


def drawn_set_points(seed: int) -> Problem:
    """A plant that follows its set-points with a lag, or rings round them."""
    draw = Draw(seed, "control")
    draw.channels = draw.pick(1, 1, 2, 3)
    points = np.argsort(draw.by_state(draw.channels), 0) + 0.3 * draw.by_state(draw.channels)
    values = (points - points[draw.labels[0]])[draw.labels]
    values = values + draw.pick(0, 0, 0.3) * draw.random.normal(size=values.shape)
    rate = 1 / (draw.bout * draw.log(0.02, 0.3))
    poles = draw.pick([-rate], [-rate], [-2 * rate] * 2, rate * np.array([-1 + 2j, -1 - 2j]))
    values = lfilter([(feedback := np.poly(np.exp(poles)).real).sum()], feedback, values, 0)
    values += draw.log(0.005, 0.15) * draw.random.normal(size=values.shape)
    return Problem(np.split(values, draw.cuts), draw.labels)


def drawn_control(seed: int) -> Problem:
    """Outputs that answer inputs. Whatever the inputs do by themselves is no state."""
    draw = Draw(seed, "control")
    draw.channels, named = draw.pick(1, 2, 2, 3), draw.chance(0.75)
    inputs = stimuli(draw)
    if named and draw.chance(0.6 if draw.count == 1 else 0.35):
        inputs = draw.pick(0.1, 0.5) * inputs + draw.pick(levels, noises, rhythms)(
            draw.independent()
        )
    if draw.chance(0.1):
        inputs += draw.log(0.3, 1) * levels(draw)
    draw.channels = draw.pick(1, 1, 2, 2, 3, 6)
    if draw.chance(0.8):
        values = answers(draw, inputs)
    else:
        # One law throughout, and the states show by themselves.
        one = copy(draw)
        one.count, one.labels = 1, 0 * draw.labels
        values = draw.pick(levels, noises, rhythms)(draw) + draw.log(0.1, 1.5) * answers(
            one, inputs
        )
    values += draw.pick(0, 0.01, draw.log(0.02, 0.3)) * draw.random.normal(size=values.shape)
    return Problem(np.split(np.c_[values, inputs], draw.cuts), draw.labels, named * inputs.shape[1])


def drawn_steering(seed: int, paired: bool = False) -> Problem:
    """A closed loop: an agent turns to some angle from one of two moving cues, or to neither.

    The cues are seen from its own heading, so the inputs depend on the state too. If
    `paired`, there are many recordings, and every other one is of a partner that heeds no cue.
    """
    draw = Draw.until(
        lambda one: not paired or (one.count >= 3 and len(one.states) >= 30), seed, "control"
    )
    if paired:
        files = 2 * int(draw.log(2, len(draw.states) / 10))
        draw.cuts = np.arange(1, files) * draw.steps // files
    random, labels, draw.channels = draw.random, draw.labels.copy(), 2
    for own in np.split(labels, draw.cuts)[1 : None if paired else draw.pick(1, None) : 2]:
        own[:] = 0
    rules = [(0, 0), (0, np.pi), (0, np.pi / 2), (1, 0), (1, np.pi), (0, 0.8), (1, np.pi / 2)]
    shuffled = [rules[one] for one in np.argsort(np.arange(7) + 4 * random.random(7))]
    laws = [None] * draw.chance(0.8) + shuffled
    cues = np.cumsum(
        draw.smooth_noise(draw.log(0.3, 10)) * [draw.log(0.02, 0.15), draw.log(0.05, 0.3)], 0
    )
    gain, most = draw.pick(1, draw.log(0.15, 1)), draw.pick(4, draw.log(0.3, 1.5))
    noise, mirrored = draw.log(0.05, 0.3) * random.normal(size=draw.steps), draw.chance(0.7)
    heading, rows = 0.0, []
    for state, cue, turn in zip(labels.tolist(), cues.tolist(), noise.tolist(), strict=True):
        seen = [remainder(one - heading, 2 * np.pi) for one in cue]
        if law := laws[state]:
            miss = remainder(seen[law[0]] - copysign(law[1], seen[law[0]]), 2 * np.pi)
            turn += max(-most, min(most, gain * miss))
        heading += turn
        rows.append([turn, *seen])
    values = np.array(rows) + draw.log(0.01, 0.15) * random.normal(size=(draw.steps, 3))
    values *= np.sign(values[:, 1:2]) if mirrored else 1
    return Problem(np.split(values, draw.cuts), labels, 2)


def drawn_ranges(seed: int, by_state: bool = False) -> Problem:
    """Clips of one rhythm in a wide range of styles. Only a gap in the range parts two states.

    The clips may come `by_state`, as in a folder for each.
    """
    draw = Draw(seed, "clips")
    random, draw.channels = draw.random, draw.pick(1, 1, 2, 3)
    clips, length, count = int(draw.log(50, 160)), int(draw.log(40, 140)), draw.pick(1, 1, 2, 2, 3)
    states, style = random.integers(count, size=clips), random.uniform(-1, 1, (3, clips, 1))
    spread = draw.log(0.1, 0.5) / count
    tempo = spread * (style[0] + draw.log(3.5, 6) * states[:, None])
    phase = np.exp(tempo) * draw.log(2.5, 5) * np.arange(length) / length + random.random(
        (clips, 1)
    )
    waves = (wave := waveforms(draw, 1)[0])[(phase % 1 * len(wave)).astype(int)]
    size, level = np.exp(random.uniform(0, 0.8) * style[1]), random.uniform(0, 1.5) * style[2]
    values = size[..., None] * waves + level[..., None]
    values += draw.log(0.02, 0.2) * random.normal(size=values.shape)
    order = np.argsort(states * by_state, kind="stable")
    return Problem(list(values[order]), states[order].repeat(length))
