"""One policy for each sequence, however long it is and whatever gaps it has."""

from typing import TYPE_CHECKING

import numpy as np
from attrs import frozen

from seqdis.core.data.sequences import Array, Sequences
from seqdis.core.inference import policies
from seqdis.core.inference.policies import InfersPolicies, Policies
from seqdis.core.inference.policy_names import name_column
from seqdis.core.inference.segments import pieces_in_memory

if TYPE_CHECKING:
    from seqdis.core.run import Run


@frozen(kw_only=True, eq=False)
class NamedPolicies(Policies):
    """`names` is what the policies are called, if they have names."""

    names: tuple[str, ...] = ()

    def columns(self) -> dict[str, Array]:
        first = {"sequence": self.ids, "policy": self.policy}
        return first | name_column(self.names, self.policy) | super().columns()


def encode(run: "Run", model: InfersPolicies, sequences: Sequences) -> NamedPolicies:
    """A sequence that comes in pieces gets the mean of their probabilities, weighted by length."""
    pieces = pieces_in_memory(sequences)
    probability = policies.encode(run, model, sequences.cut(pieces.starts)).probability
    if len(pieces) > len(sequences):
        firsts = np.searchsorted(pieces.starts, sequences.starts)
        total = np.add.reduceat(probability * pieces.lengths[:, None], firsts)
        probability = (total / sequences.lengths[:, None]).astype(probability.dtype)
    return NamedPolicies(ids=sequences.ids, probability=probability, names=run.policy_names)
