"""The conditional distribution of one later state."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from seqdis.core.reducer import masked_mean
from seqdis.seqvae.generators.transition.flow import ConditionalFlow
from seqdis.seqvae.generators.transition.linear import Ridge
from seqdis.seqvae.generators.transition.tuning import TUNING


class Condition(NamedTuple):
    """What a change (B, T, D) is forecast from, in units of the typical change.

    Attributes:
        directions: (B, T, D, k).
        features: (B, T, F) for the linear map that `which` (B, T) names.
    """

    hidden: Tensor
    directions: Tensor
    pace: Tensor
    features: Tensor
    which: Tensor


class Forecast(nn.Module):
    """A Student's t location and scale for a change, and flow matching for the residual.

        change = c l + Σ_k a_k u_k + s (m + r),    s = pace^β · e^g,    r ~ flow(h)

    l is a ridge regression's forecast, and h gives c, a, m and g. They start at c = 1 and 0, so
    the network learns only what the regression misses. The u_k are directions that the caller
    offers, and the pace is a moving average of absolute changes, so an oscillation keeps its level
    and size, however faint. The mean, which temperature 0 follows, lies between l and the location.

    Args:
        size: Numbers in a state.
        directions: How many u_k there are.
        linear: None leaves l out.
    """

    def __init__(self, size: int, directions: int, width: int, linear: Ridge | None) -> None:
        super().__init__()
        self.head = nn.Linear(width, size * (directions + 2))
        self.power = nn.Parameter(torch.full((size,), 0.5))
        self.flow = ConditionalFlow(size, width, width)
        self.linear, zeroed = linear, [self.head]
        if linear:
            self.read, self.gate = nn.Linear(size, width), nn.Linear(width, size)
            self.blend = nn.Linear(width, size)
            zeroed += [self.read, self.gate, self.blend]
        for parameter in nn.ModuleList(zeroed).parameters():
            nn.init.zeros_(parameter)

    def errors(
        self, change: Tensor, known: Tensor, given: Condition, slack: Tensor, held: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return the loss of the location and scale of a change where known, and the flow's.

        `slack` is the deviation that augmentation has added. Where there is any, the change
        teaches the location, and leaves the noise as real data has it. The windows that are `held`
        (B, 1, 1) teach only the mean, which so learns how far the network overfits.
        """
        hidden, location, scale, mean, unit = self._parameters_of(given)
        scale = scale.hypot(slack)
        residual = (change - location) / scale * known
        degrees = TUNING.degrees
        loss = (degrees + 1) / 2 * (residual.square() / degrees).log1p() + scale.log()
        if mean is not None:
            loss = ((change - mean) * known / unit.hypot(slack)).square().where(held, loss)
        compressed = TUNING.squeeze * (residual.detach() / TUNING.squeeze).asinh()
        error = self.flow.error(compressed.where(known, torch.randn_like(compressed)), hidden)
        return masked_mean(loss, known), masked_mean(error, known & ~held & (slack == 0))

    def sample(self, given: Condition, temperature: float) -> Tensor:
        hidden, location, scale, mean, _ = self._parameters_of(given)
        if mean is not None and not temperature:
            return mean
        compressed = self.flow.sample(temperature * torch.randn_like(location), hidden)
        return location + scale * TUNING.squeeze * (compressed / TUNING.squeeze).sinh()

    def _parameters_of(
        self, given: Condition
    ) -> tuple[Tensor, Tensor, Tensor, Tensor | None, Tensor]:
        """Return h, the location, the scale, the mean, and the size of the regression's errors."""
        hidden, directions, pace = given[:3]
        unit = pace.new_ones(())
        if self.linear:
            linear, unit = self.linear(given.features, given.which), self.linear.error[given.which]
            hidden = hidden + self.read((linear / pace).asinh())
        outputs = self.head(hidden).float().unflatten(-1, (len(self.power), -1))
        weights, shift, log_factor = outputs.split([directions.shape[-1], 1, 1], -1)
        log_factor = TUNING.most_log_factor * (log_factor[..., 0] / TUNING.most_log_factor).tanh()
        # Where the regression is precise, the network's steps must be as fine.
        fine = unit.clamp(max=1)
        scale = fine * ((self.power * pace.log() + log_factor).exp() + TUNING.least_spread)
        location = fine * (weights * directions).sum(-1) / 3 + scale * shift[..., 0]
        if not self.linear:
            return hidden, location, scale, None, unit
        location = location + 2 * self.gate(hidden).float().sigmoid() * linear
        share = (self.blend(hidden.detach()).float() + TUNING.trust).sigmoid()
        return hidden, location, scale, linear.lerp(location.detach(), share), unit
