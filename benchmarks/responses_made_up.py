"""Synthetic controllers and agents, whose policies differ only in what they answer."""

import numpy as np
import polars as pl
from scipy.ndimage import gaussian_filter1d

from seqdis.core.data.sequences import Array

# Of two standard normal inputs. The second set was kept aside while the method was developed.
LAWS = {
    "development": (
        lambda a, b: a,
        lambda a, b: -a,
        lambda a, b: a * b,
        lambda a, b: np.abs(b),
        lambda a, b: np.tanh(2 * (a - b)),
        lambda a, b: np.sin(2 * a),
    ),
    "held-out": (
        lambda a, b: np.maximum(a, b),
        lambda a, b: np.tanh(a**2 - b**2),
        lambda a, b: np.cos(2 * b),
        lambda a, b: -np.clip(a + b, -1, 1),
        lambda a, b: b * np.tanh(3 * a),
        lambda a, b: -np.abs(a - b),
    ),
}
AGENTS = ("chase", "flee", "circle", "follow", "ignore")
# The partner's speed over the agent's, the noise of the heading and of tracking, the most that
# the agent turns in a step, and the arena's half width, in steps.
WORLDS = {
    "development": {"pace": 0.8, "noise": 0.15, "jitter": 0.02, "agility": np.pi, "arena": np.inf},
    "held-out": {"pace": 1.0, "noise": 0.25, "jitter": 0.08, "agility": 0.6, "arena": 120},
    "noisy": {"pace": 0.6, "noise": 0.3, "jitter": 0.0, "agility": 1.5, "arena": np.inf},
    "sluggish": {"pace": 1.0, "noise": 0.1, "jitter": 0.05, "agility": 0.4, "arena": 400},
}


def bouts(random: np.random.Generator, policies: int, steps: int) -> Array:
    """Return (steps,) in bouts of 60 to 140 steps."""
    order = random.integers(1, policies, steps // 60 + 1).cumsum() % policies
    return order.repeat(random.integers(60, 141, len(order)))[:steps]


def law_outputs(family: str, inputs: Array) -> Array:
    """Return (6, ...): each law's answer to inputs (..., 2), with mean 0 and deviation 1."""
    sample = np.random.default_rng(0).normal(size=(2, 100_000))
    usual = [law(*sample) for law in LAWS[family]]
    pairs = zip(LAWS[family], usual, strict=True)
    return np.stack([(law(*np.moveaxis(inputs, -1, 0)) - y.mean()) / y.std() for law, y in pairs])


def lagged(target: Array, start: Array, inertia: float) -> Array:
    """Follow a target (N, T) from `start` (N,), as a first-order system."""
    path = [start]
    for wanted in target.T:
        path.append(inertia * path[-1] + (1 - inertia) * wanted)
    return np.transpose(path[1:])


def controller(
    family: str, laws: int, inertia: float, seed: int, count: int = 24, steps: int = 600
) -> pl.DataFrame:
    """Return the inputs `a` and `b`, the output `y`, and the law as `label`."""
    random = np.random.default_rng(seed)
    inputs = gaussian_filter1d(random.normal(size=(count, steps, 2)), 5, axis=1, mode="wrap")
    inputs /= inputs.std()
    law = np.stack([bouts(random, laws, steps) for _ in range(count)])
    target = np.take_along_axis(law_outputs(family, inputs), law[None], 0)[0]
    y = lagged(target, target[:, 0], inertia) + 0.05 * random.normal(size=law.shape)
    sequence, time = np.indices(law.shape)
    columns = {"sequence": sequence, "time": time, "a": inputs[..., 0], "b": inputs[..., 1]}
    columns |= {"y": y, "label": law}
    return pl.DataFrame({name: values.ravel() for name, values in columns.items()})


def course(agent: str, own: Array, other: Array, moved: Array, side: Array | int) -> Array:
    """Return the direction that an agent wants, of complex places and the other's last step."""
    towards = np.exp(1j * np.angle(other - own))
    ways = {"chase": towards, "flee": -towards, "circle": 1j * side * towards, "follow": moved}
    return np.exp(1j * np.angle(ways[agent]))


def agents(family: str, seed: int, count: int = 12, steps: int = 1000) -> pl.DataFrame:
    """Return pairs: `a` switches among the policies at one speed, and `b` always ignores it."""
    random, world = np.random.default_rng(seed), WORLDS[family]
    policy = np.stack([bouts(random, len(AGENTS), steps) for _ in range(count)])
    policy = np.stack([policy, np.full_like(policy, AGENTS.index("ignore"))])
    sides = np.where((np.diff(policy[0], prepend=-1) != 0).cumsum(1) % 2, 1, -1)
    place = 30 * random.normal(size=(2, count, 2)) @ [1, 1j]
    heading, path = np.exp(2j * np.pi * random.random((2, count))), []
    for step in range(steps):
        wanted = heading.copy()
        for index, agent in enumerate(AGENTS[:-1]):
            own = course(agent, place[0], place[1], heading[1], sides[:, step])
            wanted[0] = np.where(policy[0, :, step] == index, own, wanted[0])
        outside = np.maximum(abs(place.real), abs(place.imag)) > world["arena"]
        turn = np.angle(np.where(outside, -place, wanted) / heading)
        turn = turn.clip(-world["agility"], world["agility"])
        heading = heading * np.exp(1j * (turn + world["noise"] * random.normal(size=turn.shape)))
        path.append(place := place + np.array([[1], [world["pace"]]]) * heading)
    seen = np.stack(path, -1) + world["jitter"] * random.normal(size=(*policy.shape, 2)) @ [1, 1j]
    animal, pair, time = np.indices(policy.shape)
    columns = {"sequence": np.char.add(pair.astype(str), np.array(["/a", "/b"])[animal])}
    columns |= {"time": time, "x": seen.real, "y": seen.imag, "label": np.array(AGENTS)[policy]}
    return pl.DataFrame({name: values.ravel() for name, values in columns.items()})
