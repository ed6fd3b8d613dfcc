"""The encoders and decoders of whole sequences: the ladder VAE, or a registered template."""

from typing import NamedTuple, Protocol

import torch
from attrs import frozen
from torch import Tensor

from seqdis.core.blocks import Gaussian
from seqdis.core.inference.factors import active_latents
from seqdis.seqvae.papers.favae.networks import LadderNetwork
from seqdis.seqvae.papers.favae.resampling import Resampled, stretch

# The ladder's Jacobian is taken on as many sequences as hold this many values, within bounds.
_JACOBIAN_VALUES, _MIN_SEQUENCES, _MAX_SEQUENCES = 2**21, 4, 64


class Coordinates(NamedTuple):
    """Gaussian posteriors of N sequences, in float64: means (N, D) and covariances (N, D, D)."""

    mean: Tensor
    covariance: Tensor

    @classmethod
    def of(cls, posterior: Gaussian) -> "Coordinates":
        mean, log_std = posterior.map(lambda part: part.cpu().double())
        return cls(mean, torch.diag_embed((2 * log_std).exp()))

    @property
    def active(self) -> Tensor:
        log_std = self.covariance.diagonal(0, 1, 2).log() / 2
        varies = (self.mean != self.mean[0]).any(0)
        return varies & torch.from_numpy(active_latents(self.mean.numpy(), log_std.numpy()))

    def only(self, kept: Tensor) -> "Coordinates":
        return Coordinates(self.mean[:, kept], self.covariance[:, kept][:, :, kept])

    def samples(self, count: int) -> Tensor:
        """Return (count, N, D)."""
        noise = torch.randn(count, *self.mean.shape, 1, dtype=self.mean.dtype)
        return self.mean + (torch.linalg.cholesky(self.covariance) @ noise)[..., 0]

    def joined(self, other: "Coordinates") -> "Coordinates":
        """Append the coordinates of `other`, as independent of these."""
        covariance = block_diagonal(self.covariance, other.covariance)
        return Coordinates(torch.cat([self.mean, other.mean], 1), covariance)


class Coder(Protocol):
    """Coordinates are on the CPU."""

    def encode(self, span: Resampled) -> Coordinates: ...

    def decode(self, coordinates: Tensor, length: int) -> Tensor:
        """Map (N, D) to the expected sequences, (N, length, ...)."""
        ...

    def metric(self, coordinates: Tensor, length: int) -> Tensor:
        """Return (N, D, D): JᵀJ, for the Jacobian J of each sequence in its coordinates."""
        ...


@frozen(eq=False)
class LadderCoder:
    network: LadderNetwork

    def encode(self, span: Resampled) -> Coordinates:
        return Coordinates.of(self.network.encode(span.values))

    def decode(self, coordinates: Tensor, length: int) -> Tensor:
        features = self.network.decode_features(coordinates.to(self.network.centre))
        return self.network.steps.decode(stretch(features, length))

    def metric(self, coordinates: Tensor, length: int) -> Tensor:
        """Return the mean for all, by secants: a decoder is flat at a discrete factor's levels."""
        count = _JACOBIAN_VALUES // self.decode(coordinates[:1], length).numel()
        points = coordinates[: min(max(count, _MIN_SEQUENCES), _MAX_SEQUENCES)]
        inward = (
            coordinates.std(0, correction=0).clamp(min=1e-3).copysign(coordinates.mean(0) - points)
        )
        decoded, slopes = self.decode(points, length), []
        for axis, steps in zip(torch.eye(points.shape[1]), inward.T[..., None], strict=True):
            change = self.decode(points + steps * axis, length) - decoded
            slopes.append((change.flatten(1).cpu() / steps.float()).flatten())
        jacobian = torch.stack(slopes)
        return (jacobian @ jacobian.T / len(points)).expand(len(coordinates), -1, -1)


def log_lengths(lengths: Tensor) -> Coordinates:
    """The variance is that of rounding to a whole number of steps."""
    steps = lengths.cpu().double()[:, None]
    return Coordinates(steps.log(), (steps**-2 / 12)[..., None])


def block_diagonal(first: Tensor, second: Tensor) -> Tensor:
    """Map (N, a, a) and (N, b, b) to (N, a + b, a + b)."""
    size = first.shape[1]
    whole = torch.nn.functional.pad(first, (0, second.shape[1]) * 2)
    whole[:, size:, size:] = second
    return whole
