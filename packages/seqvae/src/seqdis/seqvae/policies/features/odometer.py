"""Visual odometry: affine warps between frames as six numbers, and back."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from seqdis.core import Batch, DataDescription
from seqdis.core.blocks.alignment import Alignment
from seqdis.core.blocks.warps import from_offsets

# What each number adds to a warp: right, down, zoom out, roll, stretch and shear.
_MODES = (
    ((0, 0, 1), (0, 0, 0)),
    ((0, 0, 0), (0, 0, 1)),
    ((1, 0, 0), (0, 1, 0)),
    ((0, -1, 0), (1, 0, 0)),
    ((1, 0, 0), (0, -1, 0)),
    ((0, 1, 0), (1, 0, 0)),
)


class Odometer(nn.Module):
    """Measures the motion that led into each frame, in halves of the frame's longer side.

    Attributes:
        size: Numbers in a motion.
    """

    modes: Tensor

    def __init__(self, description: DataDescription) -> None:
        super().__init__()
        self.size = len(_MODES)
        self.alignment = Alignment(description.shape)
        modes = torch.tensor(_MODES).flatten(1).float()
        self.register_buffer("modes", modes, persistent=False)

    def calibrate(self, batch: Batch) -> None:
        self.alignment.fit(batch.values[batch.present.all(1)])

    def forward(self, batch: Batch) -> Tensor:
        """Return (B, T, size), with NaN for a frame that has none before it."""
        offsets = self.alignment(batch.values) - torch.eye(3, device=self.modes.device)
        duals = self.modes / self.modes.square().sum(1, keepdim=True)
        motion = (offsets[..., :2, :].flatten(2)[..., None, :] * duals).sum(-1)
        paired = batch.present[:, 1:] & batch.present[:, :-1]
        return pad(motion.where(paired[..., None], torch.nan), (0, 0, 1, 0), value=torch.nan)

    def warps(self, motion: Tensor) -> Tensor:
        """Map motions (..., size) to warps (..., 3, 3). NaN is no motion."""
        offsets = (motion.nan_to_num()[..., None] * self.modes).sum(-2)
        return from_offsets(offsets.unflatten(-1, (2, 3)))
