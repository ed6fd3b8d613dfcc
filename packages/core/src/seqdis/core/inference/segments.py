"""A policy for every row or frame, and the bouts that they form."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Protocol, runtime_checkable

import numpy as np
from attrs import Factory, evolve, field, frozen

from seqdis.core.compute.deferred import torch
from seqdis.core.data.batch import Batch
from seqdis.core.data.description import DataDescription
from seqdis.core.data.on_disk import Spool, blocks, changes, read_rows, reduced, spans
from seqdis.core.data.screening import missing_shares, unsure_steps
from seqdis.core.data.sequences import Array, Sequences, count_within
from seqdis.core.errors import InputError
from seqdis.core.inference.discovered import LONGEST_BRIDGED, NOVEL_FROM, LabelsSteps, StepLabels
from seqdis.core.inference.pieces import overlapping_batches
from seqdis.core.inference.policy_names import name_column
from seqdis.core.inference.seconds import seconds_at
from seqdis.core.inference.styles import StyleRuns, style_arrays, style_columns
from seqdis.core.pass_progress import tell_progress


@runtime_checkable
class SegmentsPolicies(Protocol):
    """Tells which policy holds at each step."""

    def policy_path(self, batch: Batch) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the likeliest path (B, T), and each step's probabilities (B, T, K)."""
        ...


@frozen(kw_only=True, eq=False)
class Bouts:
    """B stretches that each keep one policy. A gap, or many unsure rows, end a bout.

    Attributes:
        ids: (B,) the sequence of each.
        first: (B,) the index of its first row.
        start: (B,) the time of its first row.
        end: (B,) the time of its last row.
        duration: (B,) how many rows it has.
        seconds: (B,) how long it lasts, if the rate is known.
        start_s: (B,) with `end_s`, when it begins and when it is over, in seconds.
        missing: (B,) the share of its values that are missing, if any row is unsure.
        names: What the policies are called, if they have names.
        mean: (B, Z) with `log_std`, its style, if the model has styles.
    """

    ids: Array
    first: Array
    start: Array
    end: Array
    policy: Array
    duration: Array
    seconds: Array | None = None
    start_s: Array | None = None
    end_s: Array | None = None
    missing: Array | None = None
    names: tuple[str, ...] = ()
    mean: Array | None = None
    log_std: Array | None = None

    def __len__(self) -> int:
        return len(self.policy)

    def in_seconds(self) -> tuple[Array, Array]:
        """Return `start_s` and `end_s`, for a format that cannot do without them."""
        if self.start_s is None or self.end_s is None:
            raise InputError("The rate of the data is not known, nor its seconds. Give --fps.")
        if np.isnan(self.end_s).any():
            raise InputError(
                "The length of a gap is not known. Write dates as 2024-03-15 10:30:00."
            )
        return self.start_s, self.end_s

    def arrays_by_name(self) -> dict[str, Array]:
        return self._plain_columns() | style_arrays(self.mean, self.log_std)

    def columns(self) -> dict[str, Array]:
        return self._plain_columns() | style_columns(self.mean)

    def _plain_columns(self) -> dict[str, Array]:
        return {
            "sequence": self.ids,
            "start": self.start,
            "end": self.end,
            "duration": self.duration,
            **({} if self.seconds is None else {"seconds": self.seconds}),
            "policy": self.policy,
            **name_column(self.names, self.policy),
            **({} if self.missing is None else {"missing": self.missing}),
            **({} if self.start_s is None else {"start_s": self.start_s}),
            **({} if self.end_s is None else {"end_s": self.end_s}),
        }


