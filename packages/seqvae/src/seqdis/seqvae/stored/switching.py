"""How common each policy is, and how often policies change within a sequence."""

import math

import torch
from torch import Tensor, nn

from seqdis.core.chain import StickyChain

_EM_ROUNDS = 8
_BISECTIONS = 14
# Keeps a policy that the sample lacked, or a change that it never showed, from being impossible.
_LEAST_PRIOR = 1e-3
_LEAST_REDRAW = 1e-5
_STICKIEST = -2000.0


class Switching(nn.Module):
    """The parameters of a `StickyChain`.

    Args:
        capacity: The most policies that it may be fitted with.
        duration: The mean length of a stretch to aim for, in steps. None learns it.
    """

    prior: Tensor
    log_redraw: Tensor

    def __init__(self, capacity: int, duration: float | None) -> None:
        super().__init__()
        self.duration = duration
        self.register_buffer("prior", torch.ones(capacity))
        self.register_buffer("log_redraw", torch.tensor(math.log(0.01)))

    def chain(self, policies: int) -> StickyChain:
        return StickyChain(self.prior[:policies].log().log_softmax(0), self.log_redraw)

    @torch.no_grad()
    def fit(self, costs: Tensor, present: Tensor) -> None:
        """Fit to the costs (B, T, K) of training windows, whose real steps are `present`."""
        policies = costs.shape[-1]
        onward = present[:, 1:]
        self.log_redraw.fill_(math.log(0.01))
        for _ in range(_EM_ROUNDS):
            posterior, fresh = self.chain(policies).marginals(costs)
            self.prior[:policies] = posterior[present].mean(0).clamp(min=_LEAST_PRIOR)
            redraw = fresh[:, 1:][onward].mean().nan_to_num().clamp(_LEAST_REDRAW, 0.99)
            self.log_redraw.copy_(redraw.log())
        if self.duration is None:
            return
        # Strong evidence overrules a prior duration, so stickiness is set by what it achieves.
        loose, tight = math.log(0.01), math.log(-_STICKIEST)
        for _ in range(_BISECTIONS):
            middle = (loose + tight) / 2
            self.log_redraw.fill_(-math.exp(middle))
            changes = (self.chain(policies).best_path(costs).diff(dim=1) != 0) & onward
            too_short = changes.sum() * self.duration > onward.sum()
            loose, tight = (middle, tight) if too_short else (loose, middle)
