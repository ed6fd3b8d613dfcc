"""One layer of a hierarchical quantised autoencoder (Williams et al., 2020)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from seqdis.core import Losses
from seqdis.quantize.codebook import Quantized
from seqdis.quantize.numerics import at_least_float32
from seqdis.quantize.running_norm import RunningNorm
from seqdis.quantize.stochastic import StochasticQuantizer

PENALTY_WEIGHT = 0.001
_START_SPREAD = 3.0


class HQALayer(nn.Module):
    """Halves (B, channels, H, W) to a grid of codes, and decodes it. It minimises

        (‖x − x̂‖² + 0.001·KL(q ‖ uniform) + 0.001·Σ q·‖z − e‖²) / (channels·H·W)

    The networks are those of Table 2 of the PDVAE paper.

    Args:
        dim: Numbers in each code.
        bottom: The input is an image in [0, 1], and the decoder ends in a sigmoid. Otherwise it
            is the encoding below, and x is that encoding under a running normalisation.
    """

    def __init__(
        self,
        channels: int,
        *,
        encoder_width: int,
        decoder_width: int,
        dim: int,
        codes: int,
        bottom: bool,
    ) -> None:
        super().__init__()
        self.norm = None if bottom else RunningNorm(channels)
        self.encoder = nn.Sequential(
            nn.Conv2d(channels, encoder_width // 2, 3, 2, 1),
            nn.Mish(),
            nn.Conv2d(encoder_width // 2, encoder_width, 3, 1, 1),
            nn.Mish(),
            nn.Conv2d(encoder_width, dim, 1),
        )
        self.quantizer = StochasticQuantizer(codes, dim)
        self.decoder = nn.Sequential(
            nn.Conv2d(dim, decoder_width, 3, 1, 1),
            nn.Upsample(scale_factor=2),
            nn.Conv2d(decoder_width, decoder_width // 2, 3, 1, 1),
            nn.Mish(),
            nn.Conv2d(decoder_width // 2, channels, 3, 1, 1),
            nn.Sigmoid() if bottom else nn.Identity(),
        )
        self.to(memory_format=torch.channels_last)

    def forward(self, x: Tensor, temperature: float | Tensor = 0.667) -> tuple[Quantized, Losses]:
        """Return the sampled codes, with values (B, h, w, dim), and the losses."""
        if self.norm is not None and self.training:
            self.norm.observe(x)
        target = self._normalised(x)
        quantized = self.quantizer(self._encoded(target).movedim(1, -1), temperature)
        decoded = self._decoded(quantized.values, x.shape[2:])
        penalties = {name: each.sum() / x.numel() for name, each in quantized.losses.items()}
        return quantized, Losses(
            terms={"distortion": nn.functional.mse_loss(decoded, target), **penalties},
            weights=dict.fromkeys(penalties, PENALTY_WEIGHT),
        )

    @torch.no_grad()
    def start_at(self, x: Tensor) -> None:
        """Data-dependent initialisation: codes at encodings of x, a bottom decoder at its mean.

        From a random start q is uniform, and a layer learns nothing for hundreds of steps.
        """
        if self.norm is None:
            self.decoder[-2].get_parameter("bias").fill_(x.mean().logit(1e-3))
        else:
            self.norm.observe(x)
        last = self.encoder[-1]
        encoded = self.encode(x).movedim(1, -1).flatten(0, -2)
        scale = _START_SPREAD / encoded.var(0, correction=0).sum().sqrt().clamp(min=1e-3)
        last.get_parameter("weight").mul_(scale)
        last.get_parameter("bias").sub_(encoded.mean(0)).mul_(scale)
        vectors = self.quantizer.codebook.vectors
        drawn = encoded[torch.randint(len(encoded), (len(vectors),), device=x.device)]
        vectors.mul_(0.1).add_((drawn - encoded.mean(0)) * scale)

    def encode(self, x: Tensor) -> Tensor:
        """Return z before it is quantised, (B, dim, ⌈H/2⌉, ⌈W/2⌉)."""
        return at_least_float32(self._encoded(self._normalised(x)))

    def nearest(self, z: Tensor) -> Tensor:
        """Map (B, dim, h, w) to the indices (B, h, w) of the nearest codes."""
        return self.quantizer.codebook.nearest(z.movedim(1, -1))

    def decode(self, indices: Tensor, size: Sequence[int]) -> Tensor:
        """Map indices (B, h, w) to the layer's input, whose (H, W) is `size`."""
        decoded = self._decoded(self.quantizer.codebook(indices), size)
        return decoded if self.norm is None else self.norm.invert(decoded)

    def _normalised(self, x: Tensor) -> Tensor:
        x = at_least_float32(x) if self.norm is None else self.norm(x)
        return x.contiguous(memory_format=torch.channels_last)

    def _encoded(self, x: Tensor) -> Tensor:
        return self.encoder(x.to(self.quantizer.codebook.dtype))

    def _decoded(self, values: Tensor, size: Sequence[int]) -> Tensor:
        return at_least_float32(self.decoder(values.movedim(-1, 1))[..., : size[0], : size[1]])
