"""Saving parts that are fitted without gradients, under tensor names that they declare.

Such a part is an attrs class whose every field is annotated with the name that it is stored under,
as in `centres: Annotated[Array, "means"]`. A field can then be renamed freely, and a change to the
stored name needs a migration. A field holds an array, a tensor, a number, another part, a tuple of
parts, or None.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, MutableMapping
from functools import partial
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

import attrs

from seqdis.core.compute.deferred import torch
from seqdis.core.compute.tensor_files import as_array
from seqdis.core.data.sequences import Array

Parts = Mapping[str, tuple[str, Any]]


def store_with(module: torch.nn.Module, **fields: tuple[str, Any]) -> None:
    """Put attributes of a module, each a fitted part, a tuple of them or None, in its state dict.

    Args:
        fields: By attribute, the name that it is stored under and its type.
    """
    module.register_state_dict_post_hook(partial(_save, fields))
    module.register_load_state_dict_pre_hook(partial(pop_parts, fields))


def arrays_of(fields: Parts, owner: object, prefix: str = "") -> dict[str, Array]:
    """Return copies of the arrays in the `fields` of any object, by their stored names."""
    arrays: dict[str, Array] = {}
    for field, (name, _) in fields.items():
        arrays |= to_arrays(getattr(owner, field), prefix + name)
    return arrays


def pop_parts(
    fields: Parts, owner: object, state: MutableMapping[str, Any], prefix: str = "", *_: object
) -> None:
    """Set the `fields` from what `arrays_of` made of them, and take that out of `state`."""
    for field, (name, kind) in fields.items():
        optional = kind if get_origin(kind) is tuple else kind | None
        setattr(owner, field, _pop_part(optional, state, prefix + name))


def to_arrays(value: Any, name: str) -> dict[str, Array]:
    """Return the arrays of a part, with names that begin with `name`."""
    if value is None:
        return {}
    if attrs.has(type(value)):
        members = {key: getattr(value, field) for field, key, _ in _fields(type(value))}
    elif isinstance(value, tuple):
        members = {str(index): member for index, member in enumerate(value)}
    else:
        return {name: as_array(value).copy()}
    arrays: dict[str, Array] = {}
    for key, member in members.items():
        arrays |= to_arrays(member, f"{name}.{key}")
    return arrays


def _pop_part(kind: Any, state: MutableMapping[str, Any], name: str) -> Any:
    if get_origin(kind) in (Union, UnionType):
        return _pop_part(get_args(kind)[0], state, name) if _holds(state, name) else None
    if get_origin(kind) is tuple:
        members: list[Any] = []
        while _holds(state, member := f"{name}.{len(members)}"):
            members.append(_pop_part(get_args(kind)[0], state, member))
        return tuple(members)
    if attrs.has(kind):
        fields = _fields(kind)
        return kind(**{field: _pop_part(of, state, f"{name}.{key}") for field, key, of in fields})
    if name not in state:
        raise RuntimeError(f"The weights lack the tensor {name}.")
    array = as_array(state.pop(name)).copy()
    if kind in (int, float, bool):
        return kind(array.item())
    return torch.from_numpy(array) if kind.__module__ == "torch" else array


def _fields(kind: type) -> Iterator[tuple[str, str, Any]]:
    """Yield each field's name, stored name and type."""
    hints = get_type_hints(kind, include_extras=True)
    for field in attrs.fields(kind):
        if get_origin(hint := hints[field.name]) is not Annotated:
            raise TypeError(f"{kind.__name__}.{field.name} declares no name to be stored under.")
        of, stored = get_args(hint)
        yield field.name, stored, of


def _holds(state: Mapping[str, Any], name: str) -> bool:
    return name in state or any(key.startswith(f"{name}.") for key in state)


def _save(
    fields: Parts, module: object, state: MutableMapping[str, Any], prefix: str, _: object
) -> None:
    for name, array in arrays_of(fields, module, prefix).items():
        # NumPy gives an empty array strides that torch cannot view as bytes.
        state[name] = torch.from_numpy(array).clone(memory_format=torch.contiguous_format)
