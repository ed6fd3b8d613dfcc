import pytest
import torch
from torch import nn

from seqdis.core.training.muon import Muon, orthogonalised


@pytest.mark.parametrize("shape", [(12, 40), (40, 12)])
def test_singular_values_come_near_1_and_their_directions_stay(shape):
    matrix = 50 * torch.randn(shape)
    u, _, vh = torch.linalg.svd(matrix, full_matrices=False)
    inner = u.T @ orthogonalised(matrix) @ vh.T
    torch.testing.assert_close(inner, inner.diag().diag(), atol=1e-4, rtol=0)
    assert inner.diag().min() > 0.65 and inner.diag().max() < 1.25


def test_a_matrix_moves_as_in_torchs_muon_and_a_bias_as_in_adam():
    ours, theirs = (nn.Linear(30, 16) for _ in range(2))
    theirs.load_state_dict(ours.state_dict())
    start = ours.weight.detach().clone()
    # torch scales an update to 0.2 learning rates, and we to 0.3.
    options = {"weight_decay": 0, "momentum": 0.9, "adjust_lr_fn": "match_rms_adamw"}
    optimizers = (
        Muon(ours.parameters(), 0.01),
        torch.optim.Muon([theirs.weight], 0.015, **options),
        torch.optim.Adam([theirs.bias], 0.01),
    )
    for _ in range(3):
        for own, other in zip(ours.parameters(), theirs.parameters(), strict=True):
            own.grad = torch.randn_like(own)
            other.grad = own.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    torch.testing.assert_close(ours.bias, theirs.bias)
    assert (ours.weight - theirs.weight).norm() < 0.05 * (ours.weight - start).norm()
