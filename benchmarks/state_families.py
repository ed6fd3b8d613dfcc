"""Families of signals (T, C) that depend on a schedule of states."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter1d, map_coordinates
from scipy.signal import fftconvolve, lfilter
from sklearn.datasets import load_digits
from state_schedules import Draw

from seqdis.core.data.sequences import Array, count_within

_PHASES = np.arange(256) / 256


def levels(draw: Draw) -> Array:
    """Set-points, which may be reached slowly, differ by bout, or follow a course within it."""
    means = draw.by_state(draw.channels)
    if draw.chance(0.4):
        grid = np.argsort(means, 0)
        means = (grid - grid.mean()) / (grid.std() + 1e-9)
    values = (
        means[draw.labels]
        + draw.pick(0, 0, 0.1, 0.3)
        * draw.by_bout(draw.channels)
        * min(1, draw.channels / draw.count) ** 0.5
    )
    if draw.count > 1 and draw.chance(0.25):
        place = (count_within(draw.lengths) / draw.lengths.repeat(draw.lengths))[:, None]
        for order in 1, 2:
            course = draw.by_state(draw.channels)[draw.labels]
            values += draw.log(0.1, 0.6) * course * np.cos(np.pi * order * place)
    if draw.chance(0.3):
        keep = np.exp(-1 / (draw.bout * draw.log(0.02, 0.25)))
        values = lfilter([1 - keep], [1, -keep], values - values[0], 0) + values[0]
    return values * draw.some_channels()


def noises(draw: Draw) -> Array:
    """Autoregressive processes whose size, colour or coupling depends on the state."""
    random, values = draw.random, np.zeros((draw.steps, draw.channels))
    colour, size, coupling = (draw.pick(0, draw.log(0.3, 1.3)) for _ in range(3))
    size = size or (0 if colour else 1)
    slowest = max(4, draw.bout / 5)
    period, sharpness = draw.log(3, min(slowest, 60)), draw.log(0.3, 6)
    for state in range(draw.count):
        own = np.clip(period * np.exp(colour * random.normal()), 2.1, slowest)
        radius = np.exp(-np.pi / (own * sharpness))
        noise = random.normal(size=((draw.labels == state).sum() + 1, draw.channels))
        noise = lfilter([1], [1, -2 * radius * np.cos(2 * np.pi / own), radius**2], noise, 0)
        noise += coupling * noise @ random.normal(size=(draw.channels,) * 2) / draw.channels**0.5
        gain = np.exp(size * (random.normal() + random.normal(size=draw.channels)) / 1.4)
        values[draw.labels == state] = (gain * noise / (noise.std(0) + 1e-9))[1:]
    return values * np.exp(draw.pick(0, 0.1, 0.3) * draw.by_bout(1))


def waveforms(draw: Draw, count: int) -> Array:
    """Return (count, phases, C) of unit deviation: harmonics, pulses, squares or ramps."""
    random, phase = draw.random, 2 * np.pi * _PHASES[:, None]
    decay, width = draw.pick(0.7, 1.2, 2, 9), draw.log(0.01, 0.1)

    def shifted() -> Array:
        return phase + 2 * np.pi * random.random(draw.channels)

    kinds: list[Callable[[], Any]] = [
        lambda: sum(
            np.sin(k * shifted()) * (k == 1 or random.normal()) / k**decay for k in range(1, 12)
        ),
        lambda: sum(
            random.normal() * np.exp((np.cos(shifted()) - 1) / (40 * width**2)) for _ in range(3)
        ),
        lambda: np.tanh(draw.log(0.5, 30) * (np.sin(shifted()) + draw.pick(0, 0.5))),
        lambda: np.interp(
            shifted() / (2 * np.pi) % 1, [0, random.uniform(0.02, 0.98), 1], [0, 1, 0]
        ),
    ]
    kinds = draw.pick(kinds[:1], kinds[:1], kinds[1:2], kinds, kinds)
    waves = np.stack([draw.pick(*kinds)() for _ in range(count)])
    waves -= waves.mean(1, keepdims=True)
    return waves / (waves.std(1, keepdims=True) + 1e-9)


def rhythms(draw: Draw, by_state: bool = True) -> Array:
    """Cycles whose form or tempo depends on the state, and varies by bout and by cycle."""
    random, longest = draw.random, max(4.0, draw.bout / draw.pick(2.5, 4, 8))
    form, tempo = draw.pick((draw.log(0.2, 3), 0), (3, 0), (0, 1), (0, 1), (draw.log(0.3, 3), 0.3))
    form, tempo, styled = (
        form * by_state,
        tempo * by_state,
        draw.chance(0.75 if draw.kind == "clips" else 0.2),
    )
    period = draw.log(min(longest, 6 if form else 4), min(longest, 300))
    apart = tempo * draw.log(0.7, 3) / draw.count
    periods = period * np.exp(-apart * random.permutation(draw.count))
    periods = periods * max(1, 3 / periods.min())
    most = [min(0.35, apart / 6) if tempo and not form else 0.35, 0.45, 1]
    style = draw.by_bout(3) * styled * random.uniform(0.2, 1, 3) * most
    wobble = draw.pick(0, 0, 0.03, 0.1, 0.25) * draw.smooth_noise(period)[:, 0]
    phase = np.cumsum(np.exp(wobble + style[:, 0]) / periods[draw.labels])
    if draw.kind == "clips" or draw.chance(0.3):
        phase += draw.by_bout() + 2
    cycle, at = phase.astype(int), (phase % 1 * len(_PHASES)).astype(int)
    base, *own = waveforms(draw, draw.count + 1)
    values = (base[at] + form * np.stack(own)[draw.labels, at]) / np.hypot(1, form)
    if draw.chance(0.5):
        modes, weights = waveforms(draw, 3), random.normal(size=(cycle.max() + 1, 3))
        values += draw.log(0.03, 0.4) * np.einsum("tm,mtc->tc", weights[cycle], modes[:, at])
    if draw.channels > 1 and draw.count > 1 and draw.chance(0.6 if not form else 0.1):
        # Channels keep their own time. The phases in which they happen to meet are no states.
        rates = np.stack([random.permutation(1 / periods) for _ in range(draw.channels)], 1)
        rates[:, random.random(draw.channels) < 0.5] = 1 / periods[:, None]
        values = np.sin(2 * np.pi * (rates[draw.labels].cumsum(0) + draw.by_bout(draw.channels)))
        values += (not tempo) * form * draw.by_state(draw.channels)[draw.labels]
    sizes = np.exp(by_state * draw.pick(0, 0, 0.5) * draw.by_state(draw.channels))[draw.labels]
    return values * sizes * np.exp(style[:, 1:2]) + style[:, 2:]


@cache
def _digits() -> list[Array]:
    digits = load_digits()
    return [digits.images[digits.target == digit] for digit in range(10)]


def instances(draw: Draw) -> Array:
    """Instances of a class, one after another: scans of handwritten digits, or random curves."""
    random, length = draw.random, int(draw.log(8, min(300, draw.bout / 4))) + 2
    states = draw.labels[np.minimum(np.arange(0, draw.steps, length) + length // 2, draw.steps - 1)]
    if draw.chance(0.6) and draw.count <= 10:
        classes = random.permutation(10)[states]
        images = np.stack([random.choice(_digits()[own]) for own in classes])
        scan = draw.pick(images, images.mT, np.c_[images.sum(1), images.sum(2)], images[:, 2:5])
        curves = scan.reshape(len(states), -1)
    else:
        knots = int(draw.log(6, 40))
        spread = draw.log(0.1, 0.8) * np.exp(0.3 * draw.by_state(1))[states]
        own = draw.by_state(knots)[states] + spread / 0.5 * random.normal(size=(len(states), knots))
        curves = random.normal(size=knots) + draw.log(0.15, 1.5) * own * (
            random.random(knots) < 0.7
        )
        curves = curves.cumsum(1) if draw.chance(0.5) else curves
    places = np.linspace(0, curves.shape[1] - 1, length)
    shifts = draw.pick(0, 0.02, 0.1) * curves.shape[1] * random.normal(size=len(curves))
    rows = np.stack(
        [
            map_coordinates(own, [places + by], mode="nearest")
            for own, by in zip(curves, shifts, strict=True)
        ]
    )
    rows = (rows - rows.mean(1, keepdims=True)) / (rows.std(1, keepdims=True) + 1e-9)
    values = rows.ravel()[: draw.steps]
    return np.stack([np.roll(values, channel) for channel in range(draw.channels)], 1)


def events(draw: Draw) -> Array:
    """Beats, spikes or calls, whose rate, regularity or mix of forms depends on the state."""
    random, interval = draw.random, draw.log(4, min(400, draw.bout / 4))
    rate, regularity, mix = draw.pick((1, 0, 0), (0, 0, 1), (0, 0, 1), (0.5, 1, 0), (0.4, 1, 1))
    impulses, usual = np.zeros((draw.steps, 3)), draw.pick(1, 4, 100, 400)
    for state in random.permutation(draw.count):
        mean = np.clip(interval * np.exp(rate * random.normal()), 3, max(4, draw.bout / 2))
        shape, count = usual * np.exp(2 * regularity * random.normal()), int(draw.steps / mean) + 9
        forms = random.choice(3, count, p=random.dirichlet(np.full(3, 0.4))) * mix
        if mix and draw.chance(0.6):
            forms = np.resize(random.integers(3, size=draw.pick(1, 2, 3)), count)
        at = random.gamma(max(shape, 0.7), mean / max(shape, 0.7), count).cumsum().astype(int)
        own = draw.labels[np.minimum(at, draw.steps - 1)] == state
        own &= at < draw.steps
        impulses[at[own], forms[own]] = np.exp(draw.pick(0.05, 0.3) * random.normal(size=own.sum()))
    length = int(max(3, interval * draw.log(0.15, 1)))
    kernels = waveforms(draw, 3)[:, np.linspace(0, 255, length).astype(int)]
    kernels *= np.hanning(length + 2)[1:-1, None]
    if draw.chance(0.2):
        kernels = draw.channels * [np.exp(-4 * np.arange(length) / length)] * np.ones((3, 1, 1))
        kernels = kernels.mT * random.uniform(0.3, 2, (3, 1, draw.channels))
    values = fftconvolve(impulses.T[..., None], kernels, axes=1).sum(0)[: draw.steps]
    return values / (values.std(0) + 1e-9)


def travel(draw: Draw) -> Array:
    """A place and maybe a heading. The states lie in the speed and the turning."""
    random, size = draw.random, draw.pick(0, draw.log(0.5, 2), draw.log(0.5, 2))
    speeds = size * (random.permutation(draw.count) - draw.count / 2) / draw.count**0.5
    if size and draw.chance(0.5):
        # As with saccades, the briefer states are the faster.
        mean = np.bincount(draw.states, draw.lengths, draw.count) / (
            np.bincount(draw.states, minlength=draw.count) + 1e-9
        )
        speeds = np.sort(speeds)[np.argsort(np.argsort(-mean))]
    turning = (not size or draw.chance(0.4)) * draw.log(1.5, 12) / draw.bout
    turning *= (random.permutation(draw.count) - (draw.count - 1) / 2) / draw.count * 2
    wander = draw.smooth_noise(draw.log(1, 10))[:, 0] * draw.log(0.1, 1) / draw.bout**0.5
    heading = np.cumsum(turning[draw.labels] + wander)
    heading += draw.chance(0.5 * bool(size)) * 2 * draw.by_bout()
    surge = draw.log(0.05, 0.5) * draw.smooth_noise(draw.log(2, draw.bout / 2))[:, 0]
    pace = np.exp(speeds[draw.labels] + surge + draw.pick(0, 0.2) * draw.by_bout())
    facing = np.c_[np.cos(heading), np.sin(heading)]
    keep = np.exp(-1 / draw.log(draw.bout, 30 * draw.bout))
    place = lfilter([1], [1, -keep], pace[:, None] * facing, 0) / np.median(pace) * draw.log(0.1, 2)
    parts = np.c_[place, facing * (place.std() if draw.chance(0.5) else 3)]
    mixing = random.normal(size=(4, draw.channels))
    return parts[:, : draw.channels] if draw.channels <= 4 else parts @ mixing


def stimuli(draw: Draw) -> Array:
    """Inputs that are smooth, rough, held or periodic, and know nothing of the states."""
    memory, random = draw.log(1.5, min(40, draw.bout / 4)), draw.random
    rough = draw.smooth_noise(memory)
    held = random.normal(size=rough.shape)[np.cumsum(random.random(draw.steps) < 0.5 / memory) - 1]
    periods = memory * random.uniform(3, 12, (3, 1, draw.channels))
    waves = np.sin(2 * np.pi * np.arange(draw.steps)[:, None] / periods).sum(0)
    smooth = gaussian_filter1d(random.normal(size=rough.shape), memory, 0)
    values = draw.pick(rough, rough, smooth, smooth, held, waves)
    return values / (values.std(0) + 1e-9)


def answers(draw: Draw, inputs: Array) -> Array:
    """The output of a plant that a law drives from the inputs. Laws have one mean and size."""
    random, size = draw.random, inputs.shape[1]
    inputs = np.roll(inputs / (inputs.std(0) + 1e-9), draw.pick(0, 1, 1, 2), 0)
    terms = [inputs, np.gradient(inputs, axis=0), np.roll(inputs, int(draw.log(2, 12)), 0)]
    if draw.chance(0.7):
        mixed = inputs @ random.normal(size=(size, 4)) / size**0.5 + 0.5 * random.normal(size=4)
        terms += [np.tanh(draw.log(1, 10) * mixed), np.abs(mixed), mixed * np.roll(mixed, 1, 1)]
    basis = np.hstack(terms)
    basis = (basis - basis.mean(0)) / (basis.std(0) + 1e-9)
    weights = draw.by_state(basis.shape[1], draw.channels) ** 3
    weights += draw.pick(0, 0, 1, 3) * random.normal(size=weights.shape[1:]) ** 3
    drive = np.zeros((draw.steps, draw.channels))
    for state, own in enumerate(weights):
        law = basis @ own
        drive[draw.labels == state] = (law / (law.std(0) + 1e-9))[draw.labels == state]
    drive += draw.log(0.02, 0.5) * random.normal(size=drive.shape)
    for _ in range(draw.pick(0, 1, 1, 2)):
        keep = np.exp(-1 / draw.log(1, min(20, draw.bout / 8)))
        drive = lfilter([1 - keep], [1, -keep], drive, 0)
    return drive / (drive.std(0) + 1e-9)
