"""Float32 kernels that are several times faster when spelled in others, to within 1e-6."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from seqdis.core.replay import convolution

_aten = torch.ops.aten


def _tanh(x: Tensor) -> Tensor:
    return (2 * x).sigmoid_().mul_(2).sub_(1)


def _expm1(x: Tensor) -> Tensor:
    return x.exp().sub_(1)


def _mish(x: Tensor) -> Tensor:
    return x * _tanh_of_softplus((-x).sigmoid_())


def _mish_backward(gradient: Tensor, x: Tensor) -> Tensor:
    closed = (-x).sigmoid_()
    gate = _tanh_of_softplus(closed)
    slope = (1 - gate * gate).mul_(x).mul_(1 - closed)
    return slope.add_(gate).mul_(gradient)


def _tanh_of_softplus(sigmoid_of_negative: Tensor) -> Tensor:
    square = sigmoid_of_negative * sigmoid_of_negative
    return (1 - square).div_(square + 1)


def _cross_entropy(
    logits: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    pos_weight: Tensor | None = None,
    reduction: int = 1,
) -> Tensor:
    if weight is not None or pos_weight is not None:
        return NotImplemented
    costs = logits.clamp(min=0).addcmul_(logits, target, value=-1)
    costs = costs.sub_(logits.abs().sigmoid_().log_())
    return costs if reduction == 0 else costs.mean() if reduction == 1 else costs.sum()


REWRITES: dict[Any, Callable[..., Any]] = {
    _aten.convolution.default: convolution.convolution,
    _aten.convolution_backward.default: convolution.convolution_backward,
    _aten.tanh.default: _tanh,
    _aten.expm1.default: _expm1,
    _aten.mish.default: _mish,
    _aten.mish_backward.default: _mish_backward,
    _aten.binary_cross_entropy_with_logits.default: _cross_entropy,
}
