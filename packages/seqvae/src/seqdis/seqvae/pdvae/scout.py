"""The first stage of training: group the sequences by what happens in them."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from seqdis.core import Batch, BatchSource, Losses, Objective, Stage, TrainConfig
from seqdis.core.schedules import Piecewise
from seqdis.seqvae.pdvae.actions import ACTION_SIZE, FrameActions
from seqdis.seqvae.pdvae.clustering import spectral_groups

_ANCHORS = 1024
_DRAWS = 2048
_PAIRS = 3


class Scout(nn.Module):
    """Describes a window by the mean and spread of its actions, and clusters the descriptions.

    The spread is what tells swaying to and fro from standing still. A new window belongs to the
    group of the nearest clustered one.
    """

    anchors: Tensor
    groups: Tensor

    def __init__(self, actions: FrameActions, *, window: int, steps: int) -> None:
        super().__init__()
        self.actions = actions
        self.window = window
        self.steps = steps
        self.register_buffer("anchors", torch.zeros(_ANCHORS, 2 * ACTION_SIZE))
        self.register_buffer("groups", torch.zeros(_ANCHORS, dtype=torch.long))

    def stage(self, train: TrainConfig, finish: Callable[[BatchSource], None]) -> Stage:
        peak = 2 * train.learning_rate
        objective = Objective(
            loss=self._loss,
            parameters=list(self.parameters()),
            learning_rate=Piecewise((0, 0), (0.02, peak), (0.45, peak), (1, peak / 10)),
        )
        return Stage(
            name="scout",
            steps=self.steps,
            batch_size=2 * train.batch_size,
            window=self.window,
            objectives=[objective],
            finish=finish,
        )

    @torch.no_grad()
    def form_groups(self, source: BatchSource, count: int) -> Tensor:
        """Cluster training windows into `count` groups, the largest first. Return their shares."""
        places, descriptions = [], []
        for _ in range(_DRAWS // 32):
            batch = source.sample(32, self.window)
            places.append(torch.stack([batch.ids, batch.times[:, 0] // self.window], 1))
            descriptions.append(self._describe(batch))
        # Overlapping windows are near copies, and would form an island for each sequence.
        _, first = np.unique(torch.cat(places).numpy(force=True), axis=0, return_index=True)
        points = torch.cat(descriptions).numpy(force=True)[np.sort(first)[:_ANCHORS]]
        groups = spectral_groups(points, count)
        filled = np.arange(_ANCHORS) % len(points)
        self.anchors.copy_(torch.from_numpy(points[filled]))
        self.groups.copy_(torch.from_numpy(groups[filled]))
        return torch.from_numpy(np.bincount(groups, minlength=count) / len(groups))

    @torch.no_grad()
    def group_of(self, batch: Batch) -> Tensor:
        """Return (B,)."""
        distances = (self._describe(batch)[:, None] - self.anchors).square().sum(-1)
        return self.groups[distances.argmin(1)]

    def _describe(self, batch: Batch) -> Tensor:
        paired = batch.present[:, :-1] & batch.present[:, 1:]
        actions = self.actions(batch.values[:, :-1], batch.values[:, 1:], paired).float()
        weights = (paired / paired.sum(1, keepdim=True).clamp(min=1))[..., None]
        mean = (weights * actions).sum(1)
        spread = (weights * (actions - mean[:, None]).square()).sum(1).sqrt()
        return torch.cat([mean, spread], 1)

    def _loss(self, batch: Batch, _: Tensor) -> Losses:
        device = batch.values.device
        rows = torch.arange(len(batch.values), device=device)[:, None]
        # One pair from each third of the window.
        places = torch.arange(_PAIRS, device=device) + torch.rand(len(rows), _PAIRS, device=device)
        first = (places / _PAIRS * (batch.lengths[:, None] - 1)).long().clamp(max=self.window - 2)
        paired = batch.present[rows, first] & batch.present[rows, first + 1]
        return self.actions.loss(batch.values[rows, first], batch.values[rows, first + 1], paired)
