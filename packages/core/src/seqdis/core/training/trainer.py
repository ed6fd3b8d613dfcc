"""Runs a model's stages, with logging, validation, checkpoints and a stop on divergence."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import islice

import numpy as np
import torch
from attrs import evolve, frozen
from torch import Tensor

from seqdis.core.building import finder_in
from seqdis.core.compute import ranks
from seqdis.core.compute.devices import seeded
from seqdis.core.config.sections import TrainConfig
from seqdis.core.data.batch import BatchSource
from seqdis.core.data.sources import Derived, Given, Marked
from seqdis.core.data.whole_sequences import WholeSequences
from seqdis.core.data.windows import Windows
from seqdis.core.errors import InputError, TrainingError
from seqdis.core.model import Calibrated, Fit, Model, Stage
from seqdis.core.storage.folder import CHECKPOINT, RunFolder
from seqdis.core.training.checkpoint import Checkpoint, Position, random_state, set_random_state
from seqdis.core.training.cuda_step import GraphedStep
from seqdis.core.training.progress import Progress
from seqdis.core.training.step import ParallelStep, Step, scalars

_CALIBRATION_WINDOWS = 64
_CALIBRATION_STEPS = 4
_VALIDATION_BATCHES = 4


@frozen(kw_only=True, eq=False)
class Trainer:
    """Trains a model that is on `device`, from the folder's checkpoint if it has one.

    Of several ranks, only the first has a `folder` and a `validation`.

    Attributes:
        part: If given, only the stages of this part of the model are run.
        given: The policies of the examples. A stage's `mark` and `derive` get them as `marks`.
    """

    model: Model
    source: BatchSource
    validation: BatchSource | None
    whole: WholeSequences
    part: Model | None = None
    given: Given = ()
    config: TrainConfig
    device: torch.device
    folder: RunFolder | None
    progress: Callable[[Progress], None] | None = None

    def fit(self) -> Position:
        """Run every remaining stage, and return the final position."""
        with _denormals_flushed(self.config.accelerate):
            position, optimizers = self._start()
            stages = (self.part or self.model).stages(self.config)
            for stage in islice(stages, position.stage, None):
                if isinstance(stage, Fit):
                    ranks.lead(self.model.eval(), partial(stage.fit, self.source, self.whole))
                else:
                    self.for_stage(stage)._train(stage, position, optimizers)
                optimizers = {}
                position = evolve(position, stage=position.stage + 1, step=0, unlogged=[])
                self._save(stage, position, optimizers)
        if self.folder:
            self.folder.write_log(position.log)
        return position

    def for_stage(self, stage: Stage) -> "Trainer":
        """Return a trainer whose sources give the batches that the stage asks for."""
        return self._with_derived(stage)._with_marks(stage)

    def _start(self) -> tuple[Position, Mapping[str, Tensor]]:
        checkpoint = Checkpoint.read(self.folder)
        if checkpoint and checkpoint.model:
            # A migration drops the tensors of a retired generator, and today's then starts afresh.
            self.model.load_state_dict(self.model.state_dict() | dict(checkpoint.model))
            set_random_state(checkpoint.random, self.device)
            return checkpoint.position, checkpoint.optimizers
        ranks.lead(self.model, lambda: calibrate(self.model, self.source))
        if checkpoint and checkpoint.finder and (finder := finder_in(self.model)):
            finder.load_state_dict(checkpoint.finder)
            return checkpoint.position, {}
        return Position(), {}

    def _with_derived(self, stage: Stage) -> "Trainer":
        if (derive := stage.derive) is None:
            return self

        def derived(source: BatchSource, most: int, given: Given = ()) -> Derived:
            # A stream has no end, so its dataset's fixed sequences stand in for it.
            whole = source.whole() if isinstance(source, Windows) else self.whole
            return Derived(whole, derive, most, given)

        self.model.eval()
        validation = self.validation and derived(self.validation, stage.most_derived // 8)
        if not (source := derived(self.source, stage.most_derived, self.given)):
            raise InputError(
                f"The data holds nothing that the stage '{stage.name}' can learn from."
            )
        return evolve(self, source=source, validation=validation or None)

    def _with_marks(self, stage: Stage) -> "Trainer":
        if stage.mark is None:
            return self
        validation = self.validation and Marked(self.validation, stage.mark)
        return evolve(
            self, source=Marked(self.source, stage.mark, self.given), validation=validation
        )

    def _train(self, stage: Stage, position: Position, optimizers: Mapping[str, Tensor]) -> None:
        stage = evolve(stage, steps=min(stage.steps, self.config.max_steps or stage.steps))
        if stage.begin and not position.step:
            ranks.lead(self.model, partial(stage.begin, self.source))
        step = make_step(self.model, stage, self.source, self.config, self.device)
        step.load_state(optimizers if position.step else {})
        self._run_stage(stage, step, position)

    def _run_stage(self, stage: Stage, step: Step, position: Position) -> None:
        config = self.config
        recent = [torch.tensor(row, device=self.device) for row in position.unlogged]
        loss = None
        self.model.train()
        while position.step < stage.steps:
            started = time.perf_counter()
            named = step(position.step)
            recent.append(torch.stack(list(named.values())))
            position.step += 1
            position.total_steps += 1
            if stage.between_steps:
                stage.between_steps(position.step)
            last = position.step == stage.steps
            validates = last or position.step % config.validate_every == 0
            logs = validates or position.step % config.log_every == 0
            # Reading the loss is free on a CPU, but would stall a GPU's queue.
            if logs or self.device.type == "cpu":
                loss = self._finite_loss(recent, stage, position)
            position.seconds += time.perf_counter() - started
            if logs:
                record = dict(zip(named, torch.stack(recent).mean(0).tolist(), strict=True))
                record |= self._validate(stage, step.progress) if validates else {}
                position.log.append({"stage": stage.name, "step": position.step, **record})
                recent.clear()
            if position.step % config.checkpoint_every == 0 and not last:
                unlogged = [row.tolist() for row in recent]
                self._save(stage, evolve(position, unlogged=unlogged), step.state())
            if self.progress:
                line = position.log[-1] if logs else None
                done, steps = position.step, stage.steps
                self.progress(
                    Progress(stage=stage.name, step=done, steps=steps, loss=loss, record=line)
                )
        self._check_weights(stage, position)
        self.model.eval()
        if finish := stage.finish:
            ranks.lead(self.model, lambda: finish(self.source))
        if hook := stage.survey:
            ranks.lead(self.model, lambda: hook(self.whole))

    @torch.no_grad()
    def _validate(self, stage: Stage, progress: Tensor) -> dict[str, float]:
        if self.validation is None:
            return {}
        self.model.eval()
        results = []
        with ranks.alone(), seeded(0, self.device):
            for _ in range(_VALIDATION_BATCHES):
                batch = self.validation.sample(stage.batch_size, stage.window)
                results.append(scalars([each.loss(batch, progress) for each in stage.objectives]))
        self.model.train()
        return {
            f"validation_{name}": sum(result[name].item() for result in results) / len(results)
            for name in results[0]
        }

    def _save(
        self, stage: Stage | Fit, position: Position, optimizers: Mapping[str, Tensor]
    ) -> None:
        self._check_weights(stage, position)
        if self.folder is None:
            return
        Checkpoint(
            position=position,
            model=self.model.state_dict(),
            optimizers=optimizers,
            random=random_state(self.device),
        ).save(self.folder)

    def _finite_loss(self, recent: list[Tensor], stage: Stage, position: Position) -> float:
        loss = torch.stack(recent)[:, 0].mean().item()
        if not math.isfinite(loss):
            raise self._diverged(f"the loss became {loss}", stage, position)
        return loss

    def _check_weights(self, stage: Stage | Fit, position: Position) -> None:
        if not all(tensor.isfinite().all() for tensor in self.model.state_dict().values()):
            raise self._diverged("a weight became NaN or infinite", stage, position)

    def _diverged(self, symptom: str, stage: Stage | Fit, position: Position) -> TrainingError:
        kept = (
            f"The last good checkpoint is {self.folder.path / CHECKPOINT}."
            if self.folder and self.folder.has(CHECKPOINT)
            else "No checkpoint had been saved yet."
        )
        return TrainingError(
            f"Training diverged: {symptom} at step {position.step} of the stage '{stage.name}'. "
            f"{kept} Train again with a lower learning rate, such as "
            f"--set train.learning_rate={min(self.config.learning_rate / 4, 1e-3):g}."
        )


@torch.no_grad()
def calibrate(model: Model, source: BatchSource) -> None:
    """Show a sample of the training data to every module that asks for one."""
    batch = source.sample(_CALIBRATION_WINDOWS, _CALIBRATION_STEPS)
    for module in model.modules():
        if isinstance(module, Calibrated):
            module.calibrate(batch)


@contextmanager
def _denormals_flushed(enabled: bool) -> Iterator[None]:
    """Saturated gates make denormal numbers, which some CPUs handle very slowly."""
    # NumPy measures each type once, and would warn if a late import had it do so meanwhile.
    np.finfo(np.float32), np.finfo(np.float64)
    torch.set_flush_denormal(enabled)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


def make_step(
    model: Model, stage: Stage, source: BatchSource, train: TrainConfig, device: torch.device
) -> Step:
    """Return the fastest kind of step that the config and the device allow."""
    kind = Step
    if ranks.count() > 1:
        kind = ParallelStep
    elif train.accelerate and device.type == "cuda":
        kind = GraphedStep
    return kind(model, stage, source, train, device)
