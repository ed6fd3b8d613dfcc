from typing import Annotated

import numpy as np
import pytest
import torch
from attrs import frozen
from torch import Tensor, nn

from seqdis.core.data.sequences import Array
from seqdis.seqvae.fitted import store_with, to_arrays


@frozen(eq=False)
class Leaf:
    centres: Annotated[Array, "means"]
    count: Annotated[int, "n"]


@frozen(eq=False)
class Tree:
    leaves: Annotated[tuple[Leaf, ...], "levels"]
    scale: Annotated[Tensor, "scale"]
    spare: Annotated[Leaf | None, "spare"]


def holder(tree=None):
    module = nn.Module()
    module.tree = tree
    store_with(module, tree=("fit", Tree))
    return module


def test_a_part_is_stored_under_its_declared_names_and_comes_back():
    leaves = tuple(Leaf(np.arange(6.0).reshape(2, 3).T + count, count) for count in range(2))
    state = holder(Tree(leaves, torch.ones(2), None)).state_dict()
    names = {f"fit.levels.{level}.{name}" for level in "01" for name in ("means", "n")}
    assert state.keys() == names | {"fit.scale"}
    (loaded := holder()).load_state_dict(state)
    assert [leaf.count for leaf in loaded.tree.leaves] == [0, 1] and loaded.tree.spare is None
    np.testing.assert_array_equal(loaded.tree.leaves[1].centres, leaves[1].centres, strict=True)


def test_a_missing_or_a_stray_tensor_is_refused():
    with pytest.raises(RuntimeError, match=r"lack the tensor fit\.scale"):
        holder().load_state_dict({"fit.size": torch.ones(1)})
    with pytest.raises(RuntimeError, match=r"fit\.size"):
        holder().load_state_dict({"fit.scale": torch.ones(1), "fit.size": torch.ones(1)})


def test_a_field_must_declare_its_name():
    @frozen
    class Nameless:
        value: float

    with pytest.raises(TypeError, match=r"Nameless\.value"):
        to_arrays(Nameless(1.0), "part")
