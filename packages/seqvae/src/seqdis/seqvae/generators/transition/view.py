"""What the sampled transition takes for a state, and the way back from states to steps."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from seqdis.core import Batch, DataDescription, Losses, Stage, TrainConfig

_MOST_VALUES = 2**24


class View(nn.Module, ABC):
    """Turns steps into a few numbers each, and such numbers into steps.

    Attributes:
        size: Numbers in a state.
        inputs: Numbers that are given beside it.
        lags: How many earlier states a linear forecast sees. With 0 there is none.
        variation: By about what share of their spread training shifts and scales the numbers, to
            stand in for subjects that it has not seen.
        fade_steps: How long a change of policy takes that the data does not show. 1 is at once.
        strays: The share of training windows whose past is pulled towards another's.
        remembered: Steps of a training window, and so the most of a context that is used.
        reach: How many steps ahead a waypoint lies, at most.
        most_steps: How many steps of the data the transition learns from, at most.
    """

    size: int
    inputs: int = 0
    lags: int = 0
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
        """Return (B, T, size + inputs), with NaN for what is not known."""

    @abstractmethod
    def draw(self, context: Batch, states: Tensor) -> Tensor:
        """Return the steps (B, S, ...) that have these states and inputs, after a context."""


class SeriesView(View):
    """A series is its own state. Its inputs are its given channels, or a body's surroundings."""

    def __init__(self, description: DataDescription, lags: int) -> None:
        super().__init__()
        self.order = [*description.outputs, *description.inputs]
        self.size, self.lags = len(description.outputs), lags
        self.inputs = description.body.senses if description.body else len(description.inputs)
        self.most_steps = _MOST_VALUES // (self.size + self.inputs)

    def states(self, batch: Batch) -> Tensor:
        values = batch.values.where(batch.mask, torch.nan)[..., self.order]
        if batch.surroundings is None:
            return values
        # A step answers the surroundings that the step before it led to.
        return torch.cat(
            [values, pad(batch.surroundings[:, :-1], (0, 0, 1, 0), value=torch.nan)], -1
        )

    def draw(self, context: Batch, states: Tensor) -> Tensor:
        return states[..., np.argsort(self.order).tolist()]
