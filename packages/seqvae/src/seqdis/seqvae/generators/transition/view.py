"""What the sampled transition takes for a state, and the way back from states to steps."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

import torch
from torch import Tensor, nn

from seqdis.core import Batch, DataDescription, Losses, Stage, TrainConfig

_MOST_VALUES = 2**24


class View(nn.Module, ABC):
    """Turns steps into a few numbers each, and such numbers into steps.

    Attributes:
        size: Numbers in a state.
        variation: By about what share of their spread training shifts and scales the numbers, to
            stand in for subjects that it has not seen.
        fade_steps: How long a change of policy takes that the data does not show. 1 is at once.
        strays: The share of training windows whose past is pulled towards another's.
        remembered: Steps of a training window, and so the most of a context that is used.
        reach: How many steps ahead a waypoint lies, at most.
        most_steps: How many steps of the data the transition learns from, at most.
    """

    size: int
    variation: float = 0.0
    fade_steps: int = 8
    strays: float = 0.0
    remembered: int = 64
    reach: int = 8
    most_steps: int = 2**15

    def stages(self, train: TrainConfig) -> Iterable[Stage]:
        """Describe the training of its own parts, which knows nothing of the policies."""
        return ()

    def loss(self, batch: Batch) -> Losses:
        """Return the losses of its own parts on a batch of the data."""
        return Losses(terms={})

    @abstractmethod
    def states(self, batch: Batch) -> Tensor:
        """Return (B, T, size), with NaN for what is not known."""

    @abstractmethod
    def draw(self, context: Batch, states: Tensor) -> Tensor:
        """Return the steps (B, S, ...) that have these states (B, S, size), after a context."""


class SeriesView(View):
    """A series is its own state."""

    variation = 0.1

    def __init__(self, description: DataDescription) -> None:
        super().__init__()
        self.size = description.shape[0]
        self.most_steps = _MOST_VALUES // self.size

    def states(self, batch: Batch) -> Tensor:
        return batch.values.where(batch.mask, torch.nan)

    def draw(self, context: Batch, states: Tensor) -> Tensor:
        return states
