"""Continuing one sequence a step at a time."""

from typing import Any

import numpy as np
import torch

from seqdis.core.compute.devices import RandomState, seeded
from seqdis.core.data.description import DataDescription
from seqdis.core.data.sequences import Array, Sequences
from seqdis.core.data.windows import whole_batches
from seqdis.core.errors import InputError
from seqdis.core.inference import policy_schedule, simulator
from seqdis.core.inference.policies import InfersPolicies


def one_sequence(context: Any, description: DataDescription) -> Any:
    """Give an array of steps the axis of sequences that it lacks."""
    if not isinstance(context, np.ndarray | torch.Tensor):
        return context
    colours, *size = description.layout.shape
    axes = 1 + len(size) + (colours > 1 or not size)
    return context[None] if context.ndim <= axes else context


class Simulation:
    """A roll-out that keeps its state. Its steps equal those of one call of `generate`.

    Attributes:
        policy: The policy of the last step, at first that of the context. None if there are none.
    """

    def __init__(
        self,
        model: simulator.RollsOut,
        context: Sequences,
        description: DataDescription,
        device: torch.device,
        *,
        policy: int | None,
        names: tuple[str, ...],
        temperature: float,
        seed: int,
        style: Array | None,
    ) -> None:
        self.policy = policy
        self._policies = model.policies if isinstance(model, InfersPolicies) else 0
        self._last, self._names = context, names
        self._description, self._device = description, device
        _, batch = next(whole_batches(context, description, device))
        own = None if style is None else torch.as_tensor(style[None], device=device)
        with torch.no_grad(), seeded(seed, device):
            self._advance = simulator.start(model, batch, temperature, own)
            self._noise = RandomState(device)

    @property
    def last(self) -> Array:
        """The last step, at first that of the context."""
        body = self._description.body
        return (body.to_points(self._last) if body else self._last).values[-1]

    @torch.no_grad()
    def step(self, policy: int | str | None = None) -> Array:
        """Return the next step, in the layout, type and units of the context.

        Args:
            policy: A number or a name. By default the last one goes on.
        """
        if policy is not None:
            self.policy = self._checked(policy)
        chosen = None if self.policy is None else torch.tensor([[self.policy]], device=self._device)
        # The noise is its own, whatever else draws from torch between two steps.
        with seeded(0, self._device):
            self._noise.restore()
            step = self._advance(1, chosen, None)[0]
            self._noise = RandomState(self._device)
        values = self._description.restore(step, like=self._last.values)
        new = Sequences(values=values, lengths=np.ones(1, int), ids=self._last.ids)
        body = self._description.body
        self._last = body.walked(new, self._last) if body else new
        return self.last

    def _checked(self, policy: int | str) -> int:
        if not self._policies:
            raise InputError("This run has no policies. Call step() without one.")
        steps = policy_schedule.expand(policy, self._policies, 1, self._names)
        if steps.size != 1:
            raise InputError(f"A step follows one policy, not {steps.size}.")
        return int(steps.item())
