"""Our eager step against the same step under `torch.compile`, which needs a C++ compiler."""

import os
import statistics
import tempfile
from collections.abc import Callable

import torch
from attrs import evolve
from torch import Tensor
from torch.fx.experimental.proxy_tensor import make_fx

from seqdis.core.training.step import Step
from seqdis.core.training.trainer import make_step
from speeds.steps import Setting
from speeds.timing import Row, in_turns, seconds_of


class CompiledStep(Step):
    """Dynamo cannot follow frozen attrs classes, so it is given a trace of the gradients."""

    _gradients: Callable[..., list[Tensor]] | None = None

    def _run(self) -> dict[str, Tensor]:
        (objective,), (optimizer,), batch = self.stage.objectives, self.optimizers, self._sample()

        def gradients(*tensors: Tensor) -> list[Tensor]:
            given = evolve(batch.with_tensors(list(tensors)), complete=batch.complete)
            loss = objective.loss(given, self.progress).total
            return [loss, *torch.autograd.grad(loss, objective.parameters, allow_unused=True)]

        tensors = batch.tensors().values()
        if self._gradients is None:
            self._gradients = torch.compile(make_fx(gradients)(*tensors))
        with torch.no_grad():
            loss, *found = self._gradients(*tensors)
        for parameter, gradient in zip(objective.parameters, found, strict=True):
            if gradient is not None:
                parameter.grad = torch.empty_like(parameter).copy_(gradient)
        torch.nn.utils.clip_grad_norm_(objective.parameters, self.train.clip_norm, foreach=True)
        optimizer.param_groups[0]["lr"].copy_(objective.learning_rate(self.progress))
        optimizer.step()
        return {"loss": loss}


def compare(work: str, setting: Setting) -> Row:
    """The compiler starts with an empty cache, as it does for data of a new shape."""
    compiled, eager = (
        make(*setting.fresh(), setting.source, setting.config.train, setting.device)
        for make in (CompiledStep, make_step)
    )
    middle = eager.stage.steps // 2
    torch.set_flush_denormal(True)
    with tempfile.TemporaryDirectory() as cache:
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = cache
        compiling, first = seconds_of(lambda: compiled(0)), seconds_of(lambda: eager(0))
        theirs, ours = in_turns(lambda: compiled(middle), lambda: eager(middle))
    torch.set_flush_denormal(False)
    note = f"set-up {compiling:.0f} s / {first:.1f} s"
    if (saved := statistics.median(ours) - statistics.median(theirs)) > 0:
        note += f"; compiling pays after {(compiling - first) / saved:,.0f} steps"
    return Row(work, "`torch.compile`", "", theirs, ours, note)
