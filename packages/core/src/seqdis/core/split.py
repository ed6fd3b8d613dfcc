"""Which sequences train, which monitor training, and which are held out."""

from typing import Self

import numpy as np
from attrs import frozen

from seqdis.core.errors import InputError
from seqdis.core.sequences import Array, Sequences

_TEST_SHARE = 0.15
_VALIDATION_SHARE = 0.05
_MOST_HELD_OUT = 2000


@frozen(kw_only=True, eq=False)
class Split:
    """Indices of the sequences in each part. `validation` may be empty."""

    train: Array
    validation: Array
    test: Array

    @classmethod
    def by_content(cls, sequences: Sequences, origin: str) -> Self:
        """Split by a hash of the values: copies stay together, and no seed or order counts."""
        distinct, rank = np.unique(sequences.digests(), return_inverse=True)
        if len(distinct) < 2:
            raise InputError(
                f"{origin} holds only one distinct sequence, so none can be held out. "
                "Cut it into several."
            )
        test = min(max(1, round(_TEST_SHARE * len(distinct))), _MOST_HELD_OUT)
        held_out = test + min(round(_VALIDATION_SHARE * len(distinct)), _MOST_HELD_OUT)
        return cls(
            train=np.flatnonzero(rank >= held_out),
            validation=np.flatnonzero((rank >= test) & (rank < held_out)),
            test=np.flatnonzero(rank < test),
        )

    @classmethod
    def in_order(cls, train: int, validation: int, test: int) -> Self:
        """Split sequences that stand part after part."""
        parts = np.split(np.arange(train + validation + test), [train, train + validation])
        return cls(train=parts[0], validation=parts[1], test=parts[2])
