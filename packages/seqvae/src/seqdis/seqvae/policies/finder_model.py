"""The finder as a torch module: a model of its own, or a part of one with a generator."""

from collections.abc import Iterator
from typing import Any, Self

import torch
from torch import Tensor, nn

from seqdis.core import (
    Batch,
    DataDescription,
    Fit,
    InputError,
    Losses,
    Model,
    Objective,
    Stage,
    TrainConfig,
)
from seqdis.core.data.sequences import Array
from seqdis.core.data.stretches import Stretches
from seqdis.core.schedules import Piecewise
from seqdis.seqvae.fitted import store_with
from seqdis.seqvae.policies.finder import PolicyFinder


class FinderModel(PolicyFinder, Model):
    """Its features may be a module, and then train first if they learn.

    Args:
        feature_steps: For how long features with a `loss` train.
        window: The steps in each of their training windows.
        options: Those of `PolicyFinder`.
    """

    _on_device: Tensor

    def __init__(
        self,
        features: Any,
        description: DataDescription,
        *,
        feature_steps: int,
        window: int,
        **options: Any,
    ) -> None:
        super().__init__(features, description, **options)
        self.feature_steps = feature_steps
        self.window = window
        self.register_buffer("_on_device", torch.empty(0), persistent=False)
        store_with(self, **self.parts)
        self.register_load_state_dict_post_hook(_freeze_if_found)
        self.train()

    @property
    def learns(self) -> bool:
        """Whether the features have weights to train."""
        trainable = any(parameter.requires_grad for parameter in self.parameters())
        return trainable and hasattr(self.features, "loss")

    def train(self, mode: bool = True) -> Self:
        """Once policies are found in the features, these must stay as they are."""
        return super().train(mode and self.learns and not self.discovery)

    def without_generator(self) -> Self:
        return self

    def loss(self, batch: Batch) -> Losses:
        loss: Any = getattr(self.features, "loss", None)
        return loss(batch) if loss else Losses(terms={"features": batch.values.new_zeros(())})

    def stages(self, train: TrainConfig) -> Iterator[Stage | Fit]:
        if own := getattr(self.features, "stages", None):
            yield from own(self.feature_steps)
        if not self.learns:
            yield Fit(name="features", fit=lambda _, whole: self.discover(whole))
            return
        peak = 2 * train.learning_rate
        objective = Objective(
            loss=lambda batch, _: self.loss(batch),
            parameters=[each for each in self.features.parameters() if each.requires_grad],
            learning_rate=Piecewise((0, 0), (0.02, peak), (0.45, peak), (1, peak / 10)),
        )
        yield Stage(
            name="features",
            steps=self.feature_steps,
            batch_size=2 * train.batch_size,
            window=self.window,
            objectives=[objective],
            survey=self.discover,
        )

    def policy_path(self, batch: Batch) -> tuple[Tensor, Tensor]:
        found, device = self.label(batch), batch.times.device
        path = torch.as_tensor(found.policy, device=device)
        return path, torch.as_tensor(found.probability, device=device)

    def policy_costs(self, batch: Batch) -> Tensor:
        costs = -self.policy_path(batch)[1].clamp(min=1e-9).log()
        return costs - costs.amin(-1, keepdim=True)

    def policy_posterior(self, batch: Batch) -> Tensor:
        """Return (B, K): the probability of each policy at a step that is drawn at random."""
        weights = batch.present[..., None] + 1e-9
        return (self.policy_path(batch)[1] * weights).sum(1) / weights.sum(1)

    def _on_own_device(self, batch: Stretches | Batch) -> Batch:
        if isinstance(batch, Batch):
            return batch
        return Batch.from_stretches(batch, self._on_device.device)

    @torch.no_grad()
    def _features(self, batch: Stretches | Batch) -> Array:
        if not isinstance(self.features, nn.Module):
            return super()._features(batch)
        batch = self._on_own_device(batch)
        with torch.autocast(batch.values.device.type, enabled=False):
            features = self.features(batch)
        if not isinstance(features, Tensor) or features.shape[:-1] != batch.times.shape:
            raise InputError(
                f"The policy features must map a batch of {tuple(batch.times.shape)} steps to a "
                f"tensor (B, T, F), not to {getattr(features, 'shape', type(features).__name__)}."
            )
        return features.float().where(batch.present[..., None], torch.nan).numpy(force=True)


def _freeze_if_found(finder: FinderModel, _: object) -> None:
    finder.train(finder.training)
