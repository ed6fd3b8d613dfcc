"""Tensors or arrays by name as safetensors bytes, and back."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from seqdis.core.compute.deferred import torch


def as_array(values: Any) -> NDArray[Any]:
    """Like `np.asarray`, also for a tensor that has a gradient or is on a GPU."""
    return np.asarray(values.detach().cpu() if hasattr(values, "detach") else values)


def to_bytes(tensors: Mapping[str, Any], header: dict[str, str] | None = None) -> bytes:
    # Copies, because safetensors takes neither shared nor strided storage.
    if all(isinstance(one, np.ndarray) for one in tensors.values()):
        return safetensors.numpy.save({name: one.copy() for name, one in tensors.items()}, header)
    from safetensors.torch import save

    plain = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    return save(plain, header)


def from_bytes(content: bytes) -> dict[str, torch.Tensor]:
    from safetensors.torch import load

    return load(content)


def arrays_from_bytes(content: bytes) -> dict[str, NDArray[Any]]:
    return safetensors.numpy.load(content)
