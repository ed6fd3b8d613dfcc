"""Choosing the number of policies without labels."""

from collections.abc import Sequence
from itertools import combinations

import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from seqdis.seqvae.scout.mixture import one_hot
from seqdis.seqvae.scout.views import View

MOST_AUTO_POLICIES = 10
_FOLDS = 4
_ENOUGH_AGREEMENT = 0.8
# One more policy must add this share of what the earlier ones added on average.
_ENOUGH_GAIN = 0.33


def weigh_counts(view: View, most: int) -> Tensor:
    """Return a row for each K from 1 to `most`: the held-out log likelihood, and the agreement.

    Each restart leaves out another quarter of the data. Agreement is the overlap (Jaccard) of the
    worst-matched group between two restarts, averaged over the pairs.
    """
    distinct, block = view.blocks.unique(return_inverse=True)
    if len(distinct) < _FOLDS:
        block = distinct = torch.arange(len(block))
    fold = torch.randperm(len(distinct))[block] % _FOLDS
    rows = []
    for count in range(1, most + 1):
        joints = [
            view.fit(fold != left_out, count, quick=True).log_joint(view.stretches)
            for left_out in range(_FOLDS)
        ]
        held_out = torch.stack(joints)[fold, torch.arange(len(fold))].logsumexp(1)
        groupings = [one_hot(joint.argmax(1), count) for joint in joints]
        overlaps = [_worst_overlap(*pair) for pair in combinations(groupings, 2)]
        # A few stretches unlike any other must not decide.
        likelihood = held_out.clamp(min=held_out.quantile(0.02)).mean().item()
        rows.append((likelihood, sum(overlaps) / len(overlaps)))
    return torch.tensor(rows)


def choose_count(evidence: Tensor, allowed: Sequence[int]) -> int:
    """Return the likeliest K that restarts agree on and that still gains, or else the steadiest."""
    likelihood, agreement = ([0.0, *column] for column in evidence.T.tolist())

    def sound(count: int) -> bool:
        gain = likelihood[count] - likelihood[count - 1]
        average = (likelihood[count] - likelihood[1]) / (count - 1)
        return agreement[count] >= _ENOUGH_AGREEMENT and gain >= _ENOUGH_GAIN * abs(average)

    if candidates := [count for count in allowed if sound(count)]:
        return max(candidates, key=likelihood.__getitem__)
    return max(allowed, key=agreement.__getitem__)


def _worst_overlap(first: Tensor, second: Tensor) -> float:
    both = first.T @ second
    overlap = both / (first.sum(0)[:, None] + second.sum(0) - both).clamp(min=1)
    return overlap.numpy()[linear_sum_assignment(overlap.numpy(), maximize=True)].min().item()
