"""A dataset, an encoder and a metric for seqdis."""

from collections.abc import Callable

import numpy as np
from torch import nn

from seqdis.core import (
    Component,
    DataConfig,
    DataDescription,
    Dataset,
    EncodesFactors,
    Evaluation,
    Findings,
    RollsOut,
    Sequences,
    hookimpl,
)


def orbits(config: DataConfig) -> Dataset:
    """A dot circles the centre, one way (label 0) or the other (1)."""
    random, way = np.random.default_rng(0), np.arange(200) % 2
    angle = random.uniform(0, 2 * np.pi, (200, 1)) + 0.4 * (2 * way[:, None] - 1) * np.arange(12)
    dot = random.uniform(3, 6, (200, 1)) * np.exp(1j * angle)
    rows, columns = np.mgrid[-7.5:8, -7.5:8]
    clips = np.exp(-(np.abs(columns + 1j * rows - dot[..., None, None]) ** 2) / 3)
    return Dataset(sequences=Sequences.from_array((255 * clips).astype(np.uint8), way))


def small_cnn(description: DataDescription, channels: int) -> nn.Module:
    """Frames (N, C, H, W) -> grids (N, channels, H/4, W/4). seqdis adds a decoder."""
    return nn.Sequential(
        nn.Conv2d(description.shape[0], 16, 3, 2, 1), nn.SiLU(), nn.Conv2d(16, channels, 3, 2, 1)
    )


def brightness(evaluation: Evaluation) -> Findings:
    """How bright the model's frames are, as a share of the real ones' brightness."""
    run, real = evaluation.run, evaluation.sequences
    if real.kind != "video" or not isinstance(run.model, RollsOut | EncodesFactors):
        return Findings()
    made = (
        run.generate(real, context=1) if isinstance(run.model, RollsOut) else run.reconstruct(real)
    )
    share = float(made.values.mean() / max(real.values.mean(), 1e-9))
    return Findings(
        metrics={"brightness": share},
        summary=(f"Its frames are {share:.0%} as bright as real ones.",),
    )


@hookimpl
def seqdis_register(register: Callable[[Component], None]) -> None:
    register(Component(kind="dataset", name="orbits", target=orbits, summary="A circling dot"))
    register(Component(kind="encoder", name="small-cnn", target=small_cnn, summary="Two layers"))
    register(Component(kind="metric", name="brightness", target=brightness, summary="Made ÷ real"))
