"""What each of two ranks does for test_ranks.py. It leaves its results in the given folder."""

import copy
import os
import signal
import sys
from pathlib import Path
from unittest import mock

import torch
from torch.nn.modules.batchnorm import _BatchNorm
from torch.utils._python_dispatch import TorchDispatchMode
from toys import DOUBLING, drifting_blobs, line_registry, shrunk

from seqdis.core import DataDescription, InputError, Registry, Sequences, train
from seqdis.core.building import build_model
from seqdis.core.compute import ranks
from seqdis.core.config.resolve import resolve
from seqdis.core.data.windows import Windows
from seqdis.core.sweep import sweep
from seqdis.core.training.step import ParallelStep
from seqdis.core.training.trainer import calibrate, make_step

CPU = torch.device("cpu")
CLIPS = Sequences.from_array(*drifting_blobs(20, 6, (8, 8)))
MODELS = [part.name for part in Registry.installed().of_kind("model")]
COMPARED = ["pdvae", "tdvae", "pdvae-paper", "favae-paper"]


class ConstantNoise(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        drawn = torch.Tag.nondeterministic_seeded in function.tags
        return result.fill_(0.3 if result.is_floating_point() else 1) if drawn else result


class OneBatch:
    """The same windows each time, of which a rank gets half."""

    def __init__(self, windows):
        self.windows = windows

    def sample(self, size, length):
        return self.windows.cut(torch.arange(8), torch.zeros(8, dtype=torch.long), length)

    def sample_share(self, size, length):
        return self.sample(size, length).rows(list(range(8))[4 * ranks.rank() :][:4])


def first_steps(preset, changes=()):
    """Yield each stage's step. The sequences differ in length, and so the ranks' shares."""
    registry = Registry.installed()
    clips = Sequences.from_arrays(
        [clip[: 3 + n // 2] for n, clip in enumerate(drifting_blobs(8)[0])]
    )
    description = DataDescription.of(clips)
    settings = {"preset": preset, "data.source": "<memory>", "train.max_steps": 1, **shrunk(preset)}
    config = resolve(settings | dict(changes), registry, "video")
    source = OneBatch(Windows(clips, description, CPU))
    torch.manual_seed(0)
    model = build_model(config, description, registry)
    with ranks.alone():
        calibrate(model, source)
    for norm in (module for module in model.modules() if isinstance(module, _BatchNorm)):
        norm.eval()
    for stage in model.stages(config.train):
        if getattr(stage, "objectives", None):
            yield make_step(model, stage, source, config.train, CPU)


def gradient(step, batch):
    with ConstantNoise():
        step._prepare_update(0, batch)
    return torch.cat([each.grad.flatten() for each in step.stage.objectives[0].parameters])


def gradients(preset):
    steps = first_steps(preset, {"model.transition": "gaussian"} if preset == "pdvae" else {})
    return {step.stage.name: gradient(step, step._sample()) for step in steps}


def video_generator_gradient(rows=None):
    """Unclipped, on these rows of the batch or else on this rank's. Each rank has its own pool."""
    [step] = first_steps("pdvae")
    batch = step._sample() if rows is None else step._sample().rows(rows)
    with mock.patch.object(torch.nn.utils, "clip_grad_norm_"):
        return gradient(step, batch)


def line(out, **options):
    options = {"data": DOUBLING, **options}
    return train("line", out=out, registry=line_registry(), **options).model.state_dict()


def weights_before_each_broadcast(name, out):
    """Rank 0's weights are sent round after a stage, which would hide ranks that had drifted."""
    models, seen, lead = [], [], ranks.lead

    def look(model):
        models.append(model)
        shared = {key: one for key, one in model.state_dict().items() if "pool." not in key}
        seen.append(copy.deepcopy(shared))

    def watched(model, work):
        look(model)
        lead(model, work)

    # Dead codes are reset after 20 steps.
    steps, settings = 21 if name == "hqa" else 3, shrunk(name) | {"train.batch_size": 8}
    with mock.patch.object(ranks, "lead", watched):
        train(name, data=CLIPS, out=out / name, steps=steps, settings=settings, device="cpu")
    look(models[0])
    return seen


def refusal(work):
    try:
        work()
    except InputError as error:
        return str(error)


def everything(out):
    own = out / f"rank-{ranks.rank()}"
    found = {
        "weights": {name: weights_before_each_broadcast(name, own) for name in MODELS},
        "gradients": {preset: gradients(preset) for preset in COMPARED},
        "video generator": video_generator_gradient(),
        "unbroken": line(own / "unbroken"),
        "occupied": refusal(lambda: line(own / "unbroken")),
        "other data": refusal(lambda: line(own / "other", data=DOUBLING + ranks.rank())),
    }
    source = Windows(CLIPS, DataDescription.of(CLIPS), CPU)
    found["drawn"] = set(source.sample_share(500, 6).ids.tolist())
    found["ran"] = []
    swept = sweep(
        "line",
        seeds=3,
        data=DOUBLING,
        out=out / "sweep",
        steps=3,
        registry=line_registry(),
        progress=lambda path, *_: found["ran"].append(path.name),
    )
    found["swept"] = [run.error for run in swept.runs]
    return found


def die(out):
    """Rank 1 is killed in the midst of the second stage."""
    take_step = ParallelStep.__call__

    def step(self, done):
        if (ranks.rank(), self.stage.name, done) == (1, "second", 30):
            os.kill(os.getpid(), signal.SIGKILL)
        return take_step(self, done)

    with mock.patch.object(ParallelStep, "__call__", step):
        line(out / "rank-0" / "killed")


if __name__ == "__main__":
    task, out = sys.argv[1], Path(sys.argv[2])
    with ranks.joined():
        if task == "die":
            die(out)
        found = everything(out)
        found["resumed"] = line(out / f"rank-{ranks.rank()}" / "killed", resume=True)
        torch.save(found, out / f"found-{ranks.rank()}.pt")
