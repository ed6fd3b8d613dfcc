"""The one way by which a statistic of the batch becomes state or enters a loss non-linearly."""

import torch.distributed as dist
from torch import Tensor


def batch_sum(values: Tensor) -> Tensor:
    """Sum over dimension 0, and over the ranks of a process group if there is one."""
    total = values.sum(0)
    if dist.is_available() and dist.is_initialized():
        from torch.distributed.nn.functional import all_reduce

        return all_reduce(total)
    return total


def batch_mean(values: Tensor) -> Tensor:
    """Average over dimension 0 of the whole batch."""
    return batch_sum(values) / batch_sum(values.new_ones(len(values)))
