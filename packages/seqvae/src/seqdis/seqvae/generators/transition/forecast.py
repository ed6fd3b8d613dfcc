"""The conditional distribution of one later state."""

import torch
from torch import Tensor, nn

from seqdis.core.compute.reducer import masked_mean
from seqdis.seqvae.generators.transition.flow import ConditionalFlow
from seqdis.seqvae.generators.transition.tuning import TUNING


class Forecast(nn.Module):
    """A Student's t location and scale for a change, and flow matching for the residual.

        change = Σ_k a_k u_k + s (m + r),    s = pace^β · e^g,    r ~ flow(h)

    h gives a, m and g. The u_k are directions that the caller offers, and the pace is a moving
    average of absolute changes, so an oscillation keeps its level and size, however faint.

    Args:
        size: Numbers in a state.
        directions: How many u_k there are.
    """

    def __init__(self, size: int, directions: int, width: int) -> None:
        super().__init__()
        self.head = nn.Linear(width, size * (directions + 2))
        self.power = nn.Parameter(torch.full((size,), 0.5))
        self.flow = ConditionalFlow(size, width, width)
        for parameter in self.head.parameters():
            nn.init.zeros_(parameter)

    def errors(
        self, change: Tensor, known: Tensor, hidden: Tensor, directions: Tensor, pace: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return the negative log likelihood of a change (..., D) where known, and the flow loss.

        `hidden` is h. All else is in units of the typical change, and `directions` is (..., D, k).
        """
        mean, spread = self._mean_and_scale(hidden, directions, pace)
        residual = (change - mean) / spread * known
        degrees = TUNING.degrees
        nll = (degrees + 1) / 2 * (residual.square() / degrees).log1p() + spread.log()
        compressed = TUNING.squeeze * (residual.detach() / TUNING.squeeze).asinh()
        error = self.flow.error(compressed.where(known, torch.randn_like(compressed)), hidden)
        return masked_mean(nll, known), masked_mean(error, known)

    def sample(
        self, hidden: Tensor, directions: Tensor, pace: Tensor, temperature: float
    ) -> Tensor:
        mean, spread = self._mean_and_scale(hidden, directions, pace)
        compressed = self.flow.sample(temperature * torch.randn_like(mean), hidden)
        return mean + spread * TUNING.squeeze * (compressed / TUNING.squeeze).sinh()

    def _mean_and_scale(
        self, hidden: Tensor, directions: Tensor, pace: Tensor
    ) -> tuple[Tensor, Tensor]:
        outputs = self.head(hidden).float().unflatten(-1, (len(self.power), -1))
        weights, shift, log_factor = outputs.split([directions.shape[-1], 1, 1], -1)
        log_factor = TUNING.most_log_factor * (log_factor[..., 0] / TUNING.most_log_factor).tanh()
        spread = (self.power * pace.log() + log_factor).exp() + TUNING.least_spread
        return (weights * directions).sum(-1) / 3 + spread * shift[..., 0], spread
