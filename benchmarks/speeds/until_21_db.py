"""Prints the seconds that `pdvae` trains on Moving MNIST until its roll-outs reach 21 dB.

It is a program of its own, as an earlier commit's copy is, so that both start alike.
Its argument is a JSON object of settings.
"""

import json
import math
import sys
import tempfile
import time
from contextlib import suppress
from typing import Any

import numpy as np
import torch
from attrs import evolve
from scipy.optimize import linear_sum_assignment

from seqdis.cli.process import keep_freed_memory
from seqdis.core import Batch, Progress, Registry, train
from seqdis.core.config.resolve import resolve_data
from seqdis.core.reading.dataset import open_dataset

GOAL = 21.0
_CLIPS, _CONTEXT, _HORIZON, _DIRECTIONS = 64, 4, 16, 4
_PROBE_EVERY = 25


class Watch:
    """Scores the model as it trains, on validation clips, with the clock stopped."""

    def __init__(self, settings: dict[str, Any]) -> None:
        installed = Registry.installed()
        self.component = installed.get("model", "pdvae")
        source = installed.get("dataset", "moving-mnist")
        watched = evolve(self.component, target=self._build)
        others = installed.get("preset", "pdvae"), installed.get("encoder", "patch")
        features = installed.get("policy-features", "motion")
        self.registry = Registry([watched, source, features, *others])
        dataset = open_dataset(resolve_data(settings, installed), installed)
        assert dataset.split
        clips = np.asarray(dataset.sequences.select(dataset.split.validation[:_CLIPS]))
        context = clips[:, :_CONTEXT]
        moves = (np.full((len(context), _HORIZON), move) for move in range(_DIRECTIONS))
        self.truths = [torch.tensor(source.load_truth()(context, move)) / 255 for move in moves]
        self.context = Batch.of(torch.tensor(context)[:, :, None] / 255)
        self.started, self.seconds = time.perf_counter(), math.inf

    def _build(self, *arguments: Any) -> Any:
        self.model = self.component.load()(*arguments)
        return self.model

    def __call__(self, progress: Progress) -> None:
        if progress.stage == "features" or progress.step % _PROBE_EVERY:
            return
        paused = time.perf_counter()
        decibels = self._decibels()
        print(
            f"{paused - self.started:.0f} s, step {progress.step}: {decibels:.1f} dB",
            file=sys.stderr,
        )
        if decibels >= GOAL:
            self.seconds = paused - self.started
            raise KeyboardInterrupt
        self.started += time.perf_counter() - paused

    @torch.no_grad()
    def _decibels(self) -> float:
        errors = np.zeros((_DIRECTIONS, _DIRECTIONS))
        for code in range(_DIRECTIONS):
            policy = torch.full((len(self.context.values), _HORIZON), code)
            with torch.random.fork_rng(devices=[]):
                made = self.model.roll_out(self.context, _HORIZON, policy=policy, temperature=0)
            errors[code] = [(made[:, :, 0] - truth).square().mean() for truth in self.truths]
        return -10 * math.log10(errors[linear_sum_assignment(errors)].mean())


if __name__ == "__main__":
    keep_freed_memory()
    settings = {"data.source": "moving-mnist", "train.device": "cpu", **json.loads(sys.argv[1])}
    watch = Watch(settings)
    with tempfile.TemporaryDirectory() as out, suppress(KeyboardInterrupt):
        train(settings=settings, out=out, registry=watch.registry, progress=watch)
    print(watch.seconds)