@frozen(kw_only=True, eq=False)
class Segments:
    """The policy of each of R rows or frames of N sequences, which stand end to end.

    Attributes:
        ids: (N,) the user's names for the sequences.
        lengths: (N,) rows in each.
        times: (R,) the user's times, or a video's frame numbers.
        policy: (R,) the likeliest path. It can differ from the likeliest policy of a lone row.
        probability: (R, K), each row summing to 1.
        filled: (R,) true where a value was missing or resampling dropped the frame.
        begins: (R,) true at the first row of a sequence, and after a gap.
        seconds: (R,) how long each row lasts, if the rate is known.
        missing: (R,) the share of each row's values that are absent or outliers.
        novelty: (R,) how unlike the training data each row is. Above 1 it is unsure.
            0 where the model does not measure it.
        unsure: (R,) true where nothing was observed, or the data is unlike the training data.
            There all policies are equally probable, and `policy` is a mere guess.
        names: What the policies are called, if they have names.
        styles: Those of the rows, if the model has any. `bouts` gives them by bout.
    """

    ids: Array
    lengths: Array
    times: Array
    policy: Array
    probability: Array
    filled: Array
    begins: Array
    seconds: Array | None = None
    missing: Array = field(default=Factory(lambda self: np.zeros(len(self.policy)), True))
    unsure: Array = field(default=Factory(lambda self: np.zeros(len(self.policy), bool), True))
    novelty: Array = field(default=Factory(lambda self: np.zeros(len(self.policy)), True))
    names: tuple[str, ...] = ()
    styles: StyleRuns | None = None

    @property
    def policies(self) -> int:
        return self.probability.shape[1]

    @property
    def starts(self) -> Array:
        """(N,) the row at which each sequence begins."""
        return self.lengths.cumsum() - self.lengths

    @property
    def steps(self) -> Array:
        """(K,) how many rows lie in bouts of each policy."""
        return np.bincount(self.policy[self.in_bout], minlength=self.policies)

    @cached_property
    def in_bout(self) -> Array:
        """(R,) false in the unsure stretches that are too long to bridge, or have no sure side."""
        first = np.union1d(np.flatnonzero(self.begins), changes(self.unsure))
        lengths = np.diff(first, append=len(self.unsure))
        alone = self.begins[first] & np.r_[self.begins[first[1:]], True]
        return (~(self.unsure[first] & (alone | (lengths > LONGEST_BRIDGED)))).repeat(lengths)

    def owners(self, rows: Array) -> Array:
        """Return the index of the sequence that holds each row."""
        return np.searchsorted(self.lengths.cumsum(), rows, side="right")

    def transitions(self) -> tuple[Array, Array, Array]:
        """Return the row of each change from one bout to the next, and the two policies."""
        rows = changes(self.policy)
        rows = rows[self.in_bout[rows] & self.in_bout[rows - 1] & ~self.begins[rows]]
        return rows, read_rows(self.policy, rows - 1), read_rows(self.policy, rows)

    def transition_counts(self) -> Array:
        """Return (K, K): how often a bout of one policy leads to one of another."""
        np.add.at(counts := np.zeros((self.policies,) * 2, int), self.transitions()[1:], 1)
        return counts

    def bouts(self) -> Bouts:
        """Join neighbouring rows of one policy."""
        in_bout = self.in_bout
        edges = np.union1d(np.r_[changes(self.policy), changes(in_bout)], self.begins.nonzero())
        kept = in_bout[edges]
        first, duration = edges[kept], np.diff(edges, append=len(in_bout))[kept]

        def total(by_row: Array) -> Array:
            return reduced(np.add, by_row, edges, lambda block: block.astype(float))[kept]

        style = self.styles.over(first, first + duration) if self.styles else None
        start_s, end_s = self._in_seconds(first, first + duration)
        return Bouts(
            ids=self.ids[self.owners(first)],
            first=first,
            start=read_rows(self.times, first),
            end=read_rows(self.times, first + duration - 1),
            policy=read_rows(self.policy, first),
            duration=duration,
            seconds=None if self.seconds is None else total(self.seconds).round(9),
            start_s=start_s,
            end_s=end_s,
            missing=(total(self.missing) / duration).round(6) if self.unsure.any() else None,
            names=self.names,
            mean=None if style is None else style[:, 0],
            log_std=None if style is None else style[:, 1],
        )

    def _in_seconds(self, first: Array, stop: Array) -> tuple[Array | None, Array | None]:
        """A stretch of rows is over when the next row comes or, before a gap, would have come."""
        if self.seconds is None:
            return None, None
        cut = (stop == len(self.begins)) | self.begins[stop % max(1, len(self.begins))]
        rows = np.column_stack([first, stop - cut]).ravel()
        seconds, edges = np.empty(len(rows)), np.r_[0, self.lengths.cumsum()]
        places = np.asarray(np.searchsorted(rows, edges))
        for index in np.flatnonzero(np.diff(places)):
            own, whole = slice(*places[index : index + 2]), slice(*edges[index : index + 2])
            about = self.times[whole], self.seconds[whole], self.begins[whole]
            seconds[own] = seconds_at(rows[own] - whole.start, *about)
        return seconds[::2].round(6), (seconds[1::2] + cut * self.seconds[stop - 1]).round(6)

    def arrays_by_name(self) -> dict[str, Array]:
        """Equally long sequences are stacked as (N, T, ...). Others stay end to end."""
        by_row = {
            "time": self.times,
            "policy": self.policy,
            "probability": self.probability,
            "filled": self.filled,
            "missing": self.missing,
            "novelty": self.novelty,
            "unsure": self.unsure,
        }
        if not np.ptp(self.lengths):
            shape = (len(self.ids), self.lengths[0])
            by_row = {name: part.reshape(shape + part.shape[1:]) for name, part in by_row.items()}
        return {"sequence": self.ids, "lengths": self.lengths, **by_row}

    def columns(self) -> dict[str, Array]:
        return self._columns(slice(0, len(self.policy)))

    def columns_in_pieces(self) -> Iterator[dict[str, Array]]:
        """Yield `columns` for some rows at a time."""
        for rows in spans(*self.probability.shape):
            yield self._columns(rows)
            tell_progress("Writing", rows.stop / len(self.policy))

    def _columns(self, rows: slice) -> dict[str, Array]:
        # As objects, long ids are stored once and not for every row.
        ids = self.ids.astype(object) if self.ids.dtype.kind == "U" else self.ids
        counts = np.diff(self.lengths.cumsum().clip(rows.start, rows.stop), prepend=rows.start)
        policy, probability = read_rows(self.policy, rows), read_rows(self.probability, rows)
        return {
            "sequence": ids.repeat(counts),
            "time": read_rows(self.times, rows),
            "policy": policy,
            **name_column(self.names, policy),
            **{f"p_{index}": column for index, column in enumerate(probability.T)},
            "filled": self.filled[rows],
            "missing": read_rows(self.missing, rows),
            "novelty": read_rows(self.novelty, rows),
            "unsure": read_rows(self.unsure, rows),
        }


