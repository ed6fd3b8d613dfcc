"""The step under `torchrun`: each rank takes a share of the batch, and DDP joins the gradients."""

from functools import cached_property

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from seqdis.core.compute import ranks
from seqdis.core.compute.reducer import batch_mean
from seqdis.core.data.batch import Batch, sample_share
from seqdis.core.model import Losses, Objective
from seqdis.core.training.step import Step


class _Minimised(nn.Module):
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
        return [DistributedDataParallel(_Minimised(each)) for each in self.stage.objectives]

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
