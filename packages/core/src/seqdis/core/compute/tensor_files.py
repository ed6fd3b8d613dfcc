"""Tensors by name as safetensors bytes, and back."""

from collections.abc import Mapping

import safetensors.torch
from torch import Tensor


def to_bytes(tensors: Mapping[str, Tensor], header: dict[str, str] | None = None) -> bytes:
    # Copies, because safetensors takes neither shared nor strided storage.
    plain = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    return safetensors.torch.save(plain, header)


def from_bytes(content: bytes) -> dict[str, Tensor]:
    return safetensors.torch.load(content)
