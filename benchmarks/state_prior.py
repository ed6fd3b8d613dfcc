"""A wide prior over series whose states are known. The ranker of segmentations trains on it.

When discovery fails on a new kind of data, add that kind here.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d, map_coordinates
from scipy.signal import lfilter
from sklearn.datasets import load_digits

from seqdis.core.data.sequences import Array, count_within

_PHASES = np.arange(256) / 256


class Problem(NamedTuple):
    """Recordings (T, C), and the label of each of their steps, end to end. -1 is none."""

    recordings: list[Array]
    labels: Array


class Draw:
    """One schedule of states, and the parts of a signal that can depend on them."""

    def __init__(self, seed: int, kind: str = "") -> None:
        self.random = random = np.random.default_rng([7, seed])
        self.channels = int(
            self.pick(1, self.log(1, 4), self.log(2, 5), self.log(2, 12), self.log(4, 32))
        )
        self.kind = self.pick(*["markov"] * 4, *["few"] * 5, "rest", "cycle", *["clips"] * 3)
        self.kind = kind or self.kind
        most = self.pick(4, 8) if self.kind == "few" else self.pick(5, 7, 10, 22)
        self.count = 1 if self.chance(0.4 if kind else 0.17) else int(self.log(2, most))
        self.states, self.lengths = self._schedule()
        self.labels, self.steps = self.states.repeat(self.lengths), int(self.lengths.sum())
        self.bout = float(np.median(self.lengths))
        cuts = self.lengths.cumsum()[:-1]
        if self.kind != "clips":
            files = int(self.pick(1, 1, 1, 2, self.log(2, 12), self.log(2, 100)))
            files = max(1, min(files, len(self.states) // 3 + 1))
            cuts = (np.arange(1, files) + random.uniform(-0.3, 0.3, files - 1)) * self.steps / files
        self.cuts = cuts.astype(int)

    def chance(self, probability: float) -> bool:
        return bool(self.random.random() < probability)

    def log(self, low: float, high: float) -> float:
        return float(np.exp(self.random.uniform(np.log(low), np.log(max(low, high)))))

    def pick(self, *options: Any) -> Any:
        return options[self.random.integers(len(options))]

    def by_state(self, *shape: int) -> Array:
        return self.random.normal(size=(self.count, *shape))

    def by_bout(self, *shape: int) -> Array:
        """A range, or a few variants of each state. In a recording of one state nothing varies."""
        varies = self.count > 1 or self.kind == "clips"
        drawn = self.random.uniform(-1.7, 1.7, (len(self.states), *shape)) * varies
        if self.count > 1 and self.chance(0.3):
            variants = self.random.integers(self.pick(2, 4, 10), size=len(self.states))
            drawn = 0.4 * drawn + self.by_state(10, *shape)[self.states, variants]
        return drawn.repeat(self.lengths, 0)

    def some_channels(self) -> Array:
        chosen = self.random.random(self.channels) < self.pick(1, 1, 0.5, 0.2)
        chosen[self.random.integers(self.channels)] = True
        return chosen

    def smooth_noise(self, memory: float) -> Array:
        """Return (T, C) of unit deviation, from an AR(1) process with this time constant."""
        keep, lead = np.exp(-1 / memory), int(min(3 * memory, 10_000))
        noise = self.random.normal(size=(self.steps + lead, self.channels))
        return lfilter([np.sqrt(1 - keep**2)], [1, -keep], noise, 0)[lead:]

    def _schedule(self) -> tuple[Array, Array]:
        random, count = self.random, self.count
        if self.kind == "clips":
            bouts, length = int(self.log(max(24, 6 * count), 400)), self.log(12, 200)
            states = random.choice(count, bouts, p=random.dirichlet(np.full(count, 8)))
            return states, (length * np.exp(self.pick(0, 0.3) * random.normal(size=bouts))).astype(
                int
            ) + 3
        if self.kind == "few":
            states = np.r_[np.arange(count), random.integers(count, size=self.pick(0, 0, 1, 3))]
            length, spread = self.log(max(120, 400 / len(states)), 2500), self.pick(0.2, 0.4, 0.7)
        else:
            bouts = int(self.log(3 * count + 3, max(300, 30 * count)))
            length = self.log(max(8, 500 / bouts), min(3000, 60_000 / bouts))
            spread = self.pick(0.01, 0.15, 0.3, 0.5, 0.8, 1.1)
            shares = random.dirichlet(np.full(count, self.pick(1, 3, 20))) + 0.05 / count
            shares[-1] = self.pick(*[shares[-1]] * 4, self.log(0.008, 0.04))
            states = random.choice(count, bouts, p=shares / shares.sum())
            states[random.permutation(bouts)[:count]] = np.arange(count)
            if self.kind == "cycle":
                states = np.where(
                    random.random(bouts) < self.pick(0, 0.1), states, np.arange(bouts) % count
                )
                spread = self.pick(0.01, 0.15, 0.3)
            if self.kind == "rest":
                states[::2] = 0
        if count > 1:
            states = states[np.diff(states, prepend=-1) != 0]
        own = self.pick(0, 0.3, 0.7) * self.by_state()[states]
        return states, (length * np.exp(own + spread * random.normal(size=len(states)))).astype(
            int
        ) + 3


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


def _waveforms(draw: Draw, count: int) -> Array:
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
    base, *own = _waveforms(draw, draw.count + 1)
    values = (base[at] + form * np.stack(own)[draw.labels, at]) / np.hypot(1, form)
    if draw.chance(0.5):
        modes, weights = _waveforms(draw, 3), random.normal(size=(cycle.max() + 1, 3))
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


def _with_nuisances(draw: Draw, values: Array) -> Array:
    random, channels = draw.random, draw.channels
    values = values + draw.pick(0.01, 0.05, 0.1, draw.log(0.05, 0.8)) * random.normal(
        size=values.shape
    )
    if draw.chance(0.3):
        return values
    if draw.chance(0.4):
        values += draw.log(0.05, 0.7) * draw.smooth_noise(draw.log(1, draw.bout / 3))
    if draw.chance(0.2):
        drift = draw.smooth_noise(draw.log(draw.steps / 30, draw.steps))
        drift = gaussian_filter1d(drift, draw.log(1, min(100, draw.steps / 30)), 0)
        values += draw.log(0.1, 2) * drift * draw.some_channels()
    if draw.chance(0.12):
        values += draw.log(0.3, 3) * rhythms(draw, by_state=False) * draw.some_channels()
    if draw.chance(0.08):
        values += (
            (random.random(values.shape) < draw.log(3e-4, 5e-3))
            * 8
            * random.normal(size=values.shape)
        )
    if draw.chance(0.07):
        values = np.cumsum(values - values.mean(0), 0)
    if draw.chance(0.15):
        values = np.c_[values, random.normal(size=(draw.steps, int(draw.log(1, 30))))]
    if draw.chance(0.12):
        values = np.c_[values, draw.smooth_noise(draw.log(3, draw.steps / 3))[:, : draw.pick(1, 3)]]
    files = np.searchsorted(draw.cuts, np.arange(draw.steps), "right")
    if draw.count > 1 and draw.kind not in ("clips", "few") and draw.chance(0.5):
        offsets = random.normal(size=(files[-1] + 1, channels))[files]
        if draw.chance(0.5):
            values[:, :channels] += draw.log(0.1, 0.8) * offsets
        else:
            values = np.c_[values, offsets + draw.log(0.003, 0.3) * draw.smooth_noise(30)]
    return values


def with_a_copy(problem: Problem, random: np.random.Generator) -> Problem:
    first = problem.recordings[0]
    copy = first + random.choice([0, 0.02]) * first.std(0) * random.normal(size=first.shape)
    return Problem([*problem.recordings, copy], np.r_[problem.labels, problem.labels[: len(first)]])


def drawn_problem(seed: int, kind: str = "") -> Problem:
    """Where the `kind` of schedule is given, one state is commoner."""
    draw = Draw(seed, kind)
    parts = draw.pick(
        [levels], [levels], [noises], [rhythms], [rhythms], [rhythms],
        [levels, noises], [levels, rhythms], [levels, noises, rhythms],
    )  # fmt: skip
    if draw.kind == "clips" and draw.chance(0.4):
        parts = [rhythms]
    if draw.kind == "few" and draw.chance(0.45):
        draw.channels, parts = 1, draw.pick([instances], [instances], [rhythms])
    values = np.sum([draw.log(0.4, 1) * part(draw) for part in parts], 0)
    problem = Problem(np.split(_with_nuisances(draw, values), draw.cuts), draw.labels)
    return with_a_copy(problem, draw.random) if draw.chance(0.06) else problem


def drawn_ranges(seed: int) -> Problem:
    """Clips of one rhythm in a wide range of styles. Only a gap in the range parts two states."""
    draw = Draw(seed, "clips")
    random, draw.channels = draw.random, draw.pick(1, 1, 2, 3)
    clips, length, count = int(draw.log(50, 160)), int(draw.log(40, 140)), draw.pick(1, 1, 2, 2, 3)
    states, style = random.integers(count, size=clips), random.uniform(-1, 1, (3, clips, 1))
    spread = draw.log(0.1, 0.5) / count
    tempo = spread * (style[0] + draw.log(3.5, 6) * states[:, None])
    phase = np.exp(tempo) * draw.log(2.5, 5) * np.arange(length) / length + random.random(
        (clips, 1)
    )
    waves = _waveforms(draw, 1)[0][(phase % 1 * len(_PHASES)).astype(int)]
    size, level = np.exp(random.uniform(0, 0.8) * style[1]), random.uniform(0, 1.5) * style[2]
    values = size[..., None] * waves + level[..., None]
    values += draw.log(0.02, 0.2) * random.normal(size=values.shape)
    return Problem(list(values), states.repeat(length))
