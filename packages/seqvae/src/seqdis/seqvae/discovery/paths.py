"""From the costs of single steps to a path of policies, and to probabilities."""

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import pad

from seqdis.core.chain import StickyChain

_SHORTEST_PIECE = 1024
_MARGIN_FOR_EACH_NAT = 16
_VALUES_AT_ONCE = 2**21


def likeliest_path(costs: Tensor, switch: float) -> Tensor:
    """Map costs (B, T, K) to (B, T), where each change of policy costs `switch`."""
    chain = _chain(costs, switch)
    return _in_pieces(chain.best_path, costs, switch)


def probabilities(costs: Tensor, switch: float, temperature: float) -> Tensor:
    """Return each step's posterior (B, T, K), with all evidence divided by the temperature."""
    chain = _chain(costs, switch / temperature)
    return _in_pieces(lambda part: chain.marginals(part / temperature)[0], costs, switch)


def _chain(costs: Tensor, switch: float) -> StickyChain:
    """Return the chain in which staying is `switch` nats likelier than any one change."""
    count = costs.shape[-1]
    log_redraw = math.log(count) - switch - math.log1p((count - 1) * math.exp(-switch))
    return StickyChain(costs.new_full((count,), -math.log(count)), costs.new_tensor(log_redraw))


def _in_pieces(infer: Callable[[Tensor], Tensor], costs: Tensor, switch: float) -> Tensor:
    """Infer overlapping pieces side by side, so that time and memory grow only with the length."""
    size, length = costs.shape[:2]
    margin = 64 + math.ceil(_MARGIN_FOR_EACH_NAT * switch)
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
