"""The features of video: what each change of frame does, and how much of the frame it moves."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from seqdis.core import Batch, DataDescription, InputError, Losses
from seqdis.seqvae.policies.features.actions import ACTION_SIZE, FrameActions

MEASURES = ACTION_SIZE + 4
_VALUES_AT_ONCE = 2**20
# Squared change below this is taken for compression noise.
_NOISE = (3 / 255) ** 2
# Noise changes this share of the pixels or more, and neighbours agree less than this on its sign.
_FLICKERING, _WHITE = 0.4, 0.2
_LAG_IN_NOISE = 3


class Motion(nn.Module):
    """The learned action that led into each frame, and the extent of that change."""

    groups = (ACTION_SIZE, 1, 1, 1, 1)

    def __init__(self, description: DataDescription) -> None:
        super().__init__()
        if description.kind != "video":
            raise InputError(
                "The policy features 'motion' need video. For a series use 'channels'."
            )
        self.actions = FrameActions(description, lag=1)
        self._may_wait = description.length >= 2 * _LAG_IN_NOISE

    def calibrate(self, batch: Batch) -> None:
        """Compare frames further apart if neighbours differ mostly by noise, which is white."""
        change = batch.values.diff(dim=1)[batch.present[:, 1:]]
        flicker = change.sign() * (change.square() > _NOISE / 4)
        common, shared = flicker.abs().mean(), (flicker[..., 1:] * flicker[..., :-1]).mean()
        noisy = common > _FLICKERING and shared < _WHITE * common
        self.actions.lag = _LAG_IN_NOISE if noisy and self._may_wait else 1

    def get_extra_state(self) -> Tensor:
        return torch.tensor(self.actions.lag)

    def set_extra_state(self, state: Tensor) -> None:
        self.actions.lag = int(state)

    def loss(self, batch: Batch) -> Losses:
        return self.actions.loss(batch)

    def forward(self, batch: Batch) -> Tensor:
        measures, paired = measure(self.actions, batch)
        return measures.where(paired, torch.nan)


def measure(actions: FrameActions, batch: Batch) -> tuple[Tensor, Tensor]:
    """Return (B, T, 12), and (B, T, 1) whether a frame has an earlier one to be compared with."""
    frames, present, lag = batch.values, batch.present, actions.lag
    if frames.shape[1] <= lag:
        return frames.new_zeros(*present.shape, MEASURES), torch.zeros_like(present[..., None])
    at_once = max(1, _VALUES_AT_ONCE // frames[:, 0].numel())
    pieces = frames[:, :-lag].split(at_once, 1), frames[:, lag:].split(at_once, 1)
    parts = [
        torch.cat([actions(before, after).float(), _extent(after - before)], -1)
        for before, after in zip(*pieces, strict=True)
    ]
    paired = pad(present[:, :-lag] & present[:, lag:], (lag, 0))[..., None]
    return pad(torch.cat(parts, 1), (0, 0, lag, 0)), paired


def _extent(change: Tensor) -> Tensor:
    """Map (..., C, H, W) to the log energy, the log height and width, and the mean row."""
    energy = (change.mean(-3).square() - _NOISE).clamp(min=0) + 1e-4 * _NOISE
    by_row, by_column = energy.sum(-1), energy.sum(-2)
    total = by_row.sum(-1, keepdim=True)
    centres, spreads = [], []
    for profile in (by_row / total, by_column / total):
        places = torch.arange(profile.shape[-1], device=change.device)
        centres.append((profile * places).sum(-1, keepdim=True))
        spreads.append((profile * (places - centres[-1]).square()).sum(-1, keepdim=True) + 0.1)
    return torch.cat([total.log(), *(0.5 * spread.log() for spread in spreads), centres[0]], -1)
