"""A sticky Markov chain over K states, and exact inference in it."""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

__all__ = ["StickyChain"]

# Longer sequences are cut into blocks that advance side by side, so a million steps take about
# three thousand rounds.
_LONGEST_PLAIN_SCAN = 128

_Advance = Callable[[Tensor], Tensor]
_Reduce = Callable[[Tensor, int], Tensor]


class StickyChain(NamedTuple):
    """At each step the state is kept, or with probability r drawn afresh from the prior.

    Costs are negative log likelihoods, (B, T, K). Steps that cost 0 under every state, such as
    padding, carry no evidence. Nothing here syncs with the host.

    Attributes:
        log_prior: (K,) normalised.
        log_redraw: The scalar log r, below 0.
    """

    log_prior: Tensor
    log_redraw: Tensor

    def marginals(self, costs: Tensor) -> tuple[Tensor, Tensor]:
        """Return each step's posterior (B, T, K) and its chance of being a fresh draw (B, T)."""
        evidence = -costs.double()
        ahead = self._predicted(evidence).log_softmax(-1)
        # The chain is reversible, so the backward pass is the forward pass in reverse.
        behind = self._predicted(evidence.flip(1)).flip(1)
        posterior = (ahead + evidence + behind - self.log_prior).softmax(-1)
        fresh = (posterior * (self.log_redraw + self.log_prior - ahead).exp()).sum(-1)
        return posterior.to(costs.dtype), pad(fresh[:, 1:], (1, 0), value=1).to(costs.dtype)

    def log_likelihood(self, costs: Tensor) -> Tensor:
        """Return (B,), summed over all paths."""
        evidence = -costs.double()
        return (self._predicted(evidence)[:, -1] + evidence[:, -1]).logsumexp(-1)

    def best_path(self, costs: Tensor) -> Tensor:
        """Return the likeliest states, (B, T), by Viterbi's algorithm."""
        evidence = -costs.double()
        enter = self.log_redraw + self.log_prior
        stay = torch.logaddexp(self._log_keep, enter)

        def advance(best: Tensor) -> Tensor:
            return torch.maximum(best + stay, best.amax(-1, keepdim=True) + enter)

        best = _scan(self.log_prior.double(), evidence, advance, torch.amax) + evidence
        top, leader = best.max(-1, keepdim=True)
        stays = best + stay >= top + enter
        stays[:, -1] = False
        # state[t, k] is the state at t, given state k one step later; doubling composes these.
        state = torch.where(stays, torch.arange(len(enter), device=costs.device), leader)
        for power in range((costs.shape[1] - 1).bit_length()):
            reach = 2**power
            state[:, :-reach] = state[:, :-reach].gather(-1, state[:, reach:])
        return state[..., 0]

    @property
    def _log_keep(self) -> Tensor:
        return torch.log(-torch.expm1(self.log_redraw.double()))

    def _predicted(self, evidence: Tensor) -> Tensor:
        """log p(state at t, all earlier evidence)."""
        keep, enter = self._log_keep, self.log_redraw + self.log_prior

        def advance(joint: Tensor) -> Tensor:
            return torch.logaddexp(joint + keep, joint.logsumexp(-1, keepdim=True) + enter)

        return _scan(self.log_prior.double(), evidence, advance, torch.logsumexp)


def _scan(start: Tensor, evidence: Tensor, advance: _Advance, reduce: _Reduce) -> Tensor:
    """Return m (B, T, K) with m_0 = start and m_t+1 = advance(m_t + evidence_t)."""
    size, length, states = evidence.shape
    start = start.expand(size, states)
    if length <= _LONGEST_PLAIN_SCAN:
        return _plain_scan(start, evidence, advance)
    block = math.isqrt(length)
    blocks = pad(evidence, (0, 0, 0, -length % block)).unflatten(1, (-1, block))
    # What each block does to a message, from every state in which it can be entered.
    transfer = torch.eye(states, dtype=evidence.dtype, device=evidence.device).log()
    for step in blocks.unbind(2):
        transfer = advance(transfer + step[:, :, None])
    starts = [start]
    for matrix in transfer.unbind(1)[:-1]:
        starts.append(reduce(starts[-1][..., None] + matrix, -2))
    return _plain_scan(torch.stack(starts, 1), blocks, advance).flatten(1, 2)[:, :length]


def _plain_scan(start: Tensor, evidence: Tensor, advance: _Advance) -> Tensor:
    messages = [start]
    for step in evidence.unbind(-2)[:-1]:
        messages.append(advance(messages[-1] + step))
    return torch.stack(messages, -2)
