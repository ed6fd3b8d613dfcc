"""Views: encoders from the data's steps to the forecaster's states, and decoders back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from seqdis.core import Batch, DataDescription, Losses, Stage, TrainConfig
from seqdis.seqvae.generators.transition import augmentation
from seqdis.seqvae.generators.transition.augmentation import Augmented
from seqdis.seqvae.generators.transition.transition import SampledTransition

_MAX_VALUES = 2**24
# The shares of a series' windows whose history is corrupted, without and with inputs or partners.
_CORRUPTED, _CORRUPTED_DRIVEN = 0.25, 0.5
# Below this unexplained variance, fewer histories are corrupted, as that only costs precision.
_MUCH_UNEXPLAINED = 0.2


class View(nn.Module, ABC):
    """Maps steps to low-dimensional states, and states back to steps.

    Attributes:
        size: Dimensions of a state.
        inputs: Dimensions that are given beside it.
        lags: How many earlier states a linear forecast sees. With 0 there is none.
        variation: By about what share of their spread training shifts and scales the states, to
            stand in for subjects that it has not seen.
        fade_steps: How long a change of policy takes that the data does not show. 1 is at once.
        mixup: The share of training windows whose history is pulled towards another's.
        remembered: Steps of a training window, and so the most of a context that is used.
        reach: How many steps ahead a waypoint lies, at most.
        most_steps: How many steps of the data the transition learns from, at most.
    """

    size: int
    inputs: int = 0
    lags: int = 0
    variation: float = 0.0
    fade_steps: int = 8
    mixup: float = 0.0
    remembered: int = 64
    reach: int = 8
    most_steps: int = 2**15

    def stages(self, train: TrainConfig) -> Iterable[Stage]:
        """Describe the training of its own parts, which knows nothing of the policies."""
        return ()

    def loss(self, batch: Batch) -> Losses:
        """Return the losses of its own parts on a batch of the data."""
        return Losses(terms={})

    def augment(self, states: Tensor, codes: Tensor, transition: SampledTransition) -> Augmented:
        """Vary training windows (B, T, size + inputs) and their codes."""
        spread = transition.spread
        states = augmentation.scaled_and_shifted(states, spread, self.variation)
        states, codes = augmentation.spliced(states, codes, self.fade_steps)
        return Augmented(states, codes, augmentation.noise_and_mixup(states, spread, self.mixup))

    @abstractmethod
    def states(self, batch: Batch) -> Tensor:
        """Return (B, T, size + inputs), with NaN for what is not known."""

    @abstractmethod
    def renderer(self, context: Batch) -> Callable[[Tensor], Tensor]:
        """Return a function from the next states and inputs (B, S, ...) to their steps."""


class SeriesView(View):
    """A series is its own state. Its inputs are its given channels, or a body's surroundings."""

    def __init__(self, description: DataDescription, lags: int) -> None:
        super().__init__()
        self.description = description
        self.order = [*description.outputs, *description.inputs]
        self.size, self.lags = len(description.outputs), lags
        self.inputs = description.body.senses if description.body else len(description.inputs)
        self.most_steps = _MAX_VALUES // (self.size + self.inputs)

    def states(self, batch: Batch) -> Tensor:
        values = batch.values.where(batch.mask, torch.nan)[..., self.order]
        if batch.surroundings is None:
            return values
        # A step answers the surroundings that the step before it led to.
        return torch.cat(
            [values, pad(batch.surroundings[:, :-1], (0, 0, 1, 0), value=torch.nan)], -1
        )

    def renderer(self, context: Batch) -> Callable[[Tensor], Tensor]:
        columns = np.argsort(self.order).tolist()
        return lambda states: states[..., columns]

    def augment(self, states: Tensor, codes: Tensor, transition: SampledTransition) -> Augmented:
        spliced, codes = augmentation.spliced(states, codes, self.fade_steps)
        faded = (spliced - states)[..., : self.size].nan_to_num().abs().amax(1, keepdim=True)
        corrupted, errors = self._corrupted(spliced)
        needed = (transition.unexplained / _MUCH_UNEXPLAINED).clamp(max=1)
        share = _CORRUPTED_DRIVEN * needed if self.description.driven else _CORRUPTED
        chosen = torch.rand_like(errors[:, :1, :1]) < share
        errors = chosen * errors
        error_std = errors.square().mean(1, keepdim=True).sqrt()
        added = error_std + faded * transition.reach / self.fade_steps
        return Augmented(corrupted.where(chosen, spliced), codes, errors, added / 2)

    def _corrupted(self, states: Tensor) -> tuple[Tensor, Tensor]:
        """Return a series, and errors of its history that only the inputs and the code can undo."""
        data, own = self.description, states[..., : self.size]
        if data.inputs:
            return states, augmentation.noise_and_mixup(own, 0, 1)
        if not data.driven:
            return states, augmentation.drift(own)
        states, errors = augmentation.partner_rotated(states, self.size, data.scale[-1])
        return states, errors + augmentation.drift(own)
