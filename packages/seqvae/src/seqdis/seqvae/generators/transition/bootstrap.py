"""Noise from a nearest-neighbour block bootstrap of the forecasts' own residuals.

Real residuals come in bursts and move many channels at once. Noise that is drawn afresh at each
step has neither property, and a roll-out that feeds on it grows rough.
"""

from typing import Annotated, Self

import torch
from attrs import frozen
from torch import Tensor, nn

from seqdis.seqvae.fitted import store_with
from seqdis.seqvae.generators.transition.forecast import Prediction

_KEY_SIZE = 32
_NEIGHBOURS = 16
# With this chance the block that followed in the data is taken, if it is among this nearest share.
_CONTINUED, _STILL_NEAR = 0.8, 0.05
# The deviation of each block's log gain, which keeps two samples from ever being the same.
_GAIN_STD = 0.15


@frozen(kw_only=True, eq=False)
class Blocks:
    """N blocks of residuals, each from one waypoint to the next.

    Attributes:
        residuals: (N, reach, D) of each step on the way, and last of the waypoint itself.
        keys: (N, k) the principal components of the network's hidden state at its start.
        projection: (width, k) gives these.
        following: (N,) the block that came next, or −1.
    """

    residuals: Annotated[Tensor, "residuals"]
    keys: Annotated[Tensor, "keys"]
    projection: Annotated[Tensor, "projection"]
    following: Annotated[Tensor, "following"]

    @classmethod
    def of(cls, hidden: Tensor, residuals: Tensor, usable: Tensor) -> Self:
        """Keep the `usable` (B, M) of M consecutive blocks in each of B windows."""
        hidden = hidden[usable].float().cpu()
        centred = hidden - hidden.mean(0)
        projection = torch.linalg.eigh(centred.T @ centred).eigenvectors[:, -_KEY_SIZE:]
        index = usable.flatten().cumsum(0).view_as(usable) * usable - 1
        limit = torch.finfo(torch.half).max
        return cls(
            residuals=residuals[usable].clamp(-limit, limit).half().cpu(),
            keys=hidden @ projection,
            projection=projection,
            following=nn.functional.pad(index[:, 1:], (0, 1), value=-1)[usable].cpu(),
        )

    def choose(self, hidden: Tensor, last: Tensor) -> Tensor:
        """Return a block (B,) for each roll-out, given its hidden state and last block or −1."""
        keys = hidden.float().cpu() @ self.projection
        distances, rows = torch.cdist(keys, self.keys), torch.arange(len(keys))
        nearest = distances.topk(min(_NEIGHBOURS, len(self.keys)), largest=False).indices
        drawn = nearest[rows, torch.randint(nearest.shape[1], rows.shape)]
        following = self.following[last].where(last >= 0, -1)
        nearer = (distances < distances[rows, following, None]).sum(1)
        near = (following >= 0) & (nearer < _STILL_NEAR * len(self.keys))
        return following.where(near & (torch.rand(rows.shape) < _CONTINUED), drawn)


class Sampler:
    """Draws the changes (B, 1, D) of B roll-outs. This one follows the mean."""

    def waypoint(self, predicted: Prediction, due: Tensor) -> Tensor:
        """Only the roll-outs whose waypoint is `due` (B, 1) will use theirs."""
        return predicted.mean

    def step(self, predicted: Prediction, left: Tensor) -> Tensor:
        """Each has so many steps `left` (B, 1) to its waypoint."""
        return predicted.mean


class _BlockSampler(Sampler):
    def __init__(self, blocks: Blocks, temperature: float) -> None:
        self.blocks, self.temperature = blocks, temperature
        self.current, self.gain = torch.tensor(-1), torch.tensor(1.0)

    def waypoint(self, predicted: Prediction, due: Tensor) -> Tensor:
        chosen = self.blocks.choose(predicted.hidden[:, 0], self.current)
        self.current = chosen.where(due[:, 0].cpu(), self.current)
        gain = (_GAIN_STD * torch.randn(due.shape) - _GAIN_STD**2).exp()
        self.gain = gain.where(due.cpu(), self.gain)
        return self.step(predicted, torch.ones_like(due, dtype=torch.long))

    def step(self, predicted: Prediction, left: Tensor) -> Tensor:
        residual = self.blocks.residuals[self.current[:, None], -left.cpu()] * self.gain[..., None]
        noise = predicted.scale.sqrt() * residual.to(predicted.scale)
        return predicted.location + self.temperature * noise


class Bootstrap(nn.Module):
    """Holds the blocks, once the forecasts are trained."""

    def __init__(self) -> None:
        super().__init__()
        self.blocks: Blocks | None = None
        store_with(self, blocks=("blocks", Blocks))

    def sampler(self, temperature: float) -> Sampler:
        return _BlockSampler(self.blocks, temperature) if self.blocks and temperature else Sampler()


def residual_of(predicted: Prediction, change: Tensor, known: Tensor) -> Tensor:
    """Return what a block stores of a change. Normal noise stands in for what is not known.

    It is divided by only the root of the scale. A jump from rest is huge in units of the scale,
    and would be replayed far too large in a roll-out that moves.
    """
    error = (change - predicted.location).where(known, predicted.scale * torch.randn_like(change))
    return error / predicted.scale.sqrt()
