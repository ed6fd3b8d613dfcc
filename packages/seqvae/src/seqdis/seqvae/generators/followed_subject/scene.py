"""Median background subtraction: pseudo-masks, which are right only if the subject travels."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Self

import numpy as np
import scipy
import torch
from attrs import frozen
from torch import Tensor

from seqdis.core import Batch, DataDescription, Sequences
from seqdis.core.data.sequences import Array
from seqdis.core.data.windows import whole_batches
from seqdis.seqvae.generators.followed_subject.blobs import IN_A_FRAME, Blobs
from seqdis.seqvae.generators.followed_subject.pictures import difference

# Light, and the subject's distance, are taken to hold for so many frames.
LONGEST_PIECE = 192
_MEDIAN_FRAMES = 32
# Foreground differs by so many times what most pixels do, by this share of the subject's most,
# and by this much of full brightness.
_ABOVE_NOISE, _OF_STRONGEST, _FAINTEST = 3.0, 0.25, 0.04


def pieces(batch: Batch) -> Iterator[tuple[int, slice]]:
    """Yield the row and the steps of every piece that has a background of its own."""
    for row, length in enumerate(batch.lengths.tolist()):
        edges = np.linspace(0, length, -(-length // LONGEST_PIECE) + 1).astype(int).tolist()
        yield from ((row, slice(*ends)) for ends in pairwise(edges))


def first_frames(
    sequences: Sequences, description: DataDescription, device: torch.device, most: int
) -> Iterator[Tensor]:
    """Yield the first piece (T, C, H, W) of sequences from all over the data."""
    for index in np.linspace(0, len(sequences) - 1, min(most, len(sequences))).astype(int):
        piece = description.fit(sequences.select([index], slice(LONGEST_PIECE)))
        yield from (batch.values[0] for _, batch in whole_batches(piece, description, device))


def median_of(frames: Tensor) -> Tensor:
    return frames[:: -(-len(frames) // _MEDIAN_FRAMES)].median(0).values


@frozen(kw_only=True, eq=False)
class Masks:
    """The first masks in a piece.

    Attributes:
        whole: (T,) whether the subject is there, clear of the sides, and of its usual area.
        travel: How far it goes in the piece, in its own breadths.
    """

    background: Tensor
    blobs: Blobs
    whole: Array
    travel: float

    @classmethod
    def of(cls, frames: Tensor) -> Self:
        background = median_of(frames)
        differs = difference(frames, background)[:, 0].numpy(force=True)
        strongest = np.quantile(scipy.ndimage.uniform_filter(differs, (1, 3, 3)).max((1, 2)), 0.75)
        noise = np.quantile(differs[:, ::3, ::3], 0.7)
        solid = differs > max(_ABOVE_NOISE * noise, _OF_STRONGEST * strongest, _FAINTEST)
        # Lone pixels are noise, and small holes are clothes of the background's colour.
        solid &= scipy.ndimage.uniform_filter(solid.astype(np.float32), (1, 3, 3)) > 0.3
        solid |= scipy.ndimage.uniform_filter(solid.astype(np.float32), (1, 3, 3)) > 0.6
        blobs = Blobs.of(scipy.ndimage.binary_fill_holes(solid, IN_A_FRAME).astype(np.float32))
        there = blobs.area > 0.5 * np.quantile(blobs.area, 0.9)
        whole, travel = there & ~blobs.touches[:, 0], 0.0
        if whole.any():
            breadth = np.median(blobs.extent[whole], 0)
            travel = np.max(np.ptp(blobs.centre[there], axis=0) / breadth)
        return cls(background=background, blobs=blobs, whole=whole, travel=float(travel))

    @property
    def size(self) -> float:
        """The subject's height in pixels, or its width if that is more."""
        return float(np.median(self.blobs.extent[self.whole].max(1)))
