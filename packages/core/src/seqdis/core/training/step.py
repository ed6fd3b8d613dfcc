"""One training step of a stage, in one process or under DDP."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from functools import cached_property

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel
from torch.optim import Adam, Optimizer, RAdam

from seqdis.core.compute import ranks
from seqdis.core.config.sections import TrainConfig
from seqdis.core.data.batch import Batch, BatchSource, sample_share
from seqdis.core.model import Losses, Model, Objective, Stage
from seqdis.core.reducer import batch_mean
from seqdis.core.training.muon import Muon


class Step:
    """Runs steps eagerly. Nothing in a step reads a value back from the device."""

    def __init__(
        self,
        model: Model,
        stage: Stage,
        source: BatchSource,
        train: TrainConfig,
        device: torch.device,
    ) -> None:
        self.model = model
        self.stage = stage
        self.source = source
        self.train = train
        self.device = device
        self.progress = torch.zeros((), device=device)
        self.optimizers = [self._optimizer(objective) for objective in stage.objectives]

    def __call__(self, done: int) -> dict[str, Tensor]:
        """Take the step that follows `done` steps, and return its scalars by name."""
        self.progress.fill_((done + 0.5) / self.stage.steps)
        return self._run()

    def _run(self) -> dict[str, Tensor]:
        batch = self._sample()
        results = []
        for turn, optimizer in enumerate(self.optimizers):
            results.append(self._prepare_update(turn, batch))
            optimizer.step()
        return scalars(results)

    def _sample(self) -> Batch:
        return self.source.sample(self.stage.batch_size, self.stage.window)

    def _losses(self, turn: int, batch: Batch) -> Losses:
        return self.stage.objectives[turn].loss(batch, self.progress)

    def _prepare_update(self, turn: int, batch: Batch) -> Losses:
        """Set an objective's gradients and its learning rate."""
        objective, optimizer = self.stage.objectives[turn], self.optimizers[turn]
        for parameter in objective.parameters:
            parameter.grad = None
        with self._autocast(batch):
            losses = self._losses(turn, batch)
        losses.total.backward(inputs=objective.parameters)
        limit = objective.clip_norm or self.train.clip_norm
        torch.nn.utils.clip_grad_norm_(objective.parameters, limit, foreach=self.train.accelerate)
        optimizer.param_groups[0]["lr"].copy_(objective.learning_rate(self.progress))
        return losses

    def _autocast(self, batch: Batch) -> AbstractContextManager[object]:
        """Video alone takes bfloat16. A series needs more digits, and its networks are small."""
        gains = self.device.type == "cuda" and torch.cuda.get_device_capability(self.device)[0] >= 8
        enabled = self.train.accelerate and gains and batch.values.ndim > 3
        # A graph cannot replay autocast's cache of weights.
        return torch.autocast(self.device.type, torch.bfloat16, enabled, cache_enabled=False)

    def _optimizer(self, objective: Objective) -> Optimizer:
        fast = self.train.accelerate
        on_cuda = self.device.type == "cuda"
        rate = torch.zeros((), device=self.device)
        parameters, betas = objective.parameters, objective.betas
        if objective.optimizer == "radam":
            return RAdam(parameters, rate, betas, foreach=fast and on_cuda, capturable=on_cuda)
        kind = Muon if objective.optimizer == "muon" else Adam
        return kind(parameters, rate, betas, foreach=False, fused=fast, capturable=on_cuda)

    def state(self) -> dict[str, Tensor]:
        """Return the optimisers' moments and counts."""
        return {
            f"{turn}.{index}.{name}": tensor
            for turn, optimizer in enumerate(self.optimizers)
            for index, entry in optimizer.state_dict()["state"].items()
            for name, tensor in entry.items()
        }

    def load_state(self, state: Mapping[str, Tensor]) -> None:
        """Restore what `state` returned."""
        for key, tensor in state.items():
            turn, index, name = key.split(".")
            parameter = self.stage.objectives[int(turn)].parameters[int(index)]
            # The fused optimiser walks memory, so moments need their parameter's strides.
            kept = torch.empty_like(parameter).copy_(tensor) if tensor.ndim else tensor.clone()
            self.optimizers[int(turn)].state[parameter][name] = kept.to(self.device)


def scalars(results: list[Losses]) -> dict[str, Tensor]:
    """Gather what is logged of one batch. `loss` is the sum over the objectives."""
    named = {"loss": torch.stack([losses.total for losses in results]).sum()}
    for losses in results:
        named |= {**losses.terms, **losses.statistics}
    return {name: value.detach().float() for name, value in named.items()}


class _ObjectiveModule(nn.Module):
    """One objective as a module, so that DDP sees just the parameters that it trains."""

    def __init__(self, objective: Objective) -> None:
        super().__init__()
        self.trained = nn.ParameterList(objective.parameters)
        self.loss = objective.loss

    def forward(self, batch: Batch, progress: Tensor) -> Losses:
        return self.loss(batch, progress)


class ParallelStep(Step):
    """Every rank must take every step. The scalars that it returns are means over the ranks."""

    @cached_property
    def _wrappers(self) -> list[DistributedDataParallel]:
        return [DistributedDataParallel(_ObjectiveModule(each)) for each in self.stage.objectives]

    def __call__(self, done: int) -> dict[str, Tensor]:
        # Each rank needs noise of its own, which a resume must be able to repeat.
        with ranks.own_noise(self.device):
            named = super().__call__(done)
        self._share_running_norms()
        return dict(zip(named, batch_mean(torch.stack(list(named.values()))[None]), strict=True))

    def _sample(self) -> Batch:
        whole = self.stage.batch_size
        # Batch norm cannot train on one value.
        size = max(-(-whole // ranks.count()), min(whole, 2))
        return sample_share(self.source, size, self.stage.window)

    def _losses(self, turn: int, batch: Batch) -> Losses:
        return self._wrappers[turn](batch, self.progress)

    @torch.no_grad()
    def _share_running_norms(self) -> None:
        norms = [each for each in self.model.modules() if getattr(each, "track_running_stats", 0)]
        running = [each for norm in norms for each in norm.buffers() if each.is_floating_point()]
        if running:
            means = batch_mean(torch.cat(running)[None]).split(list(map(len, running)))
            for tensor, mean in zip(running, means, strict=True):
                tensor.copy_(mean)
