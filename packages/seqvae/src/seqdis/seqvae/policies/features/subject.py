"""The features of a followed subject: its speed in body lengths, its mask, and its change."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool2d, pad

from seqdis.core import Batch, Fit, Stage
from seqdis.seqvae.generators.followed_subject.crops import Crops
from seqdis.seqvae.generators.followed_subject.follower import Follower

_GRID = 8


class Subject(nn.Module):
    """The step forward, the step down or the turn, the mask on a grid, and its change there.

    Each of the four counts the same, if it is as often known. Colours are left out, for they tell
    who it is.
    """

    groups = (1, 1, _GRID**2, _GRID**2)
    # Two frames compare by mask only if both show all of it. Where few do, the policies would
    # be "whole" and "cut off".
    presence = 2.0
    names = ("the speed", "the vertical or turning speed", *["the mask"] * (2 * _GRID**2))

    def __init__(self, follower: Follower) -> None:
        super().__init__()
        self.follower = follower

    def stages(self, steps: int) -> Iterator[Stage | Fit]:
        return self.follower.stages(steps)

    def forward(self, batch: Batch) -> Tensor:
        shape = *batch.times.shape, sum(self.groups)
        features = torch.full(shape, torch.nan, device=batch.times.device)
        for piece, crops in self.follower.crops(batch):
            features[piece] = _described(crops, self.follower.turns)
        return features


def _described(crops: Crops, turns: bool) -> Tensor:
    change = pad(crops.alpha.diff(dim=0).abs(), (0, 0, 0, 0, 0, 0, 1, 0), value=torch.nan)
    grids = adaptive_avg_pool2d(torch.cat([crops.alpha, change], 1), _GRID)
    forward, across = crops.stride.split(1, 1)
    if turns:
        # Seen from above, a motion is the same to the left and to the right.
        across, grids = crops.turning[:, None].abs(), (grids + grids.flip(2)) / 2
    shape = torch.cat([across, grids.flatten(1)], 1).where(crops.whole[:, None], torch.nan)
    return torch.cat([forward, shape], 1)
