"""The output head: a Student's t forecast of a change, as a residual on a ridge regression."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from seqdis.core.reducer import masked_mean
from seqdis.seqvae.generators.transition.linear import Ridge
from seqdis.seqvae.generators.transition.past import asinh

# Of Student's t, so that a rare jump does not widen every ordinary step.
_DEGREES = 10
_MAX_LOG_FACTOR = 6.0
# Of the typical change. Without it, values that repeat exactly would dominate the loss.
_MIN_SCALE = 0.05
# The initial logit of the network's share in the mean. Held-out windows then train it.
_FIRST_BLEND = 3.0


class Condition(NamedTuple):
    """What a change (B, T, D) is forecast from, in units of the typical change.

    Attributes:
        directions: (B, T, D, k).
        features: (B, T, F) for the linear map that `which` (B, T) names.
    """

    hidden: Tensor
    directions: Tensor
    volatility: Tensor
    features: Tensor
    which: Tensor


class Prediction(NamedTuple):
    """Of a change (B, T, D). Temperature 0 follows the mean."""

    hidden: Tensor
    location: Tensor
    scale: Tensor
    mean: Tensor


class Target(NamedTuple):
    """A real change (B, T, D), where it is known, and what it is forecast from."""

    change: Tensor
    known: Tensor
    given: Condition


class Forecast(nn.Module):
    """A Student's t location and scale for a change.

        change = c l + Σ_k a_k u_k + s (m + r),    s = v^β · e^g

    l is a ridge regression's forecast, and h gives c, a, m and g. They start at c = 1 and 0, so
    the network learns only what the regression misses. The u_k are directions that the caller
    offers, and v is the recent volatility, so an oscillation keeps its level and size, however
    faint. The mean lies between l and the location.

    Args:
        size: Dimensions of a state.
        directions: How many u_k there are.
        linear: None leaves l out.
    """

    def __init__(self, size: int, directions: int, width: int, linear: Ridge | None) -> None:
        super().__init__()
        self.head = nn.Linear(width, size * (directions + 2))
        self.power = nn.Parameter(torch.full((size,), 0.5))
        self.linear, zeroed = linear, [self.head]
        if linear:
            self.read, self.gate = nn.Linear(size, width), nn.Linear(width, size)
            self.blend = nn.Linear(width, size)
            zeroed += [self.read, self.gate, self.blend]
        for parameter in nn.ModuleList(zeroed).parameters():
            nn.init.zeros_(parameter)

    def loss(self, target: Target, added_std: Tensor, held: Tensor) -> Tensor:
        """Return the negative log-likelihood of the known changes.

        Augmentation's `added_std` widens the scale, which so stays that of real data. The windows
        that are `held` out (B, 1, 1) train only the mean, and so show where the network overfits.
        """
        change, known, given = target
        predicted = self(given)
        scale = predicted.scale.hypot(added_std)
        residual = (change - predicted.location) / scale * known
        loss = (_DEGREES + 1) / 2 * (residual.square() / _DEGREES).log1p() + scale.log()
        if self.linear:
            unit = self.linear.error[given.which].hypot(added_std)
            loss = ((change - predicted.mean) * known / unit).square().where(held, loss)
        return masked_mean(loss, known)

    def forward(self, given: Condition) -> Prediction:
        hidden, directions, volatility = given[:3]
        unit = volatility.new_ones(())
        if self.linear:
            linear, unit = self.linear(given.features, given.which), self.linear.error[given.which]
            hidden = hidden + self.read(asinh(linear / volatility))
        outputs = self.head(hidden).float().unflatten(-1, (len(self.power), -1))
        weights, shift, log_factor = outputs.split([directions.shape[-1], 1, 1], -1)
        log_factor = _MAX_LOG_FACTOR * (log_factor[..., 0] / _MAX_LOG_FACTOR).tanh()
        # Where the regression is precise, the network's steps must be as fine.
        fine = unit.clamp(max=1)
        scale = fine * ((self.power * volatility.log() + log_factor).exp() + _MIN_SCALE)
        location = fine * (weights * directions).sum(-1) / 3 + scale * shift[..., 0]
        if not self.linear:
            return Prediction(hidden, location, scale, location)
        location = location + 2 * self.gate(hidden).float().sigmoid() * linear
        share = (self.blend(hidden.detach()).float() + _FIRST_BLEND).sigmoid()
        return Prediction(hidden, location, scale, linear.lerp(location.detach(), share))
