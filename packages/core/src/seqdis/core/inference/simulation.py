"""Continuing one sequence a step at a time."""

from typing import Any

import numpy as np
import torch
from attrs import evolve
from numpy.typing import ArrayLike

from seqdis.core.compute.devices import RandomState, seeded
from seqdis.core.data.description import DataDescription
from seqdis.core.data.sequences import Array, Sequences
from seqdis.core.data.windows import whole_batches
from seqdis.core.errors import InputError
from seqdis.core.inference import policy_schedule, simulator
from seqdis.core.inference.policies import InfersPolicies
from seqdis.core.inference.roll_out import RollOut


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
        self._names = names
        self._description, self._device = description, device
        _, batch = next(whole_batches(context, description, device))
        own = None if style is None else style[None]
        with torch.no_grad(), seeded(seed, device):
            self._roll_out = RollOut(
                model, context, batch, description, temperature=temperature, style=own
            )
            self._noise = RandomState(device)

    @property
    def last(self) -> Array:
        """The last step, at first that of the context."""
        body, last = self._description.body, self._roll_out.last
        return (body.to_points(last) if body else last).values[-1]

    @torch.no_grad()
    def step(self, policy: int | str | None = None, inputs: ArrayLike | None = None) -> Array:
        """Return the next step, in the layout, type and units of the context.

        Args:
            policy: A number or a name. By default the last one goes on.
            inputs: This step's given channels, in the data's order, or a row of points for each
                other animal. By default they stay as they were.
        """
        future = self._future(inputs)
        if policy is not None:
            self.policy = self._checked(policy)
        chosen = None if self.policy is None else np.array([[self.policy]])
        # The noise is its own, whatever else draws from torch between two steps.
        with seeded(0, self._device):
            self._noise.restore()
            self._roll_out(1, chosen, future)
            self._noise = RandomState(self._device)
        return self.last

    def _future(self, inputs: ArrayLike | None) -> Sequences | None:
        """Return the last step, with the new inputs or the others' new places."""
        last, description = self._roll_out.last, self._description
        if not description.driven:
            if inputs is not None:
                raise InputError("This run has no inputs. Call step() without them.")
            return None
        if (body := description.body) is None:
            values = last.values.copy()
            if inputs is not None:
                values[:, description.inputs] = _shaped(inputs, 1, len(description.inputs))
            return evolve(last, values=values)
        assert last.others is not None
        others = last.others.copy()
        if inputs is not None:
            points = _shaped(inputs, others.shape[1], len(body.columns))
            # A lone point faces the way it moves, so it comes with the centre that it had.
            before = others[0, :, 0, : points.shape[1]] if body.length else points
            alone = evolve(body, partners=False)
            poses = alone.from_points(Sequences.from_array(np.stack([before, points], 1)))
            others[0, :, :3] = body.landmarks(poses, poses.starts + 1)
        others[:, :, 3] = (others - last.others)[:, :, 0]
        return evolve(last, others=others)

    def _checked(self, policy: int | str) -> int:
        if not self._policies:
            raise InputError("This run has no policies. Call step() without one.")
        steps = policy_schedule.expand(policy, self._policies, 1, self._names)
        if steps.size != 1:
            raise InputError(f"A step follows one policy, not {steps.size}.")
        return int(steps.item())


def _shaped(inputs: ArrayLike, *shape: int) -> Array:
    try:
        return np.asarray(inputs, float).reshape(shape)
    except (TypeError, ValueError) as error:
        raise InputError(f"The inputs of a step must be {np.prod(shape)} numbers.") from error
