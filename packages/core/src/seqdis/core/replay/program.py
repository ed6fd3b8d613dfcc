"""A recording as a list of kernels that write into fixed memory."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any, Self, TypeVar

import torch
from torch import Tensor
from torch._ops import OpOverload
from torch.utils._pytree import tree_map_only

from seqdis.core.replay.recording import Call, Place, Recording, places_in

Result = TypeVar("Result")

_aten = torch.ops.aten
# With a Python number for `other`, these make and convert a tensor at every call.
_ARITHMETIC = {_aten.add, _aten.sub, _aten.mul, _aten.div}
_ARITHMETIC |= {_aten.add_, _aten.sub_, _aten.mul_, _aten.div_}
# Besides the pointwise kernels. Some others resize the tensor that they are told to write to.
_WRITE_IN_PLACE = {
    *("mm", "bmm", "addmm", "cat", "stack", "sum", "mean", "amax", "linalg_vector_norm"),
    *("index_select", "index_add", "silu_backward", "cumsum", "logsumexp"),
    *("_softmax", "_log_softmax", "_softmax_backward_data", "_log_softmax_backward_data"),
}


class Program:
    """Calling it runs the recorded kernels again, on what their outside tensors hold by then.

    Attributes:
        result: The function's tensors, which every call overwrites.
    """

    def __init__(self, recording: Recording) -> None:
        constant = _constant_storages(recording)
        kept = constant | {place.storage for place in recording.result}
        self._storages = recording.outside | _shared_memory(recording, kept)
        self.result = self._tensors(recording.result)
        self._kernels = []
        for call in recording.calls:
            if "empty" in call.operator.name():
                continue
            kernel = self._kernel(call)
            if all(place.storage in constant for place in call.outputs()):
                kernel()
            else:
                self._kernels.append(kernel)

    @classmethod
    def of(
        cls,
        function: Callable[[], list[Tensor]],
        state: Iterable[Tensor] = (),
        vary: Callable[[], object] = lambda: None,
    ) -> Self | None:
        """Record a function, if two trials run the same kernels and a replay gives its result.

        The trials leave no trace.

        Args:
            state: The outside tensors that the function may change.
            vary: Gives the function other input before each trial.
        """
        saved = [(tensor, tensor.clone()) for tensor in state]

        def undone(work: Callable[[], Result]) -> Result:
            with torch.random.fork_rng(devices=[]):
                result = work()
            for tensor, before in saved:
                tensor.copy_(before)
            return result

        with torch.random.fork_rng(devices=[]):
            vary()
            first = undone(lambda: Recording(function))
            if first.obstacle:
                return None
            vary()
            second = undone(lambda: Recording(function))
            if not second.repeats(first):
                return None
            program = cls(second)
            pairs = zip(undone(program), second.values, strict=True)
        same = all(a.allclose(b, 1e-3, 1e-5, equal_nan=True) for a, b in pairs)
        return program if same else None

    def __call__(self) -> list[Tensor]:
        with torch.inference_mode():
            for kernel in self._kernels:
                kernel()
        return self.result

    def _tensors(self, tree: Any) -> Any:
        def tensor(place: Place) -> Tensor:
            storage, dtype, *layout = place
            return torch.empty(0, dtype=dtype).set_(self._storages[storage], *layout)

        return tree_map_only(Place, tensor, tree)

    def _kernel(self, call: Call) -> Callable[[], object]:
        operator = call.operator
        args, kwargs, result = self._tensors((call.args, call.kwargs, call.result))
        scalar = operator.overloadpacket in _ARITHMETIC and not isinstance(args[1], Tensor)
        if scalar and len(args) == 2 and not kwargs and args[0].dtype == torch.float32:
            operator = operator.overloadpacket.Tensor
            args = args[0], torch.tensor(args[1], dtype=torch.float32)
        if operator._schema.is_mutable:
            return partial(operator._op, *args, **kwargs)
        if operator.overloadpacket in (_aten.clone, _aten._to_copy, _aten.contiguous):
            return partial(result.copy_, args[0])
        if operator.overloadpacket in (_aten.zeros, _aten.new_zeros, _aten.zeros_like):
            return result.zero_
        outputs = result if isinstance(result, tuple | list) else (result,)
        variant, names = _out_variant(operator)
        if variant and len(names) == len(outputs) and all(each is not None for each in outputs):
            return partial(variant._op, *args, **kwargs, **dict(zip(names, outputs, strict=True)))
        return partial(_run_and_copy, partial(operator._op, *args, **kwargs), outputs)


def _run_and_copy(kernel: Callable[[], Any], targets: Iterable[Tensor | None]) -> None:
    result = kernel()
    results = (result,) if isinstance(result, Tensor) else result
    for target, value in zip(targets, results, strict=True):
        if target is not None:
            target.copy_(value)


@cache
def _out_variant(operator: OpOverload) -> tuple[OpOverload | None, list[str]]:
    """Find the overload that takes the same arguments and writes into given tensors."""
    trusted = operator.overloadpacket.__name__ in _WRITE_IN_PLACE
    if not trusted and torch.Tag.pointwise not in operator.tags:
        return None, []
    wanted = [(each.name, str(each.type)) for each in operator._schema.arguments]
    for name in operator.overloadpacket.overloads():
        other = getattr(operator.overloadpacket, name)
        arguments = other._schema.arguments
        outs = [each for each in arguments if each.is_out]
        rest = [(each.name, str(each.type)) for each in arguments if not each.is_out]
        if outs and rest == wanted and all(str(each.type) == "Tensor" for each in outs):
            return other, [each.name for each in outs]
    return None, []


def _constant_storages(recording: Recording) -> set[int]:
    """Find what is the same at every run, such as a table of indices, and can be made once."""
    constant = set(recording.sizes)
    uses = [
        ({each.storage for each in call.inputs()}, {each.storage for each in call.outputs()}, call)
        for call in recording.calls
    ]
    # What changes after it was read has no one value.
    read: set[int] = set()
    for inputs, outputs, _ in uses:
        constant -= outputs & read
        read |= inputs - outputs
    while True:
        before = len(constant)
        for inputs, outputs, call in uses:
            random = torch.Tag.nondeterministic_seeded in call.operator.tags
            if random or not inputs | outputs <= constant:
                constant -= outputs
        if len(constant) == before:
            return constant


def _shared_memory(recording: Recording, kept: set[int]) -> dict[int, torch.UntypedStorage]:
    """Hand each storage the memory that was freed last, which is likeliest to be in the cache."""
    touched = [{each.storage for each in places_in(tuple(call))} for call in recording.calls]
    last_use = {storage: index for index, storages in enumerate(touched) for storage in storages}
    free: dict[int, list[torch.UntypedStorage]] = defaultdict(list)
    memory = {}
    for index, storages in enumerate(touched):
        own = sorted(storages & recording.sizes.keys())
        for storage in own:
            if storage not in memory:
                size = recording.sizes[storage]
                reused = free[size] and storage not in kept
                memory[storage] = free[size].pop() if reused else torch.UntypedStorage(size)
        for storage in own:
            if last_use[storage] == index and storage not in kept:
                free[recording.sizes[storage]].append(memory[storage])
    return memory
