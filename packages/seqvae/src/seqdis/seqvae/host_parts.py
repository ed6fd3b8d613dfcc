"""Keeping in a module's state what is fitted on the host, in sizes not known beforehand."""

from collections.abc import Mapping, MutableMapping
from functools import partial
from typing import Any

import attrs
import cattrs
import numpy as np
import torch
from torch import Tensor, nn

from seqdis.core.config.settings import flatten
from seqdis.core.data.sequences import Array


def keep_in_state(module: nn.Module, parts: Mapping[str, type]) -> None:
    """Save and load these attributes with the module. Each is None, or an attrs tree of numbers."""
    module.register_state_dict_post_hook(partial(_save, parts))
    module.register_load_state_dict_pre_hook(partial(_load, parts))


def _save(
    parts: Mapping[str, type],
    module: nn.Module,
    state: MutableMapping[str, Tensor],
    prefix: str,
    _: object,
) -> None:
    for part in parts:
        if stored := getattr(module, part):
            tree = attrs.asdict(stored, filter=lambda _, value: value is not None)
            for name, value in flatten(tree, f"{prefix}{part}.").items():
                tensor = value if isinstance(value, Tensor) else torch.tensor(np.asarray(value))
                state[name] = tensor.clone(memory_format=torch.contiguous_format)


def _load(
    parts: Mapping[str, type],
    module: nn.Module,
    state: MutableMapping[str, Tensor],
    prefix: str,
    *_: object,
) -> None:
    converter = cattrs.Converter()
    converter.register_structure_hook_func(lambda kind: kind == Array, lambda value, _: value)
    converter.register_structure_hook(Tensor, lambda value, _: torch.tensor(value))
    for part, kind in parts.items():
        tree: dict[str, Any] = {}
        for name in [name for name in state if name.startswith(f"{prefix}{part}.")]:
            *parents, leaf = name.removeprefix(f"{prefix}{part}.").split(".")
            branch = tree
            for parent in parents:
                branch = branch.setdefault(parent, {})
            branch[leaf] = state.pop(name).numpy(force=True)
        setattr(module, part, converter.structure(tree, kind) if tree else None)
