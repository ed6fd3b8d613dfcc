"""Small data and a small model, for tests of the machinery."""

import numpy as np
import torch
from attrs import fields, frozen
from torch import nn

from seqdis.core import (
    Component,
    DataConfig,
    Losses,
    Model,
    ModelConfig,
    Objective,
    Preset,
    Registry,
    Stage,
    TrainConfig,
)
from seqdis.core.schedules import Piecewise

TINY = {
    "model.features": 8,
    "model.memory": 4,
    "model.state": 4,
    "model.width": 16,
    "train.batch_size": 4,
    "train.device": "cpu",
}


def drifting_blobs(count=40, length=8, size=(12, 12), seed=0):
    """Return uint8 clips of a blob that moves right (0) or down (1), and which."""
    random = np.random.default_rng(seed)
    labels = np.arange(count) % 2
    start = random.uniform(1, 4, (2, count, 1, 1, 1))
    travelled = np.arange(length)[:, None, None] * (min(size) - 5) / length
    down = labels[:, None, None, None]
    rows, columns = np.mgrid[: size[0], : size[1]]
    squared = (rows - start[0] - down * travelled) ** 2
    squared = squared + (columns - start[1] - (1 - down) * travelled) ** 2
    return (255 * np.exp(-squared / 4)).astype(np.uint8), labels


def doubling_series(count=20, seed=0):
    """Return (count, 6, 2), whose second channel is twice the first, plus 5."""
    first = np.random.default_rng(seed).normal(size=(count, 6, 1))
    return np.concatenate([first, 2 * first + 5], axis=-1)


DOUBLING = doubling_series()


def shrunk(preset):
    """Return the settings that make a preset's model tiny, as far as it has those options."""
    small = {
        **dict.fromkeys(["features", "memory", "state", "belief", "code_size", "content"], 4),
        **dict.fromkeys(["encoder_widths", "decoder_widths"], (4,)),
        "width": 8,
        "transition_width": 8,
        "codes": 8,
        "layer_batch_size": 4,
    }
    options = {
        part.name for part in fields(type(Registry.installed().get("preset", preset).load().model))
    }
    return {f"model.{name}": value for name, value in small.items() if name in options}


@frozen(kw_only=True)
class LineConfig(ModelConfig):
    name: str = "line"
    noise: float = 0.01
    breaks_at: float = 2.0
    sizes: tuple[int, ...] = (1, 2)
    note: str | None = "none given"


class Line(Model):
    """Predicts a series' second channel from its first, in two stages; the second has two turns."""

    def __init__(self, config, description, registry):
        super().__init__()
        self.config = config
        self.slope = nn.Parameter(torch.zeros(()))
        self.echo = nn.Parameter(torch.zeros(()))
        self.register_buffer("calls", torch.zeros(2))

    def loss(self, batch, progress=None):
        x, y = batch.values.unbind(-1)
        error = (self.slope * (x + self.config.noise * torch.randn_like(x)) - y).square().mean()
        if progress is not None:
            error = error + torch.where(progress > self.config.breaks_at, torch.nan, 0)
        return Losses(terms={"error": error}, weights={"error": 3.0}, statistics={"x": x.mean()})

    def stages(self, train):
        rate = Piecewise((0, train.learning_rate), (1, 0))
        fit = Objective(loss=self.loss, parameters=[self.slope], learning_rate=rate)
        follow = Objective(
            loss=lambda *_: Losses(terms={"gap": (self.echo - self.slope).square()}),
            parameters=[self.echo],
            learning_rate=rate,
            optimizer="radam",
        )
        for name, objectives in (("first", [fit]), ("second", [fit, follow])):
            yield Stage(
                name=name,
                steps=train.steps,
                batch_size=train.batch_size,
                window=4,
                objectives=objectives,
                between_steps=lambda _: self.calls[0].add_(1),
                finish=lambda _: self.calls[1].add_(1),
            )


def line_registry():
    preset = Preset(
        model=LineConfig(),
        data=DataConfig(source="<memory>"),
        train=TrainConfig(steps=60, learning_rate=0.1, device="cpu", checkpoint_every=7),
    )
    return Registry(
        [
            Component(kind="model", name="line", target=Line, config=LineConfig),
            Component(kind="preset", name="line", target=preset),
        ]
    )


def same_weights(first, second):
    a, b = first.model.state_dict(), second.model.state_dict()
    return a.keys() == b.keys() and all(torch.equal(a[name], b[name]) for name in a)


def interrupt_at(stage, step):
    """Return a progress callback that presses Ctrl-C."""

    def callback(progress):
        if (progress.stage, progress.step) == (stage, step):
            raise KeyboardInterrupt

    return callback
