"""A model whose answers can be worked out by hand, for tests of what surrounds a model."""

import torch
from torch import nn

from seqdis.core import (
    Component,
    DataConfig,
    Losses,
    Model,
    ModelConfig,
    Preset,
    TrainConfig,
)
from seqdis.core.schedules import Piecewise

BRIGHT = 0.1


class Threshold(Model):
    """Policy 1 holds where the last channel is above its mean, or a frame is bright.

    Policy 0 goes on as the context ended, and policy 1 with the channels' means.
    """

    policies = 2

    def __init__(self, config, description, registry):
        super().__init__()
        self.level = nn.Parameter(torch.zeros(()))

    def loss(self, batch):
        error = ((batch.values - self.level) * batch.mask).square().mean()
        return Losses(terms={"error": error})

    def stages(self, train):
        return [self.plain_stage(train, 8, Piecewise((0, 0.1)), name="fit")]

    def policy_costs(self, batch):
        values = batch.values
        signal = values[..., -1] if values.ndim == 3 else values.mean((2, 3, 4)) - BRIGHT
        return torch.stack([signal, -signal], -1)

    def policy_posterior(self, batch):
        return (-self.policy_costs(batch).mean(1)).softmax(-1)

    def policy_path(self, batch):
        costs = self.policy_costs(batch)
        return costs.argmin(-1), (-costs).softmax(-1)

    def roll_out(self, context, steps, *, policy, temperature):
        last = context.values[:, -1:]
        return last * (1 - policy).reshape(*policy.shape, *[1] * (last.ndim - 2))


COMPONENTS = (
    Component(kind="model", name="threshold", target=Threshold),
    Component(
        kind="preset",
        name="threshold",
        target=Preset(
            model=ModelConfig(name="threshold"),
            data=DataConfig(source="moving-digits"),
            train=TrainConfig(steps=3, batch_size=64, device="cpu"),
            by_kind={"series": {"train.log_every": 7}},
        ),
    ),
)
