"""What a model offers the trainer."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal, Protocol, runtime_checkable

import torch
from attrs import field, frozen
from torch import Tensor, nn

from seqdis.core.config.sections import TrainConfig
from seqdis.core.data.batch import Batch, BatchSource
from seqdis.core.data.whole_sequences import WholeSequences
from seqdis.core.schedules import Schedule

OptimizerName = Literal["adam", "radam", "muon"]


@frozen(kw_only=True, eq=False)
class Losses:
    """Scalars by name.

    Attributes:
        terms: What is minimised, unweighted.
        weights: The factor of each term. 1 where absent.
        statistics: Logged, but not minimised.
    """

    terms: Mapping[str, Tensor]
    weights: Mapping[str, float | Tensor] = field(factory=dict)
    statistics: Mapping[str, Tensor] = field(factory=dict)

    @property
    def total(self) -> Tensor:
        weighted = [term.float() * self.weights.get(name, 1) for name, term in self.terms.items()]
        return torch.stack(weighted).sum()

    def __or__(self, other: "Losses") -> "Losses":
        return Losses(
            terms={**self.terms, **other.terms},
            weights={**self.weights, **other.weights},
            statistics={**self.statistics, **other.statistics},
        )


@frozen(kw_only=True, eq=False)
class Objective:
    """One optimiser and what it minimises.

    Attributes:
        loss: Maps a batch and the stage's progress, a scalar in [0, 1] on the device, to losses.
            It must not sync with the host, nor keep state outside parameters and buffers.
        clip_norm: None takes `train.clip_norm`.
    """

    loss: Callable[[Batch, Tensor], Losses]
    parameters: Sequence[nn.Parameter]
    learning_rate: Schedule
    optimizer: OptimizerName = "adam"
    betas: tuple[float, float] = (0.9, 0.99)
    clip_norm: float | None = None


@frozen(kw_only=True, eq=False)
class Stage:
    """A stretch of training. In each step the objectives take turns on one batch.

    Attributes:
        name: Unique within the model.
        window: Steps in each training window.
        between_steps: Called with the number of steps done, outside any graph. It may sync, and
            must change tensors in place.
        finish: Called once after the last step, with the training data.
        survey: The same, for work that needs whole stretches of it.
        mark: Maps a batch to a number for each step, (B, T), which the stage's batches then carry
            as `marks`. It may sync, and must not change while the stage trains.
        derive: Maps whole stretches, once, to any others, from which the stage's batches are then
            cut. The same holds for it.
        most_derived: How many steps of the data that is done for, at most.
        begin: Called once before the first step, with the stage's batches.
    """

    name: str
    steps: int
    batch_size: int
    window: int
    objectives: Sequence[Objective]
    between_steps: Callable[[int], None] | None = None
    finish: Callable[[BatchSource], None] | None = None
    survey: Callable[[WholeSequences], None] | None = None
    mark: Callable[[Batch], Tensor] | None = None
    derive: Callable[[Batch], Batch] | None = None
    most_derived: int = 2**20
    begin: Callable[[BatchSource], None] | None = None


@frozen(kw_only=True, eq=False)
class Fit:
    """A part of training that takes no gradient steps, such as a clustering or a regression.

    Attributes:
        name: Unique within the model.
        fit: Called once, on rank 0 for all, with the training data as batches and whole.
    """

    name: str
    fit: Callable[[BatchSource, WholeSequences], None]


@runtime_checkable
class Calibrated(Protocol):
    """A module that sets buffers from a sample of the training data, before training."""

    def calibrate(self, batch: Batch) -> None: ...


class Model(nn.Module, ABC):
    """A module that the trainer can run. All that it learns must be in its state dict.

    Attributes:
        reads_labels: Only if this is true do its training batches carry labels.
    """

    reads_labels = False

    @abstractmethod
    def loss(self, batch: Batch) -> Losses:
        """Return the losses of the last stage, as they stand at its end."""

    @abstractmethod
    def stages(self, train: TrainConfig) -> Iterable[Stage | Fit]:
        """Describe training, once the model is on its device.

        A generator is resumed only after a stage has ended, so later stages may depend on it.
        """

    def plain_stage(
        self,
        train: TrainConfig,
        window: int,
        learning_rate: Schedule,
        *,
        name: str = "main",
        optimizer: OptimizerName = "adam",
    ) -> Stage:
        """Return the stage in which every parameter that is not frozen minimises `loss`.

        If `loss` has an argument `progress`, it gets that of the stage, as `CapacityLoss` needs.
        """
        loss: Callable[..., Losses] = self.loss
        scheduled = "progress" in inspect.signature(loss).parameters
        objective = Objective(
            loss=lambda batch, at: loss(batch, progress=at) if scheduled else loss(batch),
            parameters=[parameter for parameter in self.parameters() if parameter.requires_grad],
            learning_rate=learning_rate,
            optimizer=optimizer,
        )
        return Stage(
            name=name,
            steps=train.steps,
            batch_size=train.batch_size,
            window=window,
            objectives=[objective],
        )
