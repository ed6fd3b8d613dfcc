"""Global motion estimation: pyramidal Lucas-Kanade for an affine warp, with Cauchy weights."""

import torch
from attrs import frozen
from torch import Tensor, nn
from torch.nn.functional import pad

from seqdis.core.blocks.warps import blurred, from_offsets, places, sample, seen, shrunk, sources

FINEST = 64
# Frames are compared at these sizes, each for so many iterations.
_SIDES, _ITERATIONS = (FINEST, 32, 16), (3, 4, 4)
_PAIRS_AT_ONCE = 64
# The Cauchy weight of a pixel is a half at this many times the mean error.
_OUTLIER = 2.0
# The weight falls as exp(−this · r²), for the near things that parallax moves lie at the edges.
_FOCUS = 2.0
# As a share of the frame, the longest shift that is found.
_REACH = 0.3
# In pixels: a longer step would leave the range in which the linearisation holds.
_MAX_STEP = 2.0
# Levenberg damping, for directions with no gradient (the aperture problem).
_DAMPING = 1e-4
# A static overlay changes less than this share of the median pixel, relative to its texture.
_STILL = 0.25


@frozen(eq=False)
class _Level:
    """Pairs of frames (N, 2, H, W) at one size, and (1, 1, H, W) where they show the scene."""

    pairs: Tensor
    scene: Tensor


