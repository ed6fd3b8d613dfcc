"""Labels from a model that does not discover its policies, and so has no levels or novelty."""

from __future__ import annotations

from typing import Any

import numpy as np
from attrs import frozen

from seqdis.core.compute.deferred import no_grad, torch
from seqdis.core.data.batch import Batch
from seqdis.core.data.sequences import Array
from seqdis.core.data.stretches import Stretches
from seqdis.core.inference.discovered import StepLabels


@frozen
class ModelLabeller:
    """`label` needs a model that `SegmentsPolicies`, and `posterior` one that `InfersPolicies`."""

    model: Any
    device: torch.device
    levels, style_names, receptive_field = (), (), 0

    @property
    def policies(self) -> int:
        return getattr(self.model, "policies", 0)

    @no_grad
    def label(self, batch: Stretches, *, level: int = 0, styles: bool = False) -> StepLabels:
        found = self.model.policy_path(Batch.from_stretches(batch, self.device))
        path, chances = (own.numpy(force=True) for own in found)
        return StepLabels(
            policy=path.astype(np.int64),
            probability=chances.astype(np.float32),
            novelty=np.zeros(path.shape, np.float32),
            style=np.zeros((*path.shape, 2, 0), np.float32),
        )

    @no_grad
    def posterior(self, batch: Stretches) -> Array:
        found = self.model.policy_posterior(Batch.from_stretches(batch, self.device))
        return np.asarray(found.numpy(force=True))
