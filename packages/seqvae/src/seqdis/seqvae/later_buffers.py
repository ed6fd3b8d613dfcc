"""Buffers that some stored runs lack."""

from collections.abc import MutableMapping
from functools import partial

from torch import Tensor, nn


def register_later_buffer(module: nn.Module, name: str, value: Tensor, if_absent: Tensor) -> None:
    """Register a buffer. `if_absent` keeps the results of a run that was stored without it."""
    module.register_buffer(name, value)
    module.register_load_state_dict_pre_hook(partial(_fill, name, if_absent))


def _fill(
    name: str,
    value: Tensor,
    _: nn.Module,
    state: MutableMapping[str, Tensor],
    prefix: str,
    *__: object,
) -> None:
    state.setdefault(prefix + name, value)
