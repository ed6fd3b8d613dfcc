"""Retired policy features of video: a learned code of each frame difference, and its extent."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad, silu

from seqdis.core import Batch, DataDescription
from seqdis.core.blocks import GridConv
from seqdis.seqvae.encoders.background import Background
from seqdis.seqvae.encoders.patches import patch_size, to_patches

ACTION_SIZE = 8
MEASURES = ACTION_SIZE + 4
_FEATURES, _WIDTH = 16, 32
_MIN_ENERGY = 0.02
_VALUES_PER_CHUNK = 2**20
_NOISE = (3 / 255) ** 2


class FrameActions(nn.Module):
    """Encodes the change between frames that are `lag` steps apart in 8 numbers."""

    typical_change: Tensor

    def __init__(self, description: DataDescription, lag: int) -> None:
        super().__init__()
        self.lag = lag
        self.size = patch_size(description)
        values = len(to_patches(torch.zeros(description.shape), self.size))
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

    def forward(self, before: Tensor, after: Tensor) -> Tensor:
        """Map pairs of frames (..., C, H, W) to actions (..., 8)."""
        return self._actions(*self._inputs(before, after))

    def _inputs(self, before: Tensor, after: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        frame = self.embed_frame(to_patches(self.background.remove(before), self.size))
        change = to_patches(after - before, self.size) / self.typical_change
        return frame, change, change.square().mean((-3, -2, -1)) + _MIN_ENERGY

    def _actions(self, frame: Tensor, change: Tensor, energy: Tensor) -> Tensor:
        changed = self.embed_change(change * energy.rsqrt()[..., None, None, None]).movedim(-3, -1)
        seen = self.see(frame).movedim(-3, -1).tanh()
        cells = silu(self.compare(torch.cat([seen * changed, changed.abs()], -1).movedim(-1, -3)))
        pooled = self.normalise(cells.mean((-2, -1)) - silu(self.compare.get_parameter("bias")))
        return 3 * self.summarise(torch.cat([pooled, 0.5 * energy.log()[..., None]], -1))


class LearnedMotion(nn.Module):
    groups = (ACTION_SIZE, 1, 1, 1, 1)

    def __init__(self, description: DataDescription) -> None:
        super().__init__()
        self.actions = FrameActions(description, lag=1)

    def get_extra_state(self) -> Tensor:
        return torch.tensor(self.actions.lag)

    def set_extra_state(self, state: Tensor) -> None:
        self.actions.lag = int(state)

    def forward(self, batch: Batch) -> Tensor:
        measures, paired = measure(self.actions, batch)
        return measures.where(paired, torch.nan)


def measure(actions: FrameActions, batch: Batch) -> tuple[Tensor, Tensor]:
    """Return (B, T, 12), and (B, T, 1) whether a frame has an earlier one to be compared with."""
    frames, present, lag = batch.values, batch.present, actions.lag
    if frames.shape[1] <= lag:
        return frames.new_zeros(*present.shape, MEASURES), torch.zeros_like(present[..., None])
    at_once = max(1, _VALUES_PER_CHUNK // frames[:, 0].numel())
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
