"""A conditional VAE of the next frame, composited from a warp, sprites and a residual."""

from typing import Self

import torch
from attrs import astuple, frozen
from torch import Tensor, nn

from seqdis.core import DataDescription
from seqdis.core.blocks.warps import blurred
from seqdis.core.compute.devices import has_fast_bfloat16
from seqdis.seqvae.generators.video.flow import lucas_kanade, resized, warp
from seqdis.seqvae.generators.video.network import PATCH, UNet
from seqdis.seqvae.generators.video.sprites import Dynamics, Templates

HISTORY = 3
_SNAP, _MIN_SHARE, _MIN_RESIDUAL = 0.05, 0.02, 0.01
# A frame has the data's median for a background if most of its pixels differ from that by less
# than this share of the contrast.
_SAME_PIXEL, _MAX_PIXELS = 0.2, 0.6
# The first logits of: the warped frame, the frame as it is, and the sprites on the background.
_FIRST_LOGITS = (2.0, 0.0, 0.0)
# What is added to them where a sprite is or was. Without it a small sprite fades, or else the
# network learns to redraw everywhere, which wipes out all that is not tracked.
_SPRITE_LOGITS = (0.0, 0.0, 6.0)


@frozen(eq=False)
class State:
    """The last frames (B, HISTORY, C, H, W), and the background (B, C, H, W) behind what moves."""

    frames: Tensor
    background: Tensor

    def clone(self) -> Self:
        return type(self)(self.frames.clone(), self.background.clone())

    def forgetting(self, rows: Tensor) -> Self:
        """Drop the motion of some rows (B,), as if their last frame were the whole context."""
        frames = self.frames[:, -1:].where(rows[:, None, None, None, None], self.frames)
        return type(self)(frames, self.background)

    def after(self, frame: Tensor, background: Tensor) -> Self:
        return type(self)(torch.cat([self.frames[:, 1:], frame[:, None]], 1), background)


@frozen(eq=False)
class Prediction:
    """How the next frame is composed. All are (B, ·, H, W).

    Attributes:
        flow: How far each pixel has come.
        opacity: Of the last frame's foreground.
        shares: Of the warped frame, the last frame, and the sprites on the background.
        residual: What is added to their blend.
        settles: The logit that a pixel of the new frame belongs to the background.
        sprites: The colour of the tracked objects.
        cover: Their opacity.
    """

    flow: Tensor
    opacity: Tensor
    shares: Tensor
    residual: Tensor
    settles: Tensor
    sprites: Tensor
    cover: Tensor

    def resized(self, size: tuple[int, ...]) -> Self:
        flow, *others = (resized(each, size) for each in astuple(self, recurse=False))
        (height, width), (x, y) = self.flow.shape[-2:], flow.unbind(1)
        return type(self)(torch.stack([x * size[1] / width, y * size[0] / height], 1), *others)

    def compose(self, last: Tensor, background: Tensor, *, wraps: bool) -> Tensor:
        """Move the foreground over the background, and blend the sources."""
        foreground = torch.addcmul(last, self.opacity - 1, background)
        moved = warp(torch.cat([foreground, self.opacity], 1), self.flow, wraps=wraps)
        moved, opacity = moved.split([last.shape[1], 1], 1)
        warped, kept, drawn = self.shares.split(1, 1)
        frame = self.residual.addcmul(warped, moved).addcmul(kept, last)
        frame = frame.addcmul(drawn, background.lerp(self.sprites, self.cover))
        return frame.addcmul(warped * (1 - opacity), background)


def _snapped(flow: Tensor) -> Tensor:
    """Round a flow that is nearly whole, with a straight-through gradient, so it cannot creep."""
    error = flow.detach() - flow.detach().round()
    return flow - error * (error.abs() < _SNAP)


def _shrunk(residual: Tensor) -> Tensor:
    """Soft-threshold, with a straight-through gradient, so that no noise builds up."""
    return residual - residual.detach().clamp(-_MIN_RESIDUAL, _MIN_RESIDUAL)


def _sparse(shares: Tensor) -> Tensor:
    """Drop the smallest shares, with a straight-through gradient. A leak of 1% fades a picture."""
    kept = (shares.detach() - _MIN_SHARE).relu()
    return shares + (kept / kept.sum(1, keepdim=True) - shares.detach())


