"""A sticky hidden Markov model in torch: forward-backward and Viterbi, by a blocked scan."""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from seqdis.core.compute.devices import precise

__all__ = ["StickyChain"]

# Longer sequences are cut into blocks that advance side by side, so a million steps take about
# three thousand rounds. That is K times the work, which pays only while a round has few numbers.
_LONGEST_PLAIN_SCAN = 128
_NUMBERS_WORTH_A_ROUND = 2048
_MAX_TRANSFER_NUMBERS = 2**20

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
        evidence, (prior, _, enter) = _evidence(costs), self._terms
        # The chain is reversible, so the backward pass is the forward pass in reverse.
        ahead, behind = self._predicted(torch.cat([evidence, evidence.flip(0)], -1)).chunk(2, -1)
        ahead = ahead - ahead.logsumexp(1, keepdim=True)
        joint = ahead + evidence + behind.flip(0) - prior
        posterior = (joint - joint.logsumexp(1, keepdim=True)).exp()
        fresh = pad((posterior * (enter - ahead).exp()).sum(1)[1:].T, (1, 0), value=1)
        return posterior.permute(2, 0, 1).contiguous().to(costs), fresh.to(costs)

    def log_likelihood(self, costs: Tensor) -> Tensor:
        """Return (B,), summed over all paths."""
        evidence = _evidence(costs)
        return (self._predicted(evidence)[-1] + evidence[-1]).logsumexp(0)

    def best_path(self, costs: Tensor) -> Tensor:
        """Return the likeliest states, (B, T), by Viterbi's algorithm."""
        evidence, (prior, keep, enter) = _evidence(costs), self._terms
        stay = torch.logaddexp(keep, enter)

        def advance(best: Tensor) -> Tensor:
            return torch.maximum(best + stay, best.amax(-2, keepdim=True) + enter)

        best = (_scan(prior, evidence, advance, torch.amax) + evidence).permute(2, 0, 1)
        top, leader = best.max(-1, keepdim=True)
        stays = best + stay.T >= top + enter.T
        stays[:, -1] = False
        # state[t, k] is the state at t, given state k one step later.
        state = torch.where(stays, torch.arange(len(enter), device=best.device), leader)
        return _traced_back(state).to(costs.device)

    @property
    def _terms(self) -> tuple[Tensor, Tensor, Tensor]:
        """The logarithms of the prior (K, 1), of no redraw, and of a redraw into each state."""
        prior, redraw = precise(self.log_prior)[:, None], precise(self.log_redraw)
        enter = precise(self.log_redraw + self.log_prior)[:, None]
        return prior, torch.log(-torch.expm1(redraw)), enter

    def _predicted(self, evidence: Tensor) -> Tensor:
        """log p(state at t, all earlier evidence)."""
        prior, keep, enter = self._terms

        def advance(joint: Tensor) -> Tensor:
            top = joint.detach().amax(-2, keepdim=True)
            total = top + (joint - top).exp().sum(-2, keepdim=True).log()
            return torch.logaddexp(joint + keep, total + enter)

        return _scan(prior, evidence, advance, torch.logsumexp)


def _evidence(costs: Tensor) -> Tensor:
    """Return (T, K, B), for kernels are slow along a last axis of a few states."""
    return -precise(costs).permute(1, 2, 0).contiguous()


def _scan(start: Tensor, evidence: Tensor, advance: _Advance, reduce: _Reduce) -> Tensor:
    """Return m (T, K, B) with m_0 = start and m_t+1 = advance(m_t + evidence_t)."""
    length, states, size = evidence.shape
    start, numbers = start.expand(states, size), size * states**2
    if length <= _LONGEST_PLAIN_SCAN or numbers > _NUMBERS_WORTH_A_ROUND:
        return _plain_scan(start, evidence, advance)
    block = max(math.isqrt(length), length * numbers // _MAX_TRANSFER_NUMBERS)
    blocks = pad(evidence, (0, 0, 0, 0, 0, -length % block)).unflatten(0, (-1, block))
    blocks = blocks.permute(1, 2, 0, 3).flatten(2).contiguous()
    # What each block does to a message, from every state in which it can be entered.
    transfer = torch.eye(states, dtype=evidence.dtype, device=evidence.device).log()[..., None]
    for step in blocks:
        transfer = advance(transfer + step)
    starts = [start]
    for matrix in transfer.split(size, -1)[:-1]:
        starts.append(reduce(starts[-1][:, None] + matrix, 0))
    messages = _plain_scan(torch.cat(starts, -1), blocks, advance)
    return messages.unflatten(2, (-1, size)).permute(2, 0, 1, 3).flatten(0, 1)[:length]


def _plain_scan(start: Tensor, evidence: Tensor, advance: _Advance) -> Tensor:
    messages = [start]
    for step in evidence[:-1]:
        messages.append(advance(messages[-1] + step))
    return torch.stack(messages)


def _traced_back(state: Tensor) -> Tensor:
    """Backtrack through the pointers (B, T, K) by pointer doubling. The last is constant."""
    if (length := state.shape[1]) == 1:
        return state[..., 0]
    state = torch.cat([state, state[:, -1:]], 1) if length % 2 else state
    even = _traced_back(state[:, ::2].gather(-1, state[:, 1::2]))
    odd = state[:, 1::2].gather(-1, pad(even[:, 1:], (0, 1))[..., None])[..., 0]
    return torch.stack([even, odd], -1).flatten(1)[:, :length]
