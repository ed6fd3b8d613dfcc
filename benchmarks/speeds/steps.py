"""Our training step against the same model in the loop that one would write by hand."""

import copy
from collections.abc import Iterator, Mapping
from itertools import chain, repeat
from typing import Any

import torch
from attrs import evolve
from torch import Tensor
from torch.utils.data import DataLoader, RandomSampler, TensorDataset
from torch.utils.flop_counter import FlopCounterMode

from seqdis.core import Batch, DataDescription, Fit, Model, Registry, Stage, TrainConfig
from seqdis.core.building import build_model
from seqdis.core.config.resolve import resolve
from seqdis.core.data.whole_sequences import WholeSequences
from seqdis.core.data.windows import Windows
from seqdis.core.reading.training_data import prepare
from seqdis.core.training.muon import Muon
from seqdis.core.training.trainer import Trainer, calibrate, make_step
from speeds.timing import Row, in_turns

_WINDOWS = 2048
_CHECKED_STEPS = 5
# Dense bfloat16, from NVIDIA's data sheets of the SXM cards.
_PEAK_FLOPS = {"H100": 989e12, "H200": 989e12, "A100": 312e12}


class Setting:
    """A preset's untrained model, its data, and one of its stages."""

    def __init__(self, settings: Mapping[str, Any], stage: str, device: torch.device) -> None:
        registry = Registry.installed()
        data = prepare(resolve(settings, registry).data, registry)
        self.config = resolve(settings, registry, data.dataset.sequences.kind)
        self.stage_name, self.device = stage, device
        description = DataDescription.of(data.parts.train, wraps=data.dataset.wraps)
        stream = data.dataset.stream
        self.source = stream(device) if stream else Windows(data.parts.train, description, device)
        torch.manual_seed(0)
        self.model = build_model(self.config, description, registry).to(device)
        calibrate(self.model, self.source)
        whole = WholeSequences(data.parts.train, description, device)
        trainer = Trainer(
            model=self.model,
            source=self.source,
            validation=None,
            whole=whole,
            config=self.config.train,
            device=device,
            folder=None,
        )
        for planned in self.model.eval().stages(self.config.train):
            if isinstance(planned, Fit):
                planned.fit(self.source, whole)
                continue
            if planned.name == stage:
                self.source = trainer.for_stage(planned).source
                if planned.begin:
                    planned.begin(self.source)
                break
            if planned.survey:
                planned.survey(whole)
        self.model.train()

    def fresh(self) -> tuple[Model, Stage]:
        model = copy.deepcopy(self.model)
        stages = (one for one in model.stages(self.config.train) if isinstance(one, Stage))
        return model, next(stage for stage in stages if stage.name == self.stage_name)


class PlainLoop:
    """Eager float32, the same optimiser unfused, and a `DataLoader` over windows cut beforehand."""

    def __init__(self, stage: Stage, train: TrainConfig, batches: Iterator[Batch]) -> None:
        self.stage, self.train, self.batches = stage, train, batches
        (self.objective,) = stage.objectives
        kind = Muon if self.objective.optimizer == "muon" else torch.optim.Adam
        self.optimizer = kind(self.objective.parameters, betas=self.objective.betas)

    def __call__(self, done: int) -> Tensor:
        torch.set_flush_denormal(False)
        batch = next(self.batches)
        progress = torch.tensor((done + 0.5) / self.stage.steps)
        self.optimizer.param_groups[0]["lr"] = self.objective.learning_rate(progress).item()
        self.optimizer.zero_grad()
        loss = self.objective.loss(batch, progress.to(batch.values.device)).total
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.objective.parameters, self.train.clip_norm)
        self.optimizer.step()
        return loss.detach()


def compare(work: str, target: str, setting: Setting) -> Row:
    train, device = setting.config.train, setting.device
    _check_equal(setting)
    _, stage = setting.fresh()
    drawn = setting.source.sample(_WINDOWS, stage.window)
    windows = TensorDataset(*(one.cpu() for one in (drawn.values, drawn.marks) if one is not None))
    sampler = RandomSampler(windows, replacement=True)
    loader = DataLoader(windows, stage.batch_size, sampler=sampler, drop_last=True)
    batches = (
        evolve(Batch.of(values.to(device)), marks=marks[0].to(device) if marks else None)
        for values, *marks in chain.from_iterable(repeat(loader))
    )
    plain = PlainLoop(stage, train, batches)
    step = make_step(*setting.fresh(), setting.source, train, device)
    middle = stage.steps // 2

    def ours() -> None:
        torch.set_flush_denormal(True)
        step(middle)

    theirs, own = in_turns(lambda: plain(middle), ours)
    torch.set_flush_denormal(False)
    note = ""
    if device.type == "cuda":
        with FlopCounterMode(display=False) as counter:
            plain(middle)
        rate, card = counter.get_total_flops() / min(own), torch.cuda.get_device_name(device)
        peaks = [peak for name, peak in _PEAK_FLOPS.items() if name in card]
        note = f"{rate / 1e12:.1f} TFLOP/s" + "".join(f", {rate / p:.0%} of peak" for p in peaks)
    return Row(work, "a plain loop with a `DataLoader`", target, theirs, own, note)


def _check_equal(setting: Setting) -> None:
    """On the same batches and noise, both must take the same first steps."""
    train, source, device = setting.config.train, setting.source, setting.device
    _, stage = setting.fresh()
    batches = (source.sample(stage.batch_size, stage.window) for _ in repeat(None))
    plain = PlainLoop(stage, evolve(train, accelerate=False), batches)
    step = make_step(*setting.fresh(), source, train, device)
    losses = []
    for take in (plain, lambda done: step(done)["loss"].clone()):
        torch.manual_seed(0)
        losses.append(torch.stack([take(done) for done in range(_CHECKED_STEPS)]))
    # A GPU computes in bfloat16.
    tolerance = 1e-3 if device.type == "cpu" else 0.1
    torch.testing.assert_close(losses[1], losses[0], rtol=tolerance, atol=0)
