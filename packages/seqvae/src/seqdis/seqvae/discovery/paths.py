"""From the costs of single steps to a path of policies, and to probabilities."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from seqdis.core.chain import StickyChain

_SHORTEST_PIECE = 1024
_MARGIN_FOR_EACH_NAT = 16
_VALUES_AT_ONCE = 2**21
_NATS_FORGOTTEN = 14
# A posterior multiplies the chances of two changes, and a double must hold that.
_MOST_NATS_WITHOUT_LOGS = 300


def likeliest_path(costs: Tensor, switch: float) -> Tensor:
    """Map costs (B, T, K) to (B, T), where each change of policy costs `switch`."""
    chain = _chain(costs, switch)
    # Skimmed steps repeat their costs, and no path gains by changing in the midst of a repeat.
    new = pad((costs[:, 1:] != costs[:, :-1]).any(2).any(0), (1, 0), value=True)
    firsts = new.nonzero()[:, 0]
    repeats = firsts.diff(append=firsts.new_tensor([len(new)]))
    path = _in_pieces(chain.best_path, costs[:, firsts] * repeats[:, None], _margin(switch))
    return path.repeat_interleave(repeats, 1)


def probabilities(costs: Tensor, switch: float, temperature: float) -> Tensor:
    """Return each step's posterior (B, T, K), with all evidence divided by the temperature."""
    nats, margin = switch / temperature, _margin(switch)
    if nats > _MOST_NATS_WITHOUT_LOGS:
        chain = _chain(costs, nats)
        return _in_pieces(lambda part: chain.marginals(part / temperature)[0], costs, margin)
    change = math.exp(-nats)
    # Whatever the evidence, each step forgets twice `change` of how a piece began.
    margin = min(margin, math.ceil(_NATS_FORGOTTEN / (2 * change)))
    return _in_pieces(
        lambda part: _marginals_without_logs(part / temperature, change), costs, margin
    )


def _margin(switch: float) -> int:
    return 64 + math.ceil(_MARGIN_FOR_EACH_NAT * switch)


def _marginals_without_logs(costs: Tensor, change: float) -> Tensor:
    """Run forward-backward on plain probabilities, which is several times as fast.

    Args:
        change: The chance of any one change, over that of staying.
    """
    size, _, count = costs.shape
    by_step = costs.permute(1, 2, 0).to(torch.float64, memory_format=torch.contiguous_format)
    evidence = (by_step.amin(1, keepdim=True) - by_step).exp_().numpy()
    # The last row sums a message, so that it can be scaled back to 1.
    moves = np.r_[change + (1 - change) * np.eye(count), np.ones((1, count))]
    # The chain is reversible, so the backward pass is the forward pass in reverse.
    messages = np.concatenate([evidence, evidence[::-1]], 2)
    predicted, moved = np.ones((count, 2 * size)), np.empty((count + 1, 2 * size))
    spread, total = moved[:-1], moved[-1]
    for step in messages:
        np.dot(moves, step * predicted, out=moved)
        step[:] = predicted
        np.divide(spread, total, out=predicted)
    evidence *= messages[..., :size]
    evidence *= messages[::-1, :, size:]
    evidence /= evidence.sum(1, keepdims=True)
    return torch.from_numpy(evidence).to(costs).permute(2, 0, 1).contiguous()


def _chain(costs: Tensor, switch: float) -> StickyChain:
    """Return the chain in which staying is `switch` nats likelier than any one change."""
    count = costs.shape[-1]
    log_redraw = math.log(count) - switch - math.log1p((count - 1) * math.exp(-switch))
    return StickyChain(costs.new_full((count,), -math.log(count)), costs.new_tensor(log_redraw))


def _in_pieces(infer: Callable[[Tensor], Tensor], costs: Tensor, margin: int) -> Tensor:
    """Infer overlapping pieces side by side, so that time and memory grow only with the length."""
    size, length = costs.shape[:2]
    piece = max(_SHORTEST_PIECE, 4 * margin)
    if length <= 2 * piece:
        return _by_rows(infer, costs)
    padded = pad(costs, (0, 0, margin, margin + -length % piece))
    pieces = padded.unfold(1, piece + 2 * margin, piece).mT.flatten(0, 1)
    joined = _by_rows(lambda part: infer(part)[:, margin:-margin], pieces)
    return joined.unflatten(0, (size, -1)).flatten(1, 2)[:, :length]


def _by_rows(infer: Callable[[Tensor], Tensor], costs: Tensor) -> Tensor:
    rows = max(1, _VALUES_AT_ONCE // costs[0].numel())
    return torch.cat([infer(part) for part in costs.split(rows)])
