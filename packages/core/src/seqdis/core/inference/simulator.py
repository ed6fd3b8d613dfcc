"""What a model offers to continue sequences: in one call, or keeping its state between calls."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Protocol, TypeGuard, runtime_checkable

from seqdis.core.compute.deferred import torch
from seqdis.core.compute.devices import RandomState
from seqdis.core.data.batch import Batch


@runtime_checkable
class RollsOut(Protocol):
    """Continues sequences."""

    def roll_out(
        self, context: Batch, steps: int, *, policy: torch.Tensor | None, temperature: float
    ) -> torch.Tensor:
        """Return (B, steps, ...): what follows an unpadded context.

        `policy` is (B, steps) for a model that infers policies, and None for any other.
        Temperature scales the noise; 0 follows the mean.
        """
        ...


class Advance(Protocol):
    """A roll-out under way. However its steps are shared among the calls, they are the same."""

    def __call__(
        self, steps: int, policy: torch.Tensor | None, inputs: torch.Tensor | None
    ) -> torch.Tensor:
        """Return the next steps (B, steps, ...).

        `policy` is (B, steps), as in `RollsOut`. `inputs` is (B, steps, I) or None: the given
        channels of those steps in model units or, for poses, the surroundings of the step before.
        """
        ...


class Simulator(ABC):
    """A mixin for a model that keeps the state of a roll-out. It meets `RollsOut`.

    Attributes:
        takes_style: Whether `start` heeds its `style`.
        takes_inputs: Whether its roll-outs answer their `inputs`.
    """

    takes_style: bool = False
    takes_inputs: bool = False

    @abstractmethod
    def start(
        self, context: Batch, *, temperature: float, style: torch.Tensor | None = None
    ) -> Advance:
        """Read an unpadded context. Where `style` (B, Z) is NaN or None, the context's holds."""

    def roll_out(
        self, context: Batch, steps: int, *, policy: torch.Tensor | None, temperature: float
    ) -> torch.Tensor:
        return self.start(context, temperature=temperature)(steps, policy, None)


def takes_style(model: object) -> TypeGuard[Simulator]:
    return isinstance(model, Simulator) and model.takes_style


def takes_inputs(model: object) -> bool:
    return isinstance(model, Simulator) and model.takes_inputs


def start(
    model: RollsOut, context: Batch, temperature: float, style: torch.Tensor | None
) -> Advance:
    """Begin a roll-out of any model."""
    if isinstance(model, Simulator):
        return model.start(context, temperature=temperature, style=style)

    def whole(steps: int, policy: torch.Tensor | None, inputs: torch.Tensor | None) -> torch.Tensor:
        return model.roll_out(context, steps, policy=policy, temperature=temperature)

    return Replay(whole, context.values.device)


class Replay:
    """Advances a roll-out that keeps no state, by running it again with the same noise.

    Args:
        whole: Returns so many steps from the beginning.
    """

    def __init__(self, whole: Advance, device: torch.device) -> None:
        self._whole = whole
        self._noise = RandomState(device)
        self._steps = 0
        self._policies: list[torch.Tensor] = []

    def __call__(
        self, steps: int, policy: torch.Tensor | None, inputs: torch.Tensor | None
    ) -> torch.Tensor:
        self._steps += steps
        self._policies += [] if policy is None else [policy]
        self._noise.restore()
        policy = torch.cat(self._policies, 1) if self._policies else None
        return self._whole(self._steps, policy, None)[:, -steps:]
