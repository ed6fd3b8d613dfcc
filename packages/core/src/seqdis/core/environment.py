"""A run as a Gymnasium environment. Importing this module registers `seqdis/Run-v0`."""

import os
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from seqdis.core.data.sequences import Array
from seqdis.core.errors import InputError
from seqdis.core.inference.generation import contexts_of
from seqdis.core.inference.policies import InfersPolicies
from seqdis.core.inference.simulation import Simulation
from seqdis.core.reading.dataset import Data
from seqdis.core.run import Run, load

_RENDER_FPS = 30


class RunEnv(gymnasium.Env[Array, int]):
    """The actions are the run's policies, and the observations are the steps that it generates.

    An episode continues a random sequence of `data`, and never ends by itself.

    Args:
        run: A run or its folder.
        data: By default the run's held-out data.
        context: Steps of the sequence that are given. `reset` returns the last of them.
        reward: Called with the new observation and the action. Without it the reward is 0.
        render_mode: "rgb_array", for video.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": _RENDER_FPS}  # noqa: RUF012

    def __init__(
        self,
        run: Run | str | os.PathLike[str],
        data: Data | None = None,
        *,
        context: int = 4,
        temperature: float = 1.0,
        reward: Callable[[Array, int], float] | None = None,
        render_mode: str | None = None,
    ) -> None:
        self.run = run if isinstance(run, Run) else load(run)
        if not isinstance(self.run.model, InfersPolicies):
            raise InputError(f"{self.run.path} has no policies to serve as actions.")
        if self.run.description.kind != "video":
            self.metadata = {**self.metadata, "render_modes": []}
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise InputError(f"This run cannot be rendered as '{render_mode}'.")
        self.render_mode, self._temperature, self._reward = render_mode, temperature, reward
        self._contexts = contexts_of(self.run.read(data), context)
        self._simulation = self._begin(0, seed=0)
        self.action_space = spaces.Discrete(self.run.model.policies)  # type: ignore[assignment]
        self.observation_space = _space_of(self._simulation.last)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        index = int(self.np_random.integers(len(self._contexts)))
        self._simulation = self._begin(index, seed=int(self.np_random.integers(2**32)))
        # A value that the context lacks would lie outside the space.
        return np.nan_to_num(self._simulation.last), {"sequence": str(self._contexts.ids[index])}

    def step(self, action: int) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        observation = self._simulation.step(int(action)).copy()
        reward = float(self._reward(observation, int(action))) if self._reward else 0.0
        return observation, reward, False, False, {}

    def render(self) -> Array | None:
        if self.render_mode is None:
            return None
        frame = np.atleast_3d(self._simulation.last)
        pixels = frame if frame.dtype == np.uint8 else (255 * frame).round().astype(np.uint8)
        return np.broadcast_to(pixels, (*pixels.shape[:2], 3)).copy()

    def _begin(self, index: int, seed: int) -> Simulation:
        return self.run.simulate(self._contexts.select([index]), self._temperature, seed)


def _space_of(step: Array) -> spaces.Box:
    low, high = (0, 1) if step.ndim > 1 else (-np.inf, np.inf)
    if step.dtype.kind in "iu":
        low, high = np.iinfo(step.dtype).min, np.iinfo(step.dtype).max
    return spaces.Box(low, high, step.shape, step.dtype.type)


gymnasium.register("seqdis/Run-v0", f"{__name__}:RunEnv")
