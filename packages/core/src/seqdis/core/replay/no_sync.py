"""A check that a step could be recorded."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

# Each reads a value back from the device, or has a shape that depends on one.
_SYNCS = {"_local_scalar_dense", "nonzero", "masked_select", "is_nonzero", "_unique2", "equal"}


class NoSync(TorchDispatchMode):
    """Raises AssertionError at an operation that would sync with the host."""

    def __torch_dispatch__(
        self, function: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        name = function.overloadpacket.__name__
        indices = args[1] if name in ("index", "index_put", "index_put_") else ()
        by_mask = any(index is not None and index.dtype == torch.bool for index in indices)
        if name in _SYNCS or by_mask:
            raise AssertionError(f"A step syncs with the host, in {name}.")
        return function(*args, **(kwargs or {}))
