"""The statistics of the training data, and normalisation from user units to model units."""

from __future__ import annotations

from typing import Self

import numpy as np
from attrs import evolve, frozen

from seqdis.core.compute.deferred import torch
from seqdis.core.compute.devices import precise
from seqdis.core.data.layout import Layout
from seqdis.core.data.on_disk import blocks, gathered
from seqdis.core.data.part import Part
from seqdis.core.data.partners import check_partners
from seqdis.core.data.poses import BodyFrame
from seqdis.core.data.ranges import Ranges
from seqdis.core.data.sequences import Array, DataKind, Sequences
from seqdis.core.data.speed_profile import Profile, profiles_of, with_rate_checked

# A deviation this far below the mean is rounding error.
_MIN_SPREAD = 1e-13
MAX_CLASSES = 64


@frozen(kw_only=True)
class DataDescription:
    """Facts of the training split. Models see video in [0, 1] and series standardised.

    Attributes:
        shape: One step as a model sees it: (C, H, W) for video, (C,) for a series.
        length: Steps in the longest unbroken stretch.
        sequences: How many sequences there are to train on.
        steps: How many steps they have in all.
        rate: Steps per second, if it is known.
        wraps: Whether what leaves a frame at one edge comes back at the other.
        camera_moves: Whether a warp of the whole picture explains the change between frames.
        channels: The names of a series' channels, if it has names.
        inputs: The indices of the channels that are given, and not generated.
        offset: A series' mean, by channel.
        scale: A series' deviation, by channel.
        measured: A series' ranges.
        levels: The values that became black and white, if deep pictures were stretched to 8 bits.
        body: For poses, how their points become the channels.
        speeds: For poses of a known rate, how fast some of the recordings move.
        classes: The distinct labels, as text, if each sequence has one and there are at most 64.
    """

    kind: DataKind
    shape: tuple[int, ...]
    length: int
    sequences: int
    steps: int = 0
    rate: float | None = None
    wraps: bool = False
    camera_moves: bool = False
    channels: tuple[str, ...] = ()
    inputs: tuple[int, ...] = ()
    offset: tuple[float, ...] = ()
    scale: tuple[float, ...] = ()
    measured: Ranges | None = None
    levels: tuple[float, ...] = ()
    body: BodyFrame | None = None
    classes: tuple[str, ...] = ()
    speeds: tuple[Profile, ...] = ()

    @classmethod
    def of(
        cls,
        train: Sequences | Part,
        *,
        wraps: bool = False,
        body: BodyFrame | None = None,
        inputs: tuple[int, ...] = (),
    ) -> Self:
        """Measure the training split."""
        part = train if isinstance(train, Part) else Part.of(train)
        source = part.sequences
        labels = source.class_labels()
        classes = np.unique([] if labels is None else labels[part.owners]).astype(str)
        ranges = Ranges.of(part) if source.kind == "series" else None
        offset, scale = _mean_and_spread(part, ranges) if ranges else ([], [])
        return cls(
            kind=source.kind,
            shape=source.step_shape,
            length=int(part.lengths.max()),
            sequences=len(np.unique(part.owners)),
            steps=int(part.lengths.sum()),
            rate=source.rate,
            wraps=wraps,
            # Wrapping video shows an object on a blank background, even if all of the frame moves.
            camera_moves=source.kind == "video" and not wraps and _picture_moves(part),
            channels=source.channels,
            inputs=inputs,
            offset=tuple(offset),
            scale=tuple(scale),
            measured=ranges,
            levels=source.levels,
            body=body,
            speeds=profiles_of(part) if body and source.rate else (),
            classes=tuple(classes.tolist()) if len(classes) <= MAX_CLASSES else (),
        )

    @property
    def driven(self) -> bool:
        """Whether a roll-out needs the future of inputs or partners."""
        return bool(self.inputs or (self.body and self.body.partners))

    @property
    def outputs(self) -> list[int]:
        """The indices of the channels that are generated."""
        return [channel for channel in range(self.shape[0]) if channel not in self.inputs]

    @property
    def layout(self) -> Layout:
        """What new data must look like in the user's units."""
        if self.body:
            columns, parts = self.body.columns, self.body.parts
            return Layout(shape=(len(columns),), columns=columns, rate=self.rate, body_parts=parts)
        return Layout(shape=self.shape, columns=self.channels, rate=self.rate, levels=self.levels)

    @property
    def ranges(self) -> Ranges | None:
        """The training ranges of a series, by which outliers are found."""
        return self.measured

    def mask_outliers(self, sequences: Sequences) -> Sequences:
        """Return fitted sequences with NaN for the outliers, which a model does not see."""
        ranges = self.ranges
        if ranges is None or not any(
            ranges.outliers(own).any() for own in blocks(sequences.values)
        ):
            return sequences
        dtype = np.result_type(sequences.values, np.nan)
        masked = (ranges.mask_outliers(block).astype(dtype) for block in blocks(sequences.values))
        return evolve(sequences, values=gathered(masked))

    def fit(self, sequences: Sequences, origin: str = "The data") -> Sequences:
        """Return sequences with the model's channels, or refuse them. Twice is the same as once.

        Channels are matched by name and poses are aligned, but nothing is scaled.
        """
        if self.body and sequences.channels == self.channels:
            return sequences
        sequences = self.layout.conform(sequences, origin)
        if self.body is None:
            return sequences
        if self.body.partners and sequences.others is None:
            sequences = check_partners(sequences, origin)
        poses = self.body.from_points(self.body.screened(sequences))
        return with_rate_checked(poses, self.rate, self.speeds)

    def store(self, values: Array) -> Array:
        """Convert steps (S, ...) to (S, *shape), in the form kept on the training device.

        Video stays uint8 if it came so, at a quarter of the memory. Outliers become NaN.
        """
        if self.kind == "series":
            values = ranges.mask_outliers(values) if (ranges := self.ranges) else values
            return ((values - self.offset) / self.scale).astype(np.float32)
        kept = values.astype(np.uint8 if values.dtype == np.uint8 else np.float32, order="C")
        channels, height, width = self.shape
        return np.moveaxis(kept.reshape(-1, height, width, channels), -1, 1)

    def restore(self, steps: torch.Tensor, like: Array) -> Array:
        """Convert model steps (S, *shape) to the layout, type and units of the steps `like`."""
        if self.kind == "series":
            values = precise(steps).numpy(force=True) * self.scale + self.offset
        else:
            values = steps.float().movedim(1, -1).numpy(force=True).reshape(-1, *like.shape[1:])
            values = values * 255 if like.dtype == np.uint8 else values
        if like.dtype.kind in "iu":
            limits = np.iinfo(like.dtype)
            values = values.clip(limits.min, limits.max)
        return (values if like.dtype.kind == "f" else values.round()).astype(like.dtype)


def _picture_moves(part: Part) -> bool:
    from seqdis.core.data.camera import picture_moves

    return picture_moves(part)


def _mean_and_spread(part: Part, ranges: Ranges) -> tuple[list[float], list[float]]:
    """Pool the blocks' means and variances, as raw second moments would lose precision."""

    def measured(channel: Array) -> tuple[int, float, float]:
        seen = channel[~np.isnan(channel)].astype(np.float64)
        return (seen.size, seen.mean(), seen.var()) if seen.size else (0, 0.0, 0.0)

    by_block = [[*map(measured, ranges.mask_outliers(values).T)] for values, _ in part.blocks()]
    counts, means, variances = np.moveaxis(np.array(by_block), -1, 0)
    shares = counts / np.maximum(counts.sum(0), 1)
    mean = (shares * means).sum(0)
    spread = np.sqrt((shares * (variances + (means - mean) ** 2)).sum(0))
    return mean.tolist(), np.where(spread > _MIN_SPREAD * np.abs(mean), spread, 1.0).tolist()
