"""A small autoencoder of the change between two frames."""

import torch
from torch import Tensor, nn
from torch.nn.functional import silu

from seqdis.core import Batch, DataDescription, Losses
from seqdis.core.blocks import GridConv
from seqdis.core.compute.reducer import masked_mean
from seqdis.seqvae.encoders.background import Background
from seqdis.seqvae.encoders.patches import patch_size, to_patches
from seqdis.seqvae.papers.tdvae.transition import Steering

ACTION_SIZE = 8
_FEATURES = 16
_WIDTH = 32
_PREDICTOR_WIDTH = 48
_PAIRS = 3
# In units of the data's mean squared change: a still clip is not blown up to noise.
_LEAST_ENERGY = 0.02
_ERROR_WEIGHT = 100.0
_RATE_WEIGHT = 0.02


class FrameActions(nn.Module):
    """Sums up each change of frame in 8 noisy numbers, from which it predicts that change.

    The predictor sees the earlier frame, so the numbers need to say only what was done to it. The
    error is relative to each clip's own amount of change, so a subtle motion counts as much as a
    large one.

    Args:
        lag: How many steps apart the two frames are.
    """

    typical_change: Tensor

    def __init__(self, description: DataDescription, lag: int) -> None:
        super().__init__()
        self.lag = lag
        self.size = patch_size(description)
        values, *grid = to_patches(torch.zeros(description.shape), self.size).shape
        self.background = Background(description)
        self.register_buffer("typical_change", torch.tensor(1.0))
        self.embed_frame = GridConv(values, _FEATURES, 1)
        self.see = GridConv(_FEATURES, _WIDTH, wrap=description.wraps)
        self.embed_change = GridConv(values, _WIDTH, 1)
        self.compare = GridConv(2 * _WIDTH, _WIDTH, 1)
        self.normalise = nn.LayerNorm(_WIDTH)
        self.summarise = nn.Sequential(
            nn.Linear(_WIDTH + 1, _WIDTH), nn.SiLU(), nn.Linear(_WIDTH, ACTION_SIZE)
        )
        self.propose = GridConv(_FEATURES, 2 * _PREDICTOR_WIDTH, wrap=description.wraps)
        places = None if description.wraps else tuple(grid)
        self.steer = Steering(ACTION_SIZE, _PREDICTOR_WIDTH, places)
        self.paint = GridConv(_PREDICTOR_WIDTH, values, 1)

    def calibrate(self, batch: Batch) -> None:
        lag = min(self.lag, batch.times.shape[1] - 1)
        change = (batch.values[:, lag:] - batch.values[:, :-lag])[batch.present[:, lag:]]
        self.typical_change.copy_(change.square().mean().sqrt().nan_to_num().clamp(min=1e-3))

    def forward(self, before: Tensor, after: Tensor) -> Tensor:
        """Map pairs of frames (..., C, H, W) to actions (..., 8)."""
        return self._actions(*self._inputs(before, after))

    def loss(self, batch: Batch) -> Losses:
        """Learn from one pair of frames in each third of every window."""
        size, length = batch.times.shape
        device = batch.times.device
        rows = torch.arange(size, device=device)[:, None]
        places = torch.arange(_PAIRS, device=device) + torch.rand(size, _PAIRS, device=device)
        room = (batch.lengths[:, None] - self.lag).clamp(min=0)
        first = (places / _PAIRS * room).long().clamp(max=max(0, length - self.lag - 1))
        second = (first + self.lag).clamp(max=length - 1)
        paired = batch.present[rows, first] & batch.present[rows, second]
        frame, change, energy = self._inputs(batch.values[rows, first], batch.values[rows, second])
        actions = self._actions(frame, change, energy)
        value, gate = self.propose(frame).chunk(2, -3)
        opened = (gate + self.steer(0.3 * (actions + torch.randn_like(actions)))).sigmoid()
        error = (2 * self.paint(value.tanh() * opened) - change).square().mean((2, 3, 4))
        return Losses(
            terms={
                "change": masked_mean(error / energy.mean(1, keepdim=True), paired),
                "rate": masked_mean(0.5 * actions.square().sum(-1), paired),
            },
            weights={"change": _ERROR_WEIGHT, "rate": _RATE_WEIGHT},
        )

    def _inputs(self, before: Tensor, after: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        frame = self.embed_frame(to_patches(self.background.remove(before), self.size))
        change = to_patches(after - before, self.size) / self.typical_change
        return frame, change, change.square().mean((-3, -2, -1)) + _LEAST_ENERGY

    def _actions(self, frame: Tensor, change: Tensor, energy: Tensor) -> Tensor:
        changed = self.embed_change(change * energy.rsqrt()[..., None, None, None]).movedim(-3, -1)
        seen = self.see(frame).movedim(-3, -1).tanh()
        cells = silu(self.compare(torch.cat([seen * changed, changed.abs()], -1).movedim(-1, -3)))
        pooled = self.normalise(cells.mean((-2, -1)) - silu(self.compare.get_parameter("bias")))
        return 3 * self.summarise(torch.cat([pooled, 0.5 * energy.log()[..., None]], -1))
