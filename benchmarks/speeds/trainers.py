"""pythae's own VAE, through its trainer and through ours. Each ends with its model on disk."""

import copy
import logging
import tempfile
from contextlib import redirect_stderr
from io import StringIO
from typing import Any

import torch

from seqdis.core import (
    Batch,
    Component,
    DataConfig,
    Losses,
    Model,
    ModelConfig,
    Preset,
    Registry,
    Stage,
    TrainConfig,
    train,
)
from seqdis.core.schedules import Piecewise
from seqdis.data.datasets.components import MovingConfig
from seqdis.data.datasets.moving import moving_digits
from speeds.timing import Row, in_turns

_BATCH, _RATE, _EPOCHS, _IMAGES = 64, 1e-3, 8, 4096


class _Wrapped(Model):
    def __init__(self, vae: Any) -> None:
        super().__init__()
        self.vae = vae

    def loss(self, batch: Batch) -> Losses:
        return Losses(terms={"elbo": self.vae({"data": batch.values[:, 0]}).loss})

    def stages(self, train: TrainConfig) -> list[Stage]:
        return [self.plain_stage(train, 1, Piecewise((0, _RATE)))]


def row() -> Row:
    from pythae.data.datasets import BaseDataset
    from pythae.models import VAE, VAEConfig
    from pythae.trainers import BaseTrainer, BaseTrainerConfig

    logging.disable(logging.INFO)
    frames = moving_digits(MovingConfig(source="")).sequences.values[:_IMAGES]
    images = torch.tensor(frames[:, None] / 255, dtype=torch.float32)
    untrained = VAE(VAEConfig(input_dim=tuple(images.shape[1:]), latent_dim=16))
    steps = _EPOCHS * _IMAGES // _BATCH
    preset = Preset(
        model=ModelConfig(name="vae"),
        data=DataConfig(source="<memory>"),
        train=TrainConfig(steps=steps, batch_size=_BATCH, device="cpu", clip_norm=1e9),
    )
    model = Component(
        kind="model", name="vae", target=lambda *_: _Wrapped(copy.deepcopy(untrained))
    )
    registry = Registry([model, Component(kind="preset", name="vae", target=preset)])
    trained = {}

    def theirs() -> None:
        with tempfile.TemporaryDirectory() as out, redirect_stderr(StringIO()):
            config = BaseTrainerConfig(
                output_dir=out,
                num_epochs=_EPOCHS,
                learning_rate=_RATE,
                per_device_train_batch_size=_BATCH,
                optimizer_params={"betas": (0.9, 0.99)},
                no_cuda=True,
            )
            trained["theirs"] = vae = copy.deepcopy(untrained)
            BaseTrainer(vae, BaseDataset(images, torch.zeros(_IMAGES)), None, config).train()

    def ours() -> None:
        with tempfile.TemporaryDirectory() as out:
            run = train("vae", data=frames[:, None], out=out, registry=registry)
            trained["ours"] = run.model.get_submodule("vae")

    theirs()
    ours()
    # The two draw their batches in different orders, so they can only end equally good.
    losses = [trained[side]({"data": images}).loss.item() for side in ("theirs", "ours")]
    assert abs(losses[1] / losses[0] - 1) < 0.1, losses
    timed = in_turns(theirs, ours, rounds=3, seconds=0, warm_up=0)
    note = "final loss {:.1f} / {:.1f}".format(*losses)
    return Row(f"pythae's VAE, {steps} steps", "`pythae`'s trainer", "1.2×", *timed, note)
