"""Random schedules of states, for the prior on which the ranker trains."""

from collections.abc import Callable
from copy import copy
from itertools import count
from typing import Any, Self

import numpy as np
from scipy.signal import lfilter

from seqdis.core.data.sequences import Array


class Draw:
    """One schedule of states, and the parts of a signal that can depend on them."""

    def __init__(self, seed: int, kind: str = "") -> None:
        self.random = random = np.random.default_rng([7, seed])
        self.channels = int(
            self.pick(1, self.log(1, 4), self.log(2, 5), self.log(2, 12), self.log(4, 32))
        )
        self.kind = self.pick(
            *["markov"] * 4, *["few"] * 4, "rest", "rest", "cycle", "clips", "clips"
        )
        self.kind = kind or self.kind
        most = self.pick(4, 8) if self.kind in ("few", "control") else self.pick(5, 7, 10, 22)
        self.count = 1 if self.chance(0.33 if kind else 0.15) else int(self.log(2, most))
        self.states, self.lengths = self._schedule()
        self.labels, self.steps = self.states.repeat(self.lengths), int(self.lengths.sum())
        self.bout = float(np.median(self.lengths))
        cuts = self.lengths.cumsum()[:-1]
        if self.kind == "stages":
            cuts = cuts[self.count - 1 :: self.count]
        elif self.kind != "clips":
            files = int(self.pick(1, 1, self.log(2, 6), self.log(2, 12), self.log(2, 100)))
            files = self.pick(1, 1, 1, 2) if self.kind == "few" else files
            files = max(1, min(files, len(self.states) // 3 + 1))
            cuts = (np.arange(1, files) + random.uniform(-0.3, 0.3, files - 1)) * self.steps / files
        self.cuts = cuts.astype(int)

    @classmethod
    def until(cls, suits: Callable[[Self], bool], seed: int, kind: str, stride: int = 1000) -> Self:
        """Return the first that suits, of the draws whose seeds are `stride` apart."""
        return next(filter(suits, (cls(one, kind) for one in count(seed, stride))))

    def independent(self) -> Self:
        """Return another schedule of as many steps, with shorter bouts or longer ones."""
        other, random = copy(self), self.random
        other.bout = self.log(max(6, self.bout / 12), min(12 * self.bout, self.steps / 3))
        other.count, other.kind = int(self.log(2, 8)), "markov"
        lengths = other.bout * np.exp(
            0.6 * random.normal(size=int(2 * self.steps / other.bout) + 9)
        )
        ends = np.unique(
            np.r_[0, (lengths.cumsum() + 1).astype(int), self.steps].clip(0, self.steps)
        )
        other.lengths = np.diff(ends)
        other.states = random.integers(other.count, size=len(other.lengths))
        other.labels = other.states.repeat(other.lengths)
        return other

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
            if self.chance(0.15):
                bouts, length = int(self.log(2 * count + 2, 6 * count + 8)), self.log(200, 1500)
            states = random.choice(count, bouts, p=random.dirichlet(np.full(count, 8)))
            return states, (length * np.exp(self.pick(0, 0.3) * random.normal(size=bouts))).astype(
                int
            ) + 3
        if self.kind == "memoryless":
            states = random.integers(count, size=int(self.log(12 * count + 20, 600)))
            means = self.log(4, 60) * np.exp(0.5 * self.by_state())
            return states, random.geometric(1 / (1 + means[states]))
        if self.kind == "few":
            states = np.r_[np.arange(count), random.integers(count, size=self.pick(0, 0, 1, 3))]
            length, spread = self.log(max(120, 400 / len(states)), 2500), self.pick(0.2, 0.4, 0.7)
        elif self.kind == "stages":
            # Every recording goes through them once, in order, as a batch or an operation does.
            states = np.tile(np.arange(count), int(self.log(4, 50)))
            length, spread = self.log(16, 200), self.pick(0.1, 0.3)
        else:
            bouts = int(self.log(3 * count + 3, max(300, 30 * count)))
            shortest, most = (30, 25_000) if self.kind == "control" else (8, 60_000)
            length = self.log(max(shortest, 60 * shortest / bouts), min(3000, most / bouts))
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
        if self.kind == "rest" and length > 40:
            own -= self.pick(0, 1, 2) * (states > 0)
        return states, (length * np.exp(own + spread * random.normal(size=len(states)))).astype(
            int
        ) + 3