def segment(
    labeller: LabelsSteps,
    sequences: Sequences,
    description: DataDescription,
    names: tuple[str, ...],
    with_styles: bool = True,
    level: int = 0,
) -> Segments:
    """Return the policy of every row of the input."""
    missing = missing_shares(sequences, description.ranges)
    unsure = unsure_steps(sequences, description.ranges, missing)
    policy, probability, novelty = Spool(), Spool(), Spool()
    styles: list[StyleRuns] = []
    for span, found in _labels(labeller, sequences, description, with_styles, level):
        unsure[span] |= found.novelty > NOVEL_FROM
        found.probability[unsure[span]] = 1 / found.probability.shape[1]
        for spool, own in zip((policy, probability, novelty), found, strict=False):
            spool.append(own)
        if found.style.size:
            styles.append(StyleRuns.of(found.style, span.start, labeller.style_names))
    rate = sequences.rate or description.rate
    by_step = Segments(
        ids=sequences.ids,
        lengths=sequences.lengths,
        times=sequences.step_times,
        policy=policy.array(),
        probability=probability.array(),
        filled=np.concatenate([block > 0 for block in blocks(missing)]),
        missing=missing,
        unsure=unsure,
        novelty=novelty.array(),
        begins=sequences.begins,
        seconds=np.broadcast_to(1 / rate, len(unsure)) if rate else None,
        names=names,
        styles=StyleRuns.joined(styles) if styles else None,
    )
    return by_step if sequences.covers is None else _by_frame(by_step, sequences)


def _labels(
    labeller: LabelsSteps,
    sequences: Sequences,
    description: DataDescription,
    with_styles: bool,
    level: int,
) -> Iterator[tuple[slice, StepLabels]]:
    """Yield consecutive spans of rows, with the labels of those rows."""
    for span, batches in overlapping_batches(sequences, description, labeller.policies):
        found = [
            [
                own[places >= 0]
                for own in (places, *labeller.label(batch, level=level, styles=with_styles))
            ]
            for batch, places in batches
        ]
        places, *by_row = map(np.concatenate, zip(*found, strict=True))
        order = places.argsort(kind="stable") if len(found) > 1 else slice(None)
        yield span, StepLabels(*(own[order] for own in by_row))


def _by_frame(steps: Segments, video: Sequences) -> Segments:
    """Undo resampling: a dropped frame or row takes the policy of the kept one before it."""
    assert video.covers is not None
    shown = np.flatnonzero(video.covers)
    step, offset = np.arange(len(video.covers)).repeat(video.covers), count_within(video.covers)
    stretch = steps.begins.cumsum()[step]
    seconds = None
    if steps.seconds is not None:
        covers = video.covers[shown]
        seconds = (np.add.reduceat(steps.seconds, shown) / covers).repeat(covers)
    times, filled = steps.times[step], offset > 0
    if video.own_times is None or video.own_rows is None:
        times = times + offset
    else:
        times, filled = video.own_times[video.own_rows[step] + offset], steps.filled[step]
    return evolve(
        steps,
        lengths=np.add.reduceat(video.covers, video.starts),
        times=times,
        policy=steps.policy[step],
        probability=steps.probability[step],
        filled=filled,
        missing=steps.missing[step],
        unsure=steps.unsure[step],
        novelty=steps.novelty[step],
        begins=np.diff(stretch, prepend=0) > 0,
        seconds=seconds,
        styles=steps.styles
        and evolve(steps.styles, first=np.searchsorted(step, steps.styles.first)),
    )
