"""Muon (Jordan et al., 2024) for weight matrices, and Adam for all else."""

from typing import Any

import torch
from torch import Tensor
from torch.optim import Adam

from seqdis.core.compute.devices import has_fast_bfloat16

_MIN_ROWS = 12
# From so many entries on, bfloat16 saves time.
_LARGE = 2**13
# The root mean square of an update, in learning rates. About that of Adam's.
_SIZE = 0.3
# Five rounds of this odd quintic bring every singular value near 1.
_ROUNDS, _QUINTIC = 5, (3.4445, -4.775, 2.0315)


class Muon(Adam):
    """Moves a matrix equally far along every singular direction of its Nesterov momentum.

    torch's own takes no convolutions, and always computes in bfloat16, which most CPUs lack.
    """

    @torch.no_grad()
    def step(self, closure: None = None) -> Any:  # type: ignore[override]
        (group,) = self.param_groups
        decay = group["betas"][0]
        for weight in filter(_is_matrix, group["params"]):
            if not (state := self.state[weight]):
                state["momentum"] = torch.zeros_like(weight)
            ahead = weight.grad.lerp(state["momentum"].lerp_(weight.grad, 1 - decay), decay)
            rows = ahead.flatten(1)
            if group["fused"] and rows.numel() >= _LARGE and has_fast_bfloat16(rows.device):
                rows = rows.bfloat16()
            size = _SIZE * max(rows.shape) ** 0.5
            weight.sub_((orthogonalised(rows) * group["lr"]).reshape(weight.shape), alpha=size)
            # Adam passes over what has no gradient.
            weight.grad = None
        return super().step()


def orthogonalised(matrix: Tensor) -> Tensor:
    """Return roughly U·Vᵀ for the matrix U·S·Vᵀ, by Newton-Schulz iteration."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    linear, cubic, quintic = _QUINTIC
    x = matrix / (matrix.norm() + 1e-7)
    for _ in range(_ROUNDS):
        gram = x @ x.T
        x = x.addmm(gram.addmm(gram, gram, beta=cubic, alpha=quintic), x, beta=linear)
    return x


def _is_matrix(weight: Tensor) -> bool:
    wide = weight.ndim > 1 and min(len(weight), weight[0].numel()) >= _MIN_ROWS
    return wide and weight.grad is not None
