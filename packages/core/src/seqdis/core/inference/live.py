"""Online labelling: fixed-lag smoothing over a sliding window of the steps that arrive."""

from collections import deque
from typing import Any

import numpy as np
from attrs import evolve

from seqdis.core.compute.tensor_files import as_array
from seqdis.core.data.column_names import matched
from seqdis.core.data.description import DataDescription
from seqdis.core.data.sequences import Array, Sequences
from seqdis.core.errors import InputError
from seqdis.core.inference.discovered import LabelsSteps
from seqdis.core.inference.segments import Segments, segment
from seqdis.core.reading.in_memory import is_data_frame

MAX_LAG = 10_000
# The fewest past steps that are kept. Those of a video cost more.
_REMEMBERED = {"series": 320, "video": 48}
_LAG_WITHOUT_A_RATE = 32
# Body length and floor are estimated every so many steps, at first sooner, as a running median.
_MEASURED_EVERY, _BODY_MEASURES = 64, 128
_BY_ROW = ("policy", "probability", "filled", "missing", "unsure", "novelty")
_ORIGIN = "What was pushed"


def remembered_steps(labeller: LabelsSteps, description: DataDescription) -> int:
    """Return how many past steps a live label depends on."""
    return max(_REMEMBERED[description.kind], 2 * labeller.receptive_field)


class Live:
    """One recording, labelled from its recent past and at most `lag` steps of its future.

    Rows become final in blocks of half the lag, at fixed steps, so they do not depend on how the
    steps were shared among the pushes.
    """

    def __init__(
        self,
        labeller: LabelsSteps,
        description: DataDescription,
        names: tuple[str, ...],
        lag: int | None,
    ) -> None:
        lag = round(description.rate or _LAG_WITHOUT_A_RATE) if lag is None else lag
        if not 0 <= lag <= MAX_LAG:
            raise InputError(f"The lag must be between 0 and {MAX_LAG:,} steps, not {lag}.")
        if description.body and description.body.partners:
            raise InputError("A run with partners cannot label one animal live. Segment the file.")
        self.lag = lag
        self._labeller, self._description, self._names = labeller, description, names
        self._steps = deque[Array](maxlen=remembered_steps(labeller, description) + lag + 1)
        self._bodies: deque[Array] = deque(maxlen=_BODY_MEASURES)
        self._pushed = self._emitted = self._measured = 0
        self._closed = False

    def push(self, steps: Any) -> Segments:
        """Take one step or several, in the units of training, and return the rows now final.

        NaN is a missing value. A data frame's columns are matched by name. The rows' `times`
        count the steps from 0.
        """
        if self._closed:
            raise InputError("This recording is closed. Begin another with run.live().")
        first, blocks = self._emitted, []
        for step in self._as_steps(steps):
            self._steps.append(step.copy())
            self._pushed += 1
            if self._pushed - self._emitted > self.lag:
                blocks.append(self._emit(self.lag // 2 + 1))
        return self._rows(first, blocks)

    def close(self) -> Segments:
        """End the recording, and return its remaining rows."""
        first, self._closed = self._emitted, True
        return self._rows(first, [self._emit(self._pushed - first)] if self._pushed > first else [])

    def _as_steps(self, given: Any) -> Array:
        layout = self._description.layout
        if is_data_frame(given) and layout.columns:
            given = given[matched(layout.columns, list(map(str, given.columns)), _ORIGIN)]
        try:
            steps = as_array(given)
            steps = steps if len(layout.shape) > 1 else steps.astype(float)
        except (TypeError, ValueError) as error:
            raise InputError(f"{_ORIGIN} is not numbers: {error}.") from error
        channels, *size = layout.shape
        shape = (*size, *[channels] * (channels > 1 or not size))
        if shape == (1,) and steps.ndim < 2:
            steps = steps.reshape(-1, 1)
        steps = steps[None] if steps.shape == shape else steps
        if steps.shape[1:] != shape:
            raise InputError(f"{_ORIGIN} has shape {steps.shape}, but one step must be {shape}.")
        if not size:
            return np.where(np.isfinite(steps), steps, np.nan)
        if len(steps):
            Sequences.from_array(steps[None], origin=_ORIGIN)
        return steps / np.float32(255) if steps.dtype == np.uint8 else steps.astype(np.float32)

    def _emit(self, count: int) -> dict[str, Array]:
        window, description = self._window(), self._description
        found = segment(self._labeller, window, description, self._names, with_styles=False)
        first = len(self._steps) - (self._pushed - self._emitted)
        self._emitted += count
        return {name: getattr(found, name)[first : first + count] for name in _BY_ROW}

    def _window(self) -> Sequences:
        values, layout = np.array(self._steps), self._description.layout
        window = Sequences(
            values=values,
            lengths=np.array([len(values)]),
            ids=np.arange(1),
            channels=layout.columns,
        )
        if (body := self._description.body) is None:
            return window
        # A few seconds give only a rough estimate of a body's length and of the floor.
        window = body.screened(window)
        due = self._measured + min(self._measured, _MEASURED_EVERY)
        if not self._bodies or self._pushed >= due:
            poses, self._measured = body.from_points(window), self._pushed
            if np.isfinite(anchor := np.asarray(poses.anchors)[0])[3:].all():
                self._bodies.append(anchor.copy())
            if not self._bodies:
                return poses
        anchors = np.tile(np.median(self._bodies, axis=0), (len(values), 1))
        return body.from_points(evolve(window, anchors=anchors))

    def _rows(self, first: int, blocks: list[dict[str, Array]]) -> Segments:
        times, rate = np.arange(first, self._emitted), self._description.rate
        policies = self._labeller.policies
        nothing = np.empty(0, int), np.empty((0, policies), np.float32), *np.empty((3, 0), bool)
        nothing += (np.empty(0, np.float32),)
        by_row = {
            name: np.concatenate([block[name] for block in blocks]) if blocks else empty
            for name, empty in zip(_BY_ROW, nothing, strict=True)
        }
        return Segments(
            styles=None,
            ids=np.arange(1),
            lengths=np.array([len(times)]),
            times=times,
            begins=times == first,
            seconds=np.full(len(times), 1 / rate) if rate else None,
            names=self._names,
            **by_row,
        )