class Alignment(nn.Module):
    """Estimates global motion. It has no weights, but `fit` masks static overlays.

    Args:
        shape: Of a frame, (C, H, W).

    Attributes:
        scene: (1, 1, h, w) at no more than 64 pixels: 0 on a still overlay, and 1 elsewhere.
        usual: The same shape: the mean frame. A horizon or a vignette would bias motion to zero.
    """

    scene: Tensor
    usual: Tensor

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        blank = _grey(torch.zeros(1, *shape))
        self.register_buffer("scene", blank + 1)
        self.register_buffer("usual", blank)

    @torch.no_grad()
    def fit(self, clips: Tensor) -> None:
        """Measure the overlay mask and the mean frame on clips (B, T, C, H, W)."""
        if clips.shape[1] < 2 or not len(clips):
            return
        grey = _grey(clips.flatten(0, 1)).unflatten(0, clips.shape[:2])[:, :, 0]
        change = blurred(grey.diff(dim=1).abs().mean(1, keepdim=True))
        texture = blurred((grey - blurred(grey)).abs().mean(1, keepdim=True))
        # A camera at rest says nothing of what would move with it.
        active = change.mean((1, 2, 3)).argsort(descending=True)[: -(-len(clips) // 2)]
        activity = change[active].median(0).values / (texture[active].median(0).values + 1e-4)
        self.scene.copy_(activity >= _STILL * activity.median())
        self.usual.copy_(grey.mean((0, 1)))

    @torch.no_grad()
    def forward(self, clips: Tensor) -> Tensor:
        """Map clips (B, T, C, H, W) to the warps (B, T − 1, 3, 3) from each frame to the next."""
        if clips.shape[1] < 2:
            return clips.new_zeros(len(clips), 0, 3, 3, dtype=torch.float32)
        with torch.autocast(clips.device.type, enabled=False):
            grey = _grey(clips.flatten(0, 1).float()).unflatten(0, clips.shape[:2])
            pairs = torch.cat([grey[:, :-1], grey[:, 1:]], 2).flatten(0, 1)
            warps = torch.cat([self._aligned(some) for some in pairs.split(_PAIRS_AT_ONCE)])
        return warps.unflatten(0, (len(clips), -1))

    @torch.no_grad()
    def errors(self, pairs: Tensor, warps: Tensor) -> tuple[Tensor, Tensor]:
        """Return the squared change (N, h, w) in pairs (N, 2, C, H, W), unwarped and warped."""
        level = self._levels(_grey(pairs.flatten(0, 1)).view(-1, 2, *self.scene.shape[2:]))[0]
        before, after = level.pairs.split(1, 1)
        # Bilinear sampling would smooth noise, and so seem to explain it.
        moved, counted = self._moved(level, warps, "bicubic")
        change, left = ((after - guess).square() * counted for guess in (before, moved))
        return change[:, 0], left[:, 0]

    def _aligned(self, pairs: Tensor) -> Tensor:
        """Refine from the identity and from the best translation, and keep the better fit."""
        fine, middle, coarse = self._levels(pairs)
        rest = from_offsets(pairs.new_zeros(len(pairs), 2, 3))
        near, _ = self._refined(rest, coarse, _ITERATIONS[2])
        near, near_error = self._refined(near, middle, _ITERATIONS[1])
        far, far_error = self._refined(self._best_shift(fine), middle, _ITERATIONS[1])
        better = far.where((far_error < near_error)[:, None, None], near)
        return self._refined(better, fine, _ITERATIONS[0])[0]

    def _levels(self, pairs: Tensor) -> list[_Level]:
        """Build a band-pass pyramid, so that a change of lighting does not count."""
        levels, scene = list[_Level](), self.scene
        frames = torch.cat([pairs, self.usual.expand(1, 2, -1, -1)]) * scene
        for side in _SIDES:
            if not levels or side < max(frames.shape[-2:]):
                frames, scene = (blurred(shrunk(x, side)) for x in (frames, scene))
                around, share = (blurred(x, 2) for x in (frames, scene))
                band, clear = frames / (scene + 1e-6) - around / (share + 1e-6), 2 * scene - 1
                own, usual = band[:-1], band[-1:] * clear.relu()
                present = (own * usual).sum((1, 2, 3), keepdim=True) / (usual.square().sum() + 1e-9)
                level = _Level(own - present.clamp(0, 1) * band[-1:], clear.relu())
            levels.append(level)
        return levels

    def _best_shift(self, level: _Level) -> Tensor:
        """Find the best integer shift by FFT cross-correlation, with a penalty on its length."""
        pairs, scene = level.pairs, level.scene
        height, width = pairs.shape[-2:]
        size = (height * 3 // 2, width * 3 // 2)
        before, after = torch.fft.rfft2(pairs * scene, size).unbind(1)
        old, new = torch.fft.rfft2(pairs.square() * scene, size).unbind(1)
        clear = torch.fft.rfft2(scene[0], size)
        match = torch.fft.irfft2(before * after.conj(), size)
        energy = torch.fft.irfft2(old * clear.conj() + clear * new.conj(), size)
        y, x = (torch.fft.fftfreq(each, 1 / each, device=pairs.device) for each in size)
        y, x = y[:, None].expand(size), x.expand(size)
        length = torch.maximum(y.abs() / height, x.abs() / width)
        score = 2 * match / (energy + 0.1 * energy[:, :1, :1] + 1e-6) - 0.3 * length
        best = score.masked_fill(length > _REACH, -torch.inf).flatten(1).argmax(1)
        shift = torch.stack([x, y], -1).flatten(0, 1)[best] * (2 / max(height, width))
        return from_offsets(pad(shift[..., None], (2, 0)))

    def _refined(self, warps: Tensor, level: _Level, iterations: int) -> tuple[Tensor, Tensor]:
        """Take Gauss-Newton steps with Cauchy weights. Also return each pair's relative error."""
        height, width = level.pairs.shape[-2:]
        pixel = 2 / max(height, width)
        after = level.pairs[:, 1:]
        gradients = _gradients(after) / pixel
        squares = (gradients[:, :, None] * gradients[:, None]).flatten(1, 2)
        steep = squares[:, :1] + squares[:, 3:]
        basis = places(height, width, after)
        focus = (-_FOCUS * basis[:-1].square().sum(0)).exp()
        products, count = (basis[:, None] * basis).flatten(0, 1).T, len(basis)
        damping = _DAMPING * torch.eye(2 * count, device=warps.device)
        for _ in range(iterations):
            moved, shared = self._moved(level, warps)
            counted = focus * shared.flatten(2)
            error = (after - moved).flatten(2)
            typical = _total(error.abs() * counted * steep) / _total(counted * steep)
            weight = counted / (1 + (error / (_OUTLIER * typical + 1e-4)).square())
            weight = weight / _total(weight * steep)
            normal = ((squares * weight) @ products).view(-1, 2, 2, count, count).transpose(2, 3)
            pull = ((gradients * (weight * error)) @ basis.T).flatten(1)
            step = torch.linalg.solve_ex(normal.flatten(3).flatten(1, 2) + damping, pull)[0]
            step = step.view(-1, 2, count).nan_to_num().clamp(-_MAX_STEP * pixel, _MAX_STEP * pixel)
            warps = warps @ from_offsets(step)
        size = (after.abs() + moved.abs()).flatten(2)
        return warps, (_total(error.abs() * counted) / _total(size * counted)).flatten()

    def _moved(self, level: _Level, warps: Tensor, mode: str = "bilinear") -> tuple[Tensor, Tensor]:
        """Warp the earlier frames. Also return where both frames show the scene."""
        before = level.pairs[:, :1]
        at = sources(warps, *before.shape[-2:])
        both = torch.cat([before, level.scene.expand_as(before)], 1)
        moved, clear = sample(both, at, "border", mode).split(1, 1)
        return moved, clear.clamp(0, 1) * seen(at) * level.scene


def _grey(frames: Tensor) -> Tensor:
    return shrunk(frames.mean(1, keepdim=True), FINEST)


def _gradients(frames: Tensor) -> Tensor:
    """Map (N, 1, H, W) to (N, 2, H · W): central differences along x and y."""
    padded = pad(frames, (1, 1, 1, 1), "replicate")
    across = padded[..., 1:-1, 2:] - padded[..., 1:-1, :-2]
    down = padded[..., 2:, 1:-1] - padded[..., :-2, 1:-1]
    return torch.cat([across, down], 1).flatten(2) / 2


def _total(values: Tensor) -> Tensor:
    return values.sum(2, keepdim=True) + 1e-6
