"""The sample of moments on which policies are found."""

from typing import Self

import numpy as np
from attrs import frozen

from seqdis.core.data.sequences import Array
from seqdis.seqvae.discovery.rare import overlooked
from seqdis.seqvae.discovery.tracks import Tracks
from seqdis.seqvae.discovery.tuning import Tuning


@frozen(kw_only=True, eq=False)
class Moments:
    """N steps in the order of time, with the steps around them.

    Attributes:
        at: (N,) the step of `tracks` at which each stands.
        spacing: How many steps each stands for.
        recording: (N,) numbered from 0, in order.
        joined: (N,) 1 if a moment follows the one before it, less across a pause in the sample,
            and 0 at the start of a stretch. A change of policy there costs that much less.
    """

    tracks: Tracks
    at: Array
    spacing: int
    recording: Array
    joined: Array

    @classmethod
    def of(
        cls,
        tracks: Tracks,
        seen: Array,
        recordings: Array,
        tuning: Tuning,
        random: np.random.Generator,
    ) -> Self:
        """Spread moments over the steps that were `seen` (S,), of stretches from `recordings`."""
        steps = np.flatnonzero(seen)
        spacing = min(tuning.widest_spacing, -(-len(steps) // tuning.moments))
        cells = np.arange(len(steps) // spacing)
        if len(cells) > tuning.moments:
            firsts, others = (
                np.linspace(0, len(cells) - tuning.run, count).astype(int)
                for count in (
                    tuning.moments // tuning.run,
                    min(len(cells) // tuning.run, tuning.rare_candidates),
                )
            )
            sampled, rest = (steps[(own + tuning.run // 2) * spacing] for own in (firsts, others))
            firsts = np.r_[firsts, others[overlooked(tracks, sampled, rest, tuning)]]
            cells = np.unique(firsts[:, None] + np.arange(tuning.run))
        # Evenly spaced moments would see only some phases of a rhythm.
        at = steps[cells * spacing + random.integers(spacing, size=len(cells))]
        start = tracks.bounds(at)[0]
        joined = (np.diff(start) == 0) * np.minimum(1, 2 * spacing / np.diff(at))
        recording = recordings[np.searchsorted(tracks.lengths.cumsum(), at, side="right")]
        tracks, at = tracks.around(at, max(tuning.widths))
        return cls(
            tracks=tracks,
            at=at,
            spacing=spacing,
            recording=np.r_[0, np.cumsum(np.diff(recording) != 0)],
            joined=np.r_[0, joined],
        )

    def __len__(self) -> int:
        return len(self.at)

    @property
    def steps(self) -> int:
        """How many steps the moments stand for."""
        return len(self.at) * self.spacing

    @property
    def recordings(self) -> int:
        return int(self.recording[-1]) + 1

    def blocks(self, size: int) -> Array:
        """Number runs of at most `size` moments, none of which spans a pause."""
        return np.cumsum((np.arange(len(self)) % size == 0) | (self.joined < 1)) - 1

    def bouts(self, groups: Array) -> Array:
        """Number the runs of one group. The end of a stretch ends one."""
        return np.cumsum((np.diff(groups, prepend=-1) != 0) | (self.joined == 0)) - 1

    def bout_length(self, groups: Array) -> float:
        """Return the mean number of steps in a bout."""
        return self.steps / (1 + int(self.bouts(groups)[-1]))
