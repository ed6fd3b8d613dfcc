"""The motion of all that changes in a frame, as one affine flow by Lucas-Kanade."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from seqdis.core import Batch, DataDescription
from seqdis.core.blocks.warps import blurred, shrunk
from seqdis.seqvae.policies.features.blobs import SIDE

_MODES = 8
_SMOOTHING, _MARGIN = 3, 5
_DAMPING = 0.02
_VALUES_AT_ONCE = 2**18
# A change counts from so many times the median one, and from this share of a typical large one.
_NOISES, _FAINTEST = 0.6, 0.02
# In units of the usual motion. Faster motion counts by its logarithm.
_LINEAR = 0.3


class Flow(nn.Module):
    """Each change of frame as shift, growth, rotation and so on, and the extent of that change."""

    names = (
        *("the shift to the right", "the shift down", "growth", "rotation", "stretch", "shear"),
        *("the change of contrast", "other change", "the height", "the width", "the row"),
    )
    groups, weights = (_MODES, 2, 1), (1.0, 0.3, 0.15)
    # How many of the first features an action could set, and which tell of looks and not motion.
    steerable, appearance = 2, (8, 9, 10)
    floor: Tensor
    unit: Tensor

    def __init__(self, description: DataDescription) -> None:
        super().__init__()
        self.wraps = description.wraps
        self.register_buffer("floor", torch.tensor(0.01))
        self.register_buffer("unit", torch.tensor(1.0))

    def calibrate(self, batch: Batch) -> None:
        """Measure the noise, the contrast of what moves, and its usual speed."""
        paired = batch.present[:, 1:] & batch.present[:, :-1]
        if not paired.any():
            return
        sizes = shrunk(batch.values.diff(dim=1)[paired], SIDE).square().sum(1).sqrt()
        noise = sizes.median()
        large = _typical(sizes[sizes > 3 * noise])
        self.floor.copy_((_NOISES * noise).maximum(_FAINTEST * large).clamp(min=1e-5))
        speeds = self._measured(batch)[:, 1:][paired][:, :_MODES].norm(dim=1)
        self.unit.copy_(_LINEAR * _typical(speeds).clamp(min=1e-3))

    def measure(self, batch: Batch) -> tuple[Tensor, None]:
        """Return the features. A still camera has no warps."""
        motion, extent = self._measured(batch).tensor_split([_MODES], 2)
        size = motion.norm(dim=2, keepdim=True) + 1e-9
        return torch.cat([motion / size * (size / self.unit).asinh(), extent], 2), None

    def _measured(self, batch: Batch) -> Tensor:
        frames = shrunk(batch.values.flatten(0, 1).float(), SIDE)
        frames = torch.cat([frames[:1], frames])
        count = max(1, _VALUES_AT_ONCE // frames[0].numel())
        parts = [
            affine_flow(frames[first : first + count + 1], self.floor**2, wraps=self.wraps)
            for first in range(0, len(frames) - 1, count)
        ]
        measured = torch.cat(parts).unflatten(0, batch.times.shape)
        return pad(measured[:, 1:], (0, 0, 1, 0), value=torch.nan)


def _typical(sizes: Tensor) -> Tensor:
    """Weight each by itself, so that the many that are nearly 0 do not count."""
    return sizes.square().sum() / sizes.sum().clamp(min=1e-9)


def affine_flow(frames: Tensor, floor: Tensor, *, wraps: bool) -> Tensor:
    """Describe each change in frames (T, C, H, W) by (T − 1, 11), as in `Flow.names`.

    The first 8 are in pixels: the shift that would change the frame as much. So they do not depend
    on the contrast. A pixel counts once its squared change exceeds `floor`.
    """
    frames = pad(frames, (_MARGIN,) * 4, "circular" if wraps else "replicate")
    smooth, inner = blurred(frames, _SMOOTHING), slice(_MARGIN, -_MARGIN)
    middle, change = (smooth[1:] + smooth[:-1]) / 2, smooth.diff(dim=0)
    down, across = (each[..., inner, inner] for each in torch.gradient(middle, dim=(2, 3)))
    power = blurred(change.square().sum(1, keepdim=True))[..., inner, inner]
    middle, change = middle[..., inner, inner], change[..., inner, inner]
    weight = (power - floor).clamp(min=0) / (power + floor + 0.1 * power.amax((2, 3), keepdim=True))
    (y, height, row), (x, width, _) = (_centred(weight.sum(axis), wraps) for axis in (3, 2))
    x, y = x[:, :, None], y[..., None]
    level = (weight * middle).sum((2, 3), keepdim=True) / (weight.sum((2, 3), keepdim=True) + 1e-6)
    growth, rotation = across * x + down * y, down * x - across * y
    stretch, shear = across * x - down * y, across * y + down * x
    terms = [across, down, growth, rotation, stretch, shear, level - middle, -change]
    modes = torch.stack(terms, 1) * weight.sqrt()[:, None]
    products = modes.flatten(2) @ modes.flatten(2).mT
    sizes = products.diagonal(dim1=1, dim2=2)
    steepness = (sizes[:, :2].mean(1, keepdim=True) + floor).sqrt()
    units = torch.cat([steepness.expand(-1, 2), (sizes[:, 2:-1] + floor).sqrt(), steepness], 1)
    products = products / (units[:, None] * units[:, :, None])
    pull = products[:, :-1, -1]
    damping = _DAMPING * torch.eye(pull.shape[1], device=pull.device)
    flow = torch.linalg.solve_ex(products[:, :-1, :-1] + damping, pull)[0]
    left = (products[:, -1, -1] - (flow * pull).sum(1)).clamp(min=0).sqrt()
    return torch.cat([flow, left[:, None], height.log(), width.log(), row], 1)


def _centred(profile: Tensor, wraps: bool) -> tuple[Tensor, Tensor, Tensor]:
    """For weights (T, 1, L), return each place less their mean, their deviation and that mean."""
    size = profile.shape[-1]
    places, profile = torch.arange(size, device=profile.device), profile + 1e-6
    profile = profile / profile.sum(2, keepdim=True)
    centre = (profile * places).sum(2, keepdim=True)
    offsets = places - centre
    if wraps:
        angles = 2 * math.pi * places / size
        turn = torch.atan2(profile @ angles.sin(), profile @ angles.cos())[..., None]
        offsets = (places - turn * size / (2 * math.pi) + size / 2) % size - size / 2
        centre = torch.zeros_like(centre)
    return offsets, ((profile * offsets.square()).sum(2) + 0.1).sqrt(), centre[:, 0]
