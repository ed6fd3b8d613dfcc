"""torch, imported at first use. Labelling a series never uses it, and it takes a second to load.

A module that takes torch from here needs `from __future__ import annotations`.
"""

from collections.abc import Callable
from functools import wraps
from importlib import import_module
from typing import TYPE_CHECKING, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")


class _Deferred:
    """`importlib`'s lazy modules enter `sys.modules`, where SciPy and others would load them."""

    def __getattr__(self, name: str) -> object:
        return getattr(import_module("torch"), name)


if TYPE_CHECKING:
    import torch as torch
else:
    torch = _Deferred()


def no_grad(function: Callable[P, R]) -> Callable[P, R]:
    """`torch.no_grad` as a decorator that imports nothing until the call."""

    @wraps(function)
    def without_gradients(*args: P.args, **kwargs: P.kwargs) -> R:
        return torch.no_grad()(function)(*args, **kwargs)

    return without_gradients
