"""The U-Net of the video generator, with the latent at its bottleneck."""

import math
from collections.abc import Sequence

import torch
from attrs import frozen
from torch import Tensor, nn
from torch.nn.functional import interpolate, pixel_shuffle, pixel_unshuffle, silu

from seqdis.seqvae.generators.video.flow import pixel_grid

PATCH = 4
LATENTS = 2
_CONDITION = 64
# The posterior starts with little noise. From unit noise the decoder learns to ignore it.
_FIRST_LOG_STD = -2.0


class Conv(nn.Conv2d):
    """A 3×3 convolution, padded with zeros or from the opposite edge."""

    def __init__(self, given: int, made: int, *, wraps: bool, stride: int = 1) -> None:
        super().__init__(given, made, 3, stride, padding=0 if wraps else 1)
        self.wraps = wraps

    def forward(self, x: Tensor) -> Tensor:
        if self.wraps:
            x = torch.cat([x[..., -1:], x, x[..., :1]], -1)
            x = torch.cat([x[..., -1:, :], x, x[..., :1, :]], -2)
        return super().forward(x)


class Block(nn.Module):
    """A residual block, modulated by the condition (FiLM)."""

    def __init__(self, width: int, *, wraps: bool) -> None:
        super().__init__()
        self.spatial = Conv(width, width, wraps=wraps)
        self.film = nn.Linear(_CONDITION, 2 * width)
        self.mix = nn.Conv2d(width, width, 1)

    def forward(self, x: Tensor, condition: Tensor) -> Tensor:
        gain, bias = self.film(condition)[..., None, None].chunk(2, 1)
        return x + self.mix(silu(torch.addcmul(bias, self.spatial(x), 1 + gain)))


@frozen(eq=False)
class Features:
    """What the encoder makes of the past, on grids of a quarter and an eighth of the frame."""

    fine: Tensor
    coarse: Tensor
    condition: Tensor


class UNet(nn.Module):
    """Works on patches of 4×4 pixels. Each input is some images, and a flow on the grid of patches.

    Args:
        size: Of a frame, (H, W), in multiples of `PATCH`.
        past: Channels of the images that show the past.
        future: Channels of the images that only the posterior sees.
        outputs: Channels that are predicted for each pixel, beside the flow.
        code: Numbers that describe the policy and the style.
    """

    def __init__(
        self,
        size: tuple[int, ...],
        *,
        past: int,
        future: int,
        outputs: int,
        code: int,
        width: int,
        wraps: bool,
    ) -> None:
        super().__init__()
        wide = width * 3 // 2
        grid = [side // PATCH for side in size]
        self.latent_shape = (LATENTS, *(math.ceil(side / 2) for side in grid))

        def blocks(channels: int, count: int) -> nn.ModuleList:
            return nn.ModuleList(Block(channels, wraps=wraps) for _ in range(count))

        self.embed_code = nn.Linear(code, _CONDITION)
        self.embed_past = nn.Conv2d(past * PATCH**2 + 2, width, 1)
        self.position = nn.Parameter(torch.zeros(math.prod(grid) * width))
        self.fine_encoder = blocks(width, 1)
        self.down = Conv(width, wide, wraps=wraps, stride=2)
        self.coarse_encoder = blocks(wide, 2)
        self.embed_future = nn.Conv2d(future * PATCH**2 + 2, width, 1)
        self.posterior_down = Conv(width, wide, wraps=wraps, stride=2)
        self.posterior_block = Block(wide, wraps=wraps)
        self.posterior_head = nn.Conv2d(wide, 2 * LATENTS, 1)
        self.latent_scale = nn.Conv2d(wide, 1, 1)
        self.embed_latent = nn.Conv2d(LATENTS, wide, 1)
        self.summarise = nn.Linear(wide, _CONDITION)
        self.coarse_decoder = blocks(wide, 2)
        self.up = nn.Conv2d(wide, width, 1)
        self.fine_decoder = blocks(width, 2)
        self.affine_head = nn.Linear(_CONDITION, 6)
        self.flow_head = nn.Conv2d(width, 3, 1)
        self.pixel_head = nn.Conv2d(width, outputs * PATCH**2, 1)
        for head in (self.latent_scale, self.affine_head, self.flow_head, self.pixel_head):
            for parameter in head.parameters():
                nn.init.zeros_(parameter)

    def encode(self, images: Sequence[Tensor], flow: Tensor, code: Tensor) -> Features:
        condition = self.embed_code(code)
        fine = self.embed_past(_patches(images, flow))
        fine = fine + self.position.view(*fine.shape[2:], -1).permute(2, 0, 1).to(fine.dtype)
        fine = _through(self.fine_encoder, fine, condition)
        coarse = _through(self.coarse_encoder, self.down(silu(fine)), condition)
        return Features(fine, coarse, condition)

    def posterior(
        self, past: Features, images: Sequence[Tensor], flow: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return the mean and the log deviation of the latent."""
        hidden = silu(self.embed_future(_patches(images, flow)) + past.fine)
        hidden = self.posterior_down(hidden) + past.coarse
        hidden = self.posterior_block(hidden, past.condition)
        mean, log_std = (self.posterior_head(hidden).float() / 2).chunk(2, 1)
        return mean, (log_std + _FIRST_LOG_STD).clamp(max=1)

    def decode(self, past: Features, latent: Tensor) -> tuple[Tensor, Tensor]:
        """Return the flow (B, 2, H, W), which is affine plus local, and the other outputs."""
        # A learned scale shuts the noise out wherever the future is certain.
        latent = latent * (self.latent_scale(past.coarse).float() + 1).sigmoid()
        sampled = self.embed_latent(latent)
        hidden = past.coarse + sampled
        summary = past.coarse.amax((2, 3)) / 2 + sampled.mean((2, 3))
        condition = past.condition + self.summarise(summary)
        hidden = _through(self.coarse_decoder, hidden, condition)
        hidden = past.fine + interpolate(self.up(hidden), past.fine.shape[2:])
        hidden = _through(self.fine_decoder, hidden, condition)
        pixels = pixel_shuffle(self.pixel_head(hidden).contiguous(), PATCH).float()
        # In bfloat16 a flow of 2 pixels would be out by up to 0.008, which adds up over a roll-out.
        with torch.autocast(latent.device.type, enabled=False):
            local, log_spread = (self.flow_head(hidden.float()).contiguous() / 4).split([2, 1], 1)
            chance = interpolate(latent[:, :2], local.shape[2:], mode="bilinear")
            local = local + (2 * log_spread - 0.5).sigmoid() * chance
            x, y = pixel_grid(local) + 0.5
            places = torch.stack([2 * x / x.shape[1] - 1, 2 * y / y.shape[0] - 1, x * 0 + 1])
            affine = self.affine_head(condition.float() / 8).view(-1, 2, 3) @ places.flatten(1)
            flow = interpolate(
                local + affine.view(local.shape), scale_factor=PATCH, mode="bilinear"
            )
        return flow, pixels


def _through(blocks: nn.ModuleList, x: Tensor, condition: Tensor) -> Tensor:
    for block in blocks:
        x = block(x, condition)
    return x


def _patches(images: Sequence[Tensor], flow: Tensor) -> Tensor:
    """Stack each patch's pixels and its flow as channels, which come last in memory."""
    kind = flow.device.type
    dtype = torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else flow.dtype
    parts = [pixel_unshuffle(image, PATCH).to(dtype) for image in images]
    stacked = 2 * torch.cat([*parts, (1.5 * flow).to(dtype)], 1)
    return stacked.contiguous(memory_format=torch.channels_last)
