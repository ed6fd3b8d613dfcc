"""Ridge regression with a cross-validated penalty."""

import torch
from torch import Tensor, nn

_PENALTIES = 10.0 ** torch.arange(-7, 1, dtype=torch.float64)
_MIN_ERROR = 0.02


class Ridge(nn.Module):
    """Several linear maps from the same features, each fitted in closed form.

    Attributes:
        error: (maps, size) the root mean squared residual of each output.
    """

    weight: Tensor
    bias: Tensor
    error: Tensor

    def __init__(self, features: int, size: int, maps: int) -> None:
        super().__init__()
        self.register_buffer("weight", torch.zeros(features, maps, size))
        self.register_buffer("bias", torch.zeros(maps, size))
        self.register_buffer("error", torch.ones(maps, size))

    def forward(self, features: Tensor, which: Tensor) -> Tensor:
        """Apply to features (B, T, F) the map that `which` (B, T) names."""
        with torch.autocast(features.device.type, enabled=False):
            every = torch.tensordot(features.float(), self.weight, 1) + self.bias
        return every.take_along_dim(which[..., None, None], -2)[..., 0, :]

    def fit(self, which: int, features: Tensor, targets: Tensor, fold: Tensor) -> None:
        """Regress targets (N, D) on features (N, F). Two folds (N,) choose the penalties."""
        if fold.all() or not fold.any():
            return
        features, targets, fold = features.cpu(), targets.cpu(), fold.cpu()
        centre, mean, scale = features.mean(0), targets.mean(0), features.std(0).clamp(min=1e-6)
        x, y = ((features - centre) / scale).double(), (targets - mean).double()
        halves = [(x[own].T @ x[own], x[own].T @ y[own]) for own in (fold, ~fold)]
        errors = torch.zeros(len(_PENALTIES), y.shape[1], dtype=y.dtype)
        for fitted, (gram, cross) in zip(halves, halves[::-1], strict=True):
            weights = _solutions(*fitted, len(x) / 2)
            errors += (weights * (gram @ weights - 2 * cross)).sum(1)
        gram, cross = (one + other for one, other in zip(*halves, strict=True))
        weights = _solutions(gram, cross, len(x))
        best = weights[errors.argmin(0), :, torch.arange(y.shape[1])].T.float() / scale[:, None]
        self.weight[:, which], self.bias[which] = best, mean - centre @ best
        self.error[which] = (targets - features @ best).std(0) + _MIN_ERROR


def _solutions(gram: Tensor, cross: Tensor, rows: float) -> Tensor:
    """Return (penalties, F, D)."""
    variances, axes = torch.linalg.eigh(gram)
    return axes @ (axes.T @ cross / (variances + rows * _PENALTIES[:, None])[..., None])
