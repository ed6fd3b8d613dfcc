"""The kernels that a function ran, with the memory that each read and wrote."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch._ops import OpOverload
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from seqdis.core.replay.rewrites import REWRITES

_READS_VALUES = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
_aten = torch.ops.aten


class Place(tuple[int, torch.dtype, int, tuple[int, ...], tuple[int, ...]]):
    """A tensor as the number of its storage, its type, offset, shape and strides."""

    @property
    def storage(self) -> int:
        return self[0]


class Call(NamedTuple):
    """One kernel. Every tensor in it is a `Place`."""

    operator: OpOverload
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    result: Any

    def inputs(self) -> list[Place]:
        return places_in((self.args, self.kwargs))

    def outputs(self) -> list[Place]:
        """What it returns, and what it changes in place."""
        names = (each.name for each in self.operator._schema.arguments)
        named = dict(zip(names, self.args, strict=False))
        changed = [
            (named | self.kwargs).get(each.name)
            for each in self.operator._schema.arguments
            if each.alias_info and each.alias_info.is_write
        ]
        return places_in((self.result, changed))


class Recording(TorchDispatchMode):
    """Runs a function of no arguments, and keeps its kernels.

    Attributes:
        values: The function's tensors.
        result: Their places.
        outside: The storages that it did not make, such as weights, by number.
        sizes: The bytes of those that it made.
        obstacle: Why it cannot be replayed, if so.
    """

    def __init__(self, function: Callable[[], list[Tensor]]) -> None:
        super().__init__()
        self.calls: list[Call] = []
        self.outside: dict[int, torch.UntypedStorage] = {}
        self.sizes: dict[int, int] = {}
        self.obstacle: str | None = None
        self._numbers: dict[StorageWeakRef, int] = {}
        with self:
            self.values = function()
        self.result = [self._place(tensor, made=False) for tensor in self.values]

    def repeats(self, other: "Recording") -> bool:
        """Whether both ran the same kernels on the same constants, whatever Python did between."""
        if self.obstacle or (self.calls, self.result) != (other.calls, other.result):
            return False
        pairs = zip(self.outside.values(), other.outside.values(), strict=True)
        return all(a.data_ptr() == b.data_ptr() or _bytes(a).equal(_bytes(b)) for a, b in pairs)

    def __torch_dispatch__(
        self, operator: OpOverload, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if operator in REWRITES and args[0].dtype == torch.float32:
            with self:
                if (result := REWRITES[operator](*args, **kwargs)) is not NotImplemented:
                    return result
        given = list(_tensors_in((args, kwargs)))
        self.obstacle = self.obstacle or _obstacle(operator, given)
        if self.obstacle:
            return operator(*args, **kwargs)
        inputs = tree_map_only(Tensor, lambda each: self._place(each, made=False), (args, kwargs))
        # A NaN is unequal to every other, but containers take one and the same object as equal.
        inputs = tree_map_only(float, lambda each: math.nan if math.isnan(each) else each, inputs)
        known = len(self._numbers)
        result = operator(*args, **kwargs)
        places = tree_map_only(Tensor, lambda each: self._place(each, made=True), result)
        in_place = operator._schema.is_mutable and torch.Tag.inplace_view not in operator.tags
        # A view moves no value, and later calls name its place for themselves.
        if in_place or len(self._numbers) > known:
            self.calls.append(Call(operator, inputs[0], inputs[1], places))
        return result

    def _place(self, tensor: Tensor, *, made: bool) -> Place:
        storage = tensor.untyped_storage()
        count = len(self._numbers)
        number = self._numbers.setdefault(StorageWeakRef(storage), count)
        if number == count and not made:
            self.outside[number] = storage
        if number not in self.outside:
            self.sizes[number] = storage.nbytes()
        layout = tensor.storage_offset(), tuple(tensor.shape), tensor.stride()
        return Place((number, tensor.dtype, *layout))  # type: ignore[arg-type]


def places_in(tree: Any) -> list[Place]:
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, Place)]


def _tensors_in(tree: Any) -> Iterator[Tensor]:
    return (leaf for leaf in tree_leaves(tree) if isinstance(leaf, Tensor))


def _obstacle(operator: OpOverload, tensors: list[Tensor]) -> str | None:
    if operator is _aten.index.Tensor:
        reads = any(index.dtype in (torch.bool, torch.uint8) for index in tensors[1:])
    else:
        reads = bool(_READS_VALUES.intersection(operator.tags))
    if reads:
        return f"{operator} reads values back into Python"
    # LSTM kernels hand their backward pass a workspace that is not a plain tensor.
    if operator.namespace != "aten" or "rnn" in operator.name():
        return f"{operator} is not a plain kernel"
    if not all(_is_plain(tensor) for tensor in tensors):
        return f"{operator} takes a tensor that is not dense and real"
    return None


def _is_plain(tensor: Tensor) -> bool:
    dense = tensor.layout == torch.strided and tensor.device.type == "cpu"
    return dense and not (tensor.is_complex() or tensor.is_neg() or tensor._is_zerotensor())


def _bytes(storage: torch.UntypedStorage) -> Tensor:
    return torch.empty(0, dtype=torch.uint8).set_(storage)