class Predictor(nn.Module):
    """A conditional VAE of the next frame.

    Args:
        resolution: The most pixels along the longer side at which it works.
        code: Numbers that describe the policy and the style.
        objects: How many can be tracked.

    Attributes:
        size: (H, W) at which it works.
        median: The data's median frame, at the size of the data.
        contrast: The typical size of a change, where there is one.
        change: The mean absolute change between frames.
    """

    median: Tensor
    contrast: Tensor
    change: Tensor
    first_logits: Tensor
    sprite_logits: Tensor

    def __init__(
        self, description: DataDescription, *, resolution: int, code: int, width: int, objects: int
    ) -> None:
        super().__init__()
        channels, *sides = description.shape
        scale = min(1, resolution / max(sides))
        self.size = tuple(PATCH * max(2, round(side * scale / PATCH)) for side in sides)
        self.wraps = description.wraps
        self.network = UNet(
            self.size,
            past=(HISTORY + 2) * channels + 1,
            future=2 * channels,
            outputs=channels + 5,
            code=code,
            width=width,
            wraps=self.wraps,
        )
        self.dynamics = Dynamics(objects, code)
        self.templates = Templates(objects, channels, self.size)
        self.register_buffer("median", torch.zeros(description.shape))
        self.register_buffer("contrast", torch.ones(()))
        self.register_buffer("change", torch.ones(()))
        self.register_buffer("first_logits", torch.tensor(_FIRST_LOGITS)[:, None, None], False)
        self.register_buffer("sprite_logits", torch.tensor(_SPRITE_LOGITS)[:, None, None], False)

    def measure(self, pairs: Tensor) -> None:
        """Set the buffers from pairs of successive frames (N, 2, C, H, W) of the data."""
        self.median.copy_(pairs[:, 0].median(0).values)
        before, after = (resized(pairs[:, index], self.size) for index in (0, -1))
        change = (after - before).abs()
        self.change.copy_(change.mean().clamp(min=1e-5))
        self.contrast.copy_((change.pow(3).mean() / (change.square().mean() + 1e-12)).clamp(0.02))

    def background_of(self, frames: Tensor) -> Tensor:
        """Return the data's median for frames (B, C, H, W) that agree with it, else the frames."""
        median = resized(self.median[None], frames.shape[-2:])
        same = (frames - median).abs().amax(1, keepdim=True) < _SAME_PIXEL * self.contrast
        return median.where(same.float().mean((2, 3), keepdim=True) > _MAX_PIXELS, frames)

    def start(self, frames: Tensor) -> State:
        """Begin after real frames (B, HISTORY, C, H, W)."""
        return State(frames, self.background_of(frames[:, -1]))

    def forward(
        self,
        state: State,
        code: Tensor,
        places: Tensor,
        temperature: float,
        target: Tensor | None = None,
        *,
        fast: bool = False,
    ) -> tuple[Prediction, Tensor]:
        """Return a sample, and the KL divergence (B,) of the posterior from the prior N(0, 1).

        Args:
            places: (B, 2, K, 3) the objects' last states, and their next.
            target: The next frames. With them the latent is the posterior's.
            fast: Use bfloat16 where the device gains by it.
        """
        network, device = self.network, code.device
        mixed = fast and has_fast_bfloat16(device)
        # A CUDA graph cannot replay autocast's cache of weights.
        autocast = torch.autocast(device.type, torch.bfloat16, mixed, cache_enabled=False)
        frames, background = state.frames / self.contrast, state.background / self.contrast
        last = frames[:, -1]
        foreground, level = last - background, last.mean((2, 3), keepdim=True)
        with torch.no_grad():
            (_, vacated), (colour, cover) = map(self.templates, places.unbind(1))
        redrawn = (4 * blurred(cover.maximum(vacated))).clamp(max=1)
        drawn = cover * (colour / self.contrast - background)
        past = foreground, (last - level) / 2, drawn, redrawn, *frames.diff(dim=1).unbind(1)
        motion = lucas_kanade(frames[:, -2], last)
        latent = temperature * torch.randn(len(code), *network.latent_shape, device=device)
        divergence = latent.new_zeros(0)
        with autocast:
            features = network.encode(past, motion, code)
        if target is not None:
            target = target / self.contrast
            future = target - last, target - background
            motion = lucas_kanade(last, target)
            with autocast:
                mean, log_std = network.posterior(features, future, motion)
            latent = mean + log_std.exp() * latent
            divergence = ((mean.square() + (2 * log_std).exp() - 1) / 2 - log_std).sum((1, 2, 3))
        with autocast:
            flow, pixels = network.decode(features, latent)
        opacity, settles, shares, residual = pixels.split([1, 1, 3, last.shape[1]], 1)
        # Before any training, what differs from the background is opaque.
        differs = foreground.abs().amax(1, keepdim=True).clamp(max=0.5)
        logits = self.first_logits + self.sprite_logits * redrawn + 2 * shares
        prediction = Prediction(
            flow=_snapped(flow),
            opacity=(opacity + (12 * differs - 2)).sigmoid(),
            shares=_sparse(logits.softmax(1)),
            residual=_shrunk(residual / 8) * self.contrast,
            settles=settles - 3,
            sprites=colour,
            cover=cover,
        )
        return prediction, divergence

    def advance(self, state: State, prediction: Prediction) -> tuple[Tensor, State]:
        """Return the next frame, unclipped, and the state after it, which carries no gradient."""
        frame = prediction.compose(state.frames[:, -1], state.background, wraps=self.wraps)
        shown = frame.detach().clamp(0, 1)
        return frame, state.after(shown, shown.where(prediction.settles > 0, state.background))
