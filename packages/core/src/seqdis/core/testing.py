"""The contracts of components, as checks for a plugin's own tests. Each raises AssertionError."""

import json
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from seqdis.core.compute.devices import seeded
from seqdis.core.config.resolve import resolve_data
from seqdis.core.data.batch import Batch, BatchSource
from seqdis.core.data.sources import Derived, Marked
from seqdis.core.data.windows import Windows
from seqdis.core.evaluation import Evaluation
from seqdis.core.findings import Findings
from seqdis.core.inference.factors import EncodesFactors
from seqdis.core.inference.policies import InfersPolicies
from seqdis.core.inference.reconstruction import Reconstructs
from seqdis.core.inference.simulator import RollsOut
from seqdis.core.launch import train
from seqdis.core.model import Fit, Objective
from seqdis.core.reading.dataset import Data, Dataset, open_dataset
from seqdis.core.registry.registry import Registry
from seqdis.core.run import Run, load

__all__ = ["check_dataset", "check_metric", "check_model"]

_CPU = torch.device("cpu")
_CHECKED_SEQUENCES = 4
# Each reads a value back from the device, or has a shape that depends on one.
_SYNCS = {"_local_scalar_dense", "nonzero", "masked_select", "is_nonzero", "_unique2", "equal"}


def check_model(
    preset: str,
    data: Data,
    *,
    settings: Mapping[str, Any] | None = None,
    registry: Registry | None = None,
) -> None:
    """Train for two steps on the CPU, and check all that the trainer and the commands rely on.

    To check an encoder, name it in `settings`, as in {"model.encoder": "mine"}.
    """
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "run")
        run = train(
            preset, data=data, out=out, steps=2, device="cpu", settings=settings, registry=registry
        )
        copy = shutil.copytree(out, Path(scratch, "moved"))
        _check_results(run, load(copy, device="cpu", registry=run.registry), data)
        _check_steps(run, data)


def check_dataset(
    name: str, *, settings: Mapping[str, Any] | None = None, registry: Registry | None = None
) -> None:
    """Check that a dataset is the same each time, that its parts are apart, and its stream."""
    registry = registry or Registry.installed()
    config = resolve_data({**(settings or {}), "data.source": name}, registry)
    first, second = (open_dataset(config, registry) for _ in range(2))
    _require(isinstance(first, Dataset), f"The dataset {name} must return a Dataset.")
    _require(
        np.array_equal(first.sequences.values, second.sequences.values, equal_nan=True),
        f"The dataset {name} differs from call to call, so no run on it could be resumed.",
    )
    if first.split:
        parts = np.concatenate([first.split.train, first.split.validation, first.split.test])
        _require(len(np.unique(parts)) == len(parts), "A sequence is in two parts of the split.")
    if first.stream:
        source, drawn = first.stream(_CPU), []
        for _ in range(2):
            with seeded(0, _CPU), NoSync():
                drawn.append(source.sample(_CHECKED_SEQUENCES, 2).values)
        _require(torch.equal(*drawn), "A stream must draw from torch's generator alone.")


def check_metric(name: str, run: Run) -> None:
    """Check that a metric gives the same `Findings` twice, fit for JSON, and leaves the model."""
    measure, found = run.registry.get("metric", name).load(), []
    before = {key: tensor.clone() for key, tensor in run.model.state_dict().items()}
    for _ in range(2):
        with seeded(0, run.device):
            findings = measure(Evaluation(run=run, sequences=run.read().unbroken()))
        _require(isinstance(findings, Findings), f"The metric {name} must return Findings.")
        try:
            found.append(json.dumps(attrs.asdict(findings), allow_nan=False))
        except (TypeError, ValueError) as error:
            raise AssertionError(f"JSON cannot hold the findings of {name}: {error}") from error
    _require(found[0] == found[1], f"The metric {name} gives other findings each time.")
    after = run.model.state_dict()
    _require(all(torch.equal(before[key], after[key]) for key in before), "It changed the model.")


def _check_results(run: Run, moved: Run, data: Data) -> None:
    sequences = run.read(data)
    given = sequences.select(range(min(_CHECKED_SEQUENCES, len(sequences))))
    if isinstance(run.model, RollsOut | EncodesFactors | Reconstructs):
        made, again = (
            each.generate(given, length=3, context=1).values
            if isinstance(run.model, RollsOut)
            else each.reconstruct(given).values
            for each in (run, moved)
        )
        _require(made.dtype == given.values.dtype, "The output has not the type of the input.")
        _require(made.shape[1:] == given.values.shape[1:], "Its steps have not the input's shape.")
        _require(np.isfinite(made).all(), "The output is not finite.")
        _require(np.array_equal(made, again), "A copy of the run gives other results.")
    if isinstance(run.model, InfersPolicies | EncodesFactors):
        alone, together = (
            moved.encode(part).arrays_by_name() for part in (given.select([0]), given)
        )
        for name, value in alone.items():
            same = np.allclose(value[0], together[name][0], atol=2e-3, rtol=2e-3)
            _require(same, f"The {name} of a sequence depends on the others in its batch.")


def _check_steps(run: Run, data: Data) -> None:
    trained, progress = set(), torch.tensor(0.5)
    for stage, objective, batch in _objectives(run, data):
        with NoSync():
            objective.learning_rate(progress)
            total = objective.loss(batch, progress).total
            gradients = torch.autograd.grad(total, objective.parameters, allow_unused=True)
        _require(
            all(each is not None and each.isfinite().all() for each in gradients),
            f"In the stage '{stage}' a parameter gets no gradient, or one that is not finite.",
        )
        # oneDNN has bfloat16 kernels only for some processors.
        with (
            torch.autocast("cpu", torch.bfloat16),
            torch.backends.mkldnn.flags(False, None, None, None),
        ):
            total = objective.loss(batch, progress).total
        _require(total.isfinite(), f"The loss of the stage '{stage}' fails under bfloat16.")
        trained |= set(objective.parameters)
    idle = [n for n, p in run.model.named_parameters() if p.requires_grad and p not in trained]
    _require(not idle, f"No stage trains {idle}.")


def _objectives(run: Run, data: Data) -> Iterator[tuple[str, Objective, Batch]]:
    model = run.model.train()
    source = Windows(run.read(data), run.description, _CPU, labelled=model.reads_labels)
    for stage in model.stages(run.config.train):
        if isinstance(stage, Fit):
            continue
        own: BatchSource = source
        if stage.derive:
            own = Derived(source.whole(), stage.derive, stage.most_derived)
        marked = Marked(own, stage.mark) if stage.mark else own
        for objective in stage.objectives:
            yield stage.name, objective, marked.sample(_CHECKED_SEQUENCES, stage.window)


def _require(holds: object, message: str) -> None:
    if not holds:
        raise AssertionError(message)


class NoSync(TorchDispatchMode):
    """Raises AssertionError at an operation that would sync with the host."""

    def __torch_dispatch__(
        self, function: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        name = function.overloadpacket.__name__
        indices = args[1] if name in ("index", "index_put", "index_put_") else ()
        by_mask = any(index is not None and index.dtype == torch.bool for index in indices)
        if name in _SYNCS or by_mask:
            raise AssertionError(f"A step syncs with the host, in {name}.")
        return function(*args, **(kwargs or {}))
