"""Batch statistics that are all-reduced over the ranks, with gradients."""

import torch
import torch.distributed as dist
from torch import Tensor

from seqdis.core.compute import ranks

__all__ = ["batch_mean", "batch_sum", "masked_mean"]


class _SumOverRanks(torch.autograd.Function):
    """Every rank's loss depends on the sum, so their gradients are summed in turn."""

    @staticmethod
    def forward(_: object, values: Tensor) -> Tensor:
        total = values.clone(memory_format=torch.contiguous_format)
        dist.all_reduce(total)
        return total

    @staticmethod
    def backward(context: object, gradient: Tensor) -> Tensor:
        return _SumOverRanks.forward(context, gradient)


def batch_sum(values: Tensor) -> Tensor:
    """Sum over dimension 0, and over the ranks that train together."""
    total = values.sum(0)
    return _SumOverRanks.apply(total) if ranks.count() > 1 else total


def batch_mean(values: Tensor) -> Tensor:
    """Average over dimension 0 of the whole batch."""
    if ranks.count() == 1:
        return values.mean(0)
    return batch_sum(values) / batch_sum(values.new_ones(len(values)))


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """Average the values of the whole batch where the mask holds. An empty mask gives 0."""
    return batch_sum((values * mask).flatten()) / batch_sum(mask.flatten()).clamp(min=1)
