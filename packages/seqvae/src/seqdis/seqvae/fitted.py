"""Saving parts that are fitted without gradients, under tensor names that they declare.

Such a part is an attrs class whose every field is annotated with the name that it is stored under,
as in `centres: Annotated[Array, "means"]`. A field can then be renamed freely, and a change to the
stored name needs a migration. A field holds an array, a tensor, a number, another part, a tuple of
parts, or None.
"""

from collections.abc import Iterator, Mapping, MutableMapping
from functools import partial
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

import attrs
import numpy as np
import torch
from torch import Tensor, nn


def store_with(module: nn.Module, **fields: tuple[str, Any]) -> None:
    """Put attributes of a module, each None or a fitted part, in its state dict.

    Args:
        fields: By attribute, the name that it is stored under and its type.
    """
    module.register_state_dict_post_hook(partial(_save, fields))
    module.register_load_state_dict_pre_hook(partial(_load, fields))


def to_tensors(value: Any, name: str) -> dict[str, Tensor]:
    """Return the tensors of a part, with names that begin with `name`."""
    if value is None:
        return {}
    if attrs.has(type(value)):
        members = {key: getattr(value, field) for field, key, _ in _fields(type(value))}
    elif isinstance(value, tuple):
        members = {str(index): member for index, member in enumerate(value)}
    else:
        tensor = value if isinstance(value, Tensor) else torch.from_numpy(np.array(value))
        return {name: tensor.clone(memory_format=torch.contiguous_format)}
    tensors: dict[str, Tensor] = {}
    for key, member in members.items():
        tensors |= to_tensors(member, f"{name}.{key}")
    return tensors


def pop_part(kind: Any, tensors: MutableMapping[str, Tensor], name: str) -> Any:
    """Take from `tensors` what `to_tensors` made of a value of type `kind`, and return it."""
    if get_origin(kind) in (Union, UnionType):
        return pop_part(get_args(kind)[0], tensors, name) if _holds(tensors, name) else None
    if get_origin(kind) is tuple:
        members: list[Any] = []
        while _holds(tensors, member := f"{name}.{len(members)}"):
            members.append(pop_part(get_args(kind)[0], tensors, member))
        return tuple(members)
    if attrs.has(kind):
        fields = _fields(kind)
        return kind(**{field: pop_part(of, tensors, f"{name}.{key}") for field, key, of in fields})
    if name not in tensors:
        raise RuntimeError(f"The weights lack the tensor {name}.")
    tensor = tensors.pop(name).cpu().clone()
    if kind in (int, float, bool):
        return kind(tensor.item())
    return tensor if kind is Tensor else tensor.numpy()


def _fields(kind: type) -> Iterator[tuple[str, str, Any]]:
    """Yield each field's name, stored name and type."""
    hints = get_type_hints(kind, include_extras=True)
    for field in attrs.fields(kind):
        if get_origin(hint := hints[field.name]) is not Annotated:
            raise TypeError(f"{kind.__name__}.{field.name} declares no name to be stored under.")
        of, stored = get_args(hint)
        yield field.name, stored, of


def _holds(tensors: Mapping[str, Tensor], name: str) -> bool:
    return name in tensors or any(key.startswith(f"{name}.") for key in tensors)


def _save(
    fields: Mapping[str, tuple[str, Any]],
    module: nn.Module,
    state: MutableMapping[str, Tensor],
    prefix: str,
    _: object,
) -> None:
    for field, (name, _kind) in fields.items():
        state.update(to_tensors(getattr(module, field), prefix + name))


def _load(
    fields: Mapping[str, tuple[str, Any]],
    module: nn.Module,
    state: MutableMapping[str, Tensor],
    prefix: str,
    *_: object,
) -> None:
    for field, (name, kind) in fields.items():
        setattr(module, field, pop_part(kind | None, state, prefix + name))
