"""FAVAE's encoder and decoder, for sequences of one length."""

import torch
from torch import Tensor, nn

from seqdis.core.blocks import Gaussian, LadderDecoder, LadderEncoder
from seqdis.core.blocks.ladder import silu
from seqdis.seqvae.papers.favae.configs import LadderConfig
from seqdis.seqvae.papers.favae.steps import StepCoder

# Over the number of inputs, this makes the linear path learn at one pace for any size of data.
_SHORTCUT_GAIN = 56


class Network(nn.Module):
    """A ladder between step coders. It sees features less `centre`, in units of `spread`."""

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
