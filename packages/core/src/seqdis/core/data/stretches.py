"""Whole stretches of sequences in model units, as NumPy arrays. A `Batch` is made of them."""

from collections.abc import Iterator

import numpy as np
from attrs import frozen

from seqdis.core.data.description import DataDescription
from seqdis.core.data.on_disk import read_rows, spans
from seqdis.core.data.part import Part
from seqdis.core.data.sequences import Array, Sequences

# Values in one batch of inference: 0.5M keeps a model's activations in cache.
_INFERENCE_VALUES = 2**19
# About how many numbers it takes to measure the surroundings of one step.
_SENSED_WIDTH = 128


@frozen(kw_only=True, eq=False)
class Stretches:
    """B stretches of T steps. `lengths`, `ids` and `surroundings` are as in a `Batch`.

    Attributes:
        values: (B, T, *shape) as `DataDescription.store` gives them, with NaN for what is missing.
        first: (B,) the index of each stretch's first step within its sequence.
    """

    values: Array
    lengths: Array
    ids: Array
    first: Array
    surroundings: Array | None = None

    @property
    def present(self) -> Array:
        """(B, T) true where a step has any observed value."""
        if self.values.ndim > 3:
            return np.arange(self.values.shape[1]) < self.lengths[:, None]
        return np.asarray(~np.isnan(self.values).all(2))


def whole_stretches(
    sequences: Sequences | Part, description: DataDescription, *, extra: int = 0, policies: int = 1
) -> Iterator[tuple[Array, Stretches]]:
    """Yield every sequence or stretch once, unpadded, in groups of one length, with its index.

    `extra` is how many more steps the caller will make for each, which counts towards memory.
    So do the `policies` for which it will give every step a cost.
    """
    part = sequences
    if not isinstance(part, Part):
        part = Part(sequences=part, starts=part.starts, lengths=part.lengths)
    width = max(part.sequences.values[0].size, policies)
    for length in sorted(set(part.lengths.tolist())):
        alike = np.flatnonzero(part.lengths == length)
        size = max(1, _INFERENCE_VALUES // ((length + extra) * width))
        for first in range(0, len(alike), size):
            own = part.only(indices := alike[first : first + size])
            rows = slice(own.starts[0], own.starts[0] + length) if len(own) == 1 else own.rows
            values = description.store(read_rows(part.sequences.values, rows))
            stretches = Stretches(
                values=values.reshape(len(own), length, *values.shape[1:]),
                lengths=own.lengths,
                ids=np.arange(len(own)),
                first=np.zeros(len(own), int),
                surroundings=surroundings_at(
                    own.starts[:, None] + np.arange(length), part.sequences, description
                ),
            )
            yield indices, stretches


def surroundings_at(rows: Array, poses: Sequences, description: DataDescription) -> Array | None:
    """Return (*rows.shape, R), or None unless the data is of poses with partners or walls."""
    if not ((body := description.body) and body.senses):
        return None
    flat = rows.ravel()
    blocks = [body.surroundings(poses, flat[span]) for span in spans(len(flat), _SENSED_WIDTH)]
    return np.concatenate(blocks).reshape(*rows.shape, -1)
