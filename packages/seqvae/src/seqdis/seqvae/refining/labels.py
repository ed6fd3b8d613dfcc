"""The policy of each step of some stretches, and its form as costs."""

from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot

from seqdis.core.data.sequences import Array
from seqdis.seqvae.discovery import paths
from seqdis.seqvae.discovery.rule import Rule

_LEAST_PROBABILITY = 1e-9
# More nats than the least probability has.
_OFF_THE_PATH = 32.0


class Labels(NamedTuple):
    """The likeliest path (S,), and each step's probabilities (S, K)."""

    path: Array
    probability: Array

    @classmethod
    def by_rule(cls, rule: Rule, costs: Array, lengths: Array) -> Self:
        """Label as a rule does, from the costs (S, K) of some or all of its policies."""
        probability = np.empty_like(costs)
        for rows in _of_one_length(lengths):
            own = torch.from_numpy(costs[rows])
            probability[rows] = paths.probabilities(own, rule.switch, rule.temperature).numpy()
        probability = (1 - rule.doubt) * probability + rule.doubt / costs.shape[1]
        return cls(likeliest(costs, lengths, rule.switch), probability.astype(np.float32))

    def as_costs(self) -> Tensor:
        """Return (S, K): −log probability, and a fixed price on every policy but the path's.

        An edit must leave other policies their very steps, so no later chain may redraw the path.
        """
        costs = -torch.from_numpy(self.probability).clamp(min=_LEAST_PROBABILITY).log()
        return costs + _OFF_THE_PATH * (1 - one_hot(torch.from_numpy(self.path), costs.shape[1]))


def probabilities_in(costs: Tensor) -> Tensor:
    """Undo `Labels.as_costs`, for costs (..., K). Their path is the cheapest of each step."""
    return (-costs - _OFF_THE_PATH * one_hot(costs.argmin(-1), costs.shape[-1])).softmax(-1)


def likeliest(costs: Array, lengths: Array, switch: float) -> Array:
    """Return the cheapest path (S,) through each stretch."""
    path = np.empty(len(costs), np.int64)
    for rows in _of_one_length(lengths):
        path[rows] = paths.likeliest_path(torch.from_numpy(costs[rows]), switch).numpy()
    return path


def _of_one_length(lengths: Array) -> list[Array]:
    starts = lengths.cumsum() - lengths
    return [starts[lengths == length, None] + np.arange(length) for length in np.unique(lengths)]
