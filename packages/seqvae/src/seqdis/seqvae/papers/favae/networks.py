"""FAVAE's ladder network (Section 4.1, Figure 2), and the coders of single steps round it."""

import math

import torch
from torch import Tensor, nn

from seqdis.core import Batch, DataDescription, Registry
from seqdis.core.blocks import Gaussian, LadderDecoder, LadderEncoder
from seqdis.core.blocks.ladder import silu
from seqdis.seqvae.encoders.build import build_coder
from seqdis.seqvae.papers.favae.config import LadderConfig

_FRAME_FEATURES = 48
_ENCODER_CHANNELS = 32
_DECODER_CHANNELS = 16
_SIGMOID_SLOPE = 0.25
# Over the number of inputs, this makes the linear path learn at one pace for any size of data.
_SHORTCUT_GAIN = 56


class StepCoder(nn.Module):
    """Maps steps (..., *description.shape) to (..., features). A series needs no more."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.features = features

    def encode(self, steps: Tensor) -> Tensor:
        return steps

    def decode(self, features: Tensor) -> Tensor:
        return features.float()


class FrameCoder(StepCoder):
    """A registered frame encoder and its decoder, each with a linear map to or from a vector.

    The decoder's output, and a linear map from the vector to every pixel, are added to the mean
    frame. A sigmoid would saturate under a squared error.
    """

    mean_frame: Tensor

    def __init__(self, name: str, description: DataDescription, registry: Registry) -> None:
        super().__init__(_FRAME_FEATURES)
        coder = build_coder(name, description, _ENCODER_CHANNELS, registry)
        self.grid = (*coder.shape[1:], _DECODER_CHANNELS)
        self.encoder = coder.encoder
        self.project = nn.Linear(math.prod(coder.shape), self.features)
        self.spread = nn.Linear(self.features, math.prod(self.grid))
        self.decoder = coder.decoder(_DECODER_CHANNELS)
        self.paint = nn.Linear(self.features, math.prod(description.shape), bias=False)
        nn.init.normal_(self.paint.weight, std=0.01)
        self.register_buffer("mean_frame", torch.zeros(description.shape))

    def calibrate(self, batch: Batch) -> None:
        self.mean_frame.copy_(batch.values[batch.present].mean(0))

    def encode(self, steps: Tensor) -> Tensor:
        cells = nn.functional.silu(self.encoder(steps)).movedim(-3, -1).flatten(-3)
        # Adam moves every weight alike, so a wide layer must be slowed to keep pace with the rest.
        return self.project(cells) * min(1, 256 / cells.shape[-1])

    def decode(self, features: Tensor) -> Tensor:
        cells = self.spread(features).unflatten(-1, self.grid).movedim(-1, -3)
        blank = self.decoder(torch.zeros_like(cells.flatten(0, -4)[:1]))[0].float()
        base = self.mean_frame.sub(blank, alpha=_SIGMOID_SLOPE)
        linear = self.paint(features).unflatten(-1, self.mean_frame.shape)
        frames = base.add(linear + self.decoder(cells), alpha=_SIGMOID_SLOPE)
        return frames if self.training else frames.clamp(0, 1)


class SeriesCoder(StepCoder):
    """A registered encoder of a series' steps and its decoder, with a linear path beside that."""

    def __init__(self, name: str, description: DataDescription, registry: Registry) -> None:
        super().__init__(_FRAME_FEATURES)
        coder = build_coder(name, description, _ENCODER_CHANNELS, registry)
        self.grid = (_DECODER_CHANNELS, *coder.shape[1:])
        self.encoder, self.decoder = coder.encoder, coder.decoder(_DECODER_CHANNELS)
        self.project = nn.Linear(math.prod(coder.shape), self.features)
        self.spread = nn.Linear(self.features, math.prod(self.grid))
        self.paint = nn.Linear(self.features, description.shape[0])

    def encode(self, steps: Tensor) -> Tensor:
        return self.project(self.encoder(steps).flatten(-3))

    def decode(self, features: Tensor) -> Tensor:
        cells = self.spread(features).unflatten(-1, self.grid)
        return (self.paint(features) + self.decoder(cells)).float()


def build_step_coder(
    encoder: str | None, description: DataDescription, registry: Registry
) -> StepCoder:
    """Choose by the kind of data. `encoder` names a registered one."""
    if description.kind == "video":
        return FrameCoder(encoder or "patch", description, registry)
    if encoder is not None:
        return SeriesCoder(encoder, description, registry)
    return StepCoder(description.shape[0])


class LadderNetwork(nn.Module):
    """Equations 10 to 14, on features that are standardised by `centre` and `spread`."""

    centre: Tensor
    spread: Tensor

    def __init__(self, config: LadderConfig, length: int, steps: StepCoder) -> None:
        super().__init__()
        latents, values = sum(config.rungs), length * steps.features
        rungs = (*[0] * (len(config.rungs) - len(config.latents)), *config.latents)
        self.steps = steps
        self.encoder, self.decoder = (
            half(
                steps.features,
                length,
                rungs,
                width=config.width,
                patch=-(-length // config.positions),
                activation=_NormalisedRelu if config.batch_norm else silu,
            )
            for half in (LadderEncoder, LadderDecoder)
        )
        self.shortcut_in = self.shortcut_out = None
        if config.shortcut:
            self.shortcut_in = nn.Linear(values, latents, bias=False)
            self.shortcut_out = nn.Linear(latents, values, bias=False)
            nn.init.normal_(self.shortcut_out.weight, std=0.015)
        self.register_buffer("centre", torch.zeros(length, steps.features))
        self.register_buffer("spread", torch.tensor(1.0))

    def encode(self, values: Tensor) -> Gaussian:
        """Map (B, L, ...) to the posterior (B, Z)."""
        features = (self.steps.encode(values) - self.centre) / self.spread
        mean, log_std = self.encoder(features)
        if self.shortcut_in is not None:
            gain = min(1, _SHORTCUT_GAIN / self.centre.numel())
            mean = mean.add(self.shortcut_in(features.flatten(1)), alpha=gain)
        return Gaussian(mean, log_std)

    def decode_features(self, latents: Tensor) -> Tensor:
        """Map (B, Z) to (B, L, features), which `steps.decode` turns into the expected steps."""
        features = self.decoder(latents)
        if self.shortcut_out is not None:
            features = features + self.shortcut_out(latents).view_as(features)
        return self.centre.addcmul(features, self.spread)


class _NormalisedRelu(nn.BatchNorm1d):
    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.flatten(0, 1)).relu().view_as(x)
