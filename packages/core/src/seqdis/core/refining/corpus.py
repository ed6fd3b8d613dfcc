"""The recordings that a refinement works on."""

from typing import Self

import numpy as np
from attrs import frozen

from seqdis.core.data.description import DataDescription
from seqdis.core.data.part import Part
from seqdis.core.data.sequences import Array, Sequences
from seqdis.core.data.stretches import whole_stretches
from seqdis.core.inference.pieces import MAX_VALUES_AT_ONCE
from seqdis.core.refining.editing import Refinable, Steps
from seqdis.core.refining.examples import NamedBouts, has_hash_in, step_hashes

_MIN_PIECES = 64
# Steps to either side of an example, on which its features depend.
_CONTEXT = 128


@frozen(kw_only=True, eq=False)
class Corpus:
    """Stretches of S steps in all.

    Attributes:
        source: What the recordings are called in a config.
        held_out: (S,) true at the steps on which the run is scored.
    """

    source: str
    part: Part
    held_out: Array

    @classmethod
    def of(
        cls,
        source: str,
        sequences: Sequences,
        held_out: Part,
        examples: NamedBouts,
        most: int,
    ) -> Self:
        """Take all of the sequences, or else `most` steps from all over, and the examples."""
        whole = Part.of(sequences)
        kept = np.full(len(sequences.values), len(sequences.values) <= most)
        if not kept.all():
            pieces = whole.chopped(most // _MIN_PIECES)
            order = np.random.default_rng(0).permutation(len(pieces))
            kept[pieces.only(order[pieces.lengths[order].cumsum() <= most]).rows] = True
            for first, stop in zip(examples.first, examples.stop, strict=True):
                owner = sequences.owners(first)
                start, end = sequences.starts[owner] + np.array([0, sequences.lengths[owner]])
                kept[max(first - _CONTEXT, start) : min(stop + _CONTEXT, end)] = True
        part = _where(whole, kept).in_pieces(MAX_VALUES_AT_ONCE)
        scored = step_hashes(held_out.sequences, held_out.rows)
        return cls(source=source, part=part, held_out=has_hash_in(sequences, part.rows, scored))

    @property
    def sequences(self) -> Sequences:
        return self.part.sequences

    @property
    def training(self) -> Part:
        """What is not held out, unless that is nothing."""
        return self.part if self.held_out.all() else _where(self.part, ~self.held_out)

    def steps(self, finder: Refinable, description: DataDescription, *, whole: bool) -> Steps:
        """Return the features. `whole` lets policies be sought in held-out steps too."""
        features: dict[int, Array] = {}
        for indices, batch in whole_stretches(self.part, description):
            own = np.split(finder.step_features(batch), len(indices))
            features.update(zip(indices.tolist(), own, strict=True))
        return Steps(
            features=np.concatenate([features[index] for index in range(len(self.part))]),
            lengths=self.part.lengths,
            recordings=self.part.owners,
            learnable=~self.held_out | whole | self.held_out.all(),
        )


def _where(part: Part, kept: Array) -> Part:
    """Keep the steps that a mask chooses."""
    edges = np.union1d(part.lengths.cumsum() - part.lengths, np.flatnonzero(np.diff(kept)) + 1)
    lengths = np.diff(edges, append=len(kept))
    return Part(sequences=part.sequences, starts=part.rows[edges], lengths=lengths).only(
        kept[edges]
    )
