"""The renderer: a PCA shape model of the mask, and a flow that warps a reference picture."""

import torch
from torch import Tensor, nn
from torch.nn.functional import affine_grid, grid_sample, interpolate, silu

from seqdis.seqvae.generators.followed_subject.crops import CELLS

POSE_SIZE = 24
_WIDTH = 256
_FLOW_CELLS = 8


class Painter(nn.Module):
    """A pose is a mask's principal components. The painter sharpens it, and moves colours.

    It never invents a colour, so clothes cannot drift.
    """

    mean: Tensor
    basis: Tensor
    scale: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(CELLS**2))
        self.register_buffer("basis", torch.zeros(CELLS**2, POSE_SIZE))
        self.register_buffer("scale", torch.ones(POSE_SIZE))
        self.read = nn.Sequential(
            nn.Linear(POSE_SIZE, _WIDTH), nn.SiLU(), nn.Linear(_WIDTH, _WIDTH)
        )
        self.sharpen = nn.Linear(_WIDTH, CELLS**2)
        self.compare = nn.Linear(2 * _WIDTH, _WIDTH)
        self.displace = nn.Linear(_WIDTH, 2 * _FLOW_CELLS**2)
        for parameter in (*self.sharpen.parameters(), *self.displace.parameters()):
            nn.init.zeros_(parameter)

    @torch.no_grad()
    def measure(self, alpha: Tensor) -> None:
        """Find the components of masks (N, 1, CELLS, CELLS)."""
        flat = alpha.flatten(1).float()
        self.mean.copy_(flat.mean(0))
        _, strength, basis = torch.svd_lowrank(flat - self.mean, min(2 * POSE_SIZE, len(flat)))
        kept = min(POSE_SIZE, basis.shape[1])
        self.basis[:, :kept] = basis[:, :kept]
        self.scale[:kept] = (strength[:kept] / len(flat) ** 0.5).clamp(min=0.05)

    def pose_of(self, alpha: Tensor) -> Tensor:
        return (alpha.flatten(1) - self.mean) @ self.basis / self.scale

    def forward(self, pose: Tensor, known_pose: Tensor, colours: Tensor) -> tuple[Tensor, Tensor]:
        """Return the colours and the mask's logits, both as fine as `colours` (N, C, n, n)."""
        wanted, known = silu(self.read(pose)), silu(self.read(known_pose))
        blurred = (pose * self.scale) @ self.basis.T + self.mean
        logits = (10 * (blurred - 0.5) + self.sharpen(wanted)).view(-1, 1, CELLS, CELLS)
        flow = self.displace(silu(self.compare(torch.cat([wanted, known], -1)))) / 4
        logits, flow = (
            interpolate(one.float(), colours.shape[-2:], mode="bilinear")
            for one in (logits, flow.view(-1, 2, _FLOW_CELLS, _FLOW_CELLS))
        )
        same = torch.eye(2, 3, device=pose.device)[None]
        grid = affine_grid(same, [1, *colours.shape[1:]], align_corners=False).float()
        moved = grid_sample(
            colours, grid + flow.movedim(1, -1), padding_mode="border", align_corners=False
        )
        return moved, logits
