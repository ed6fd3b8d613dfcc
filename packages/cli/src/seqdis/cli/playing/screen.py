"""The picture of a simulation: its last frame, pose or curves, above the policies' keys."""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from seqdis.cli.figures.style import colour_of, numbered, policy_titles, short
from seqdis.core import Run, Sequences
from seqdis.core.data.poses import BodyFrame, from_above
from seqdis.core.data.sequences import Array
from seqdis.data.writers.films import font, picture_of
from seqdis.data.writers.skeletons import Camera, Skeleton, Track

SHOWN_STEPS = 256

_SIDE, _LINE, _COLUMNS = 512, 24, 4
_MAX_CURVES = 8
# In standard deviations, to each side of a channel's mean.
_CURVE_RANGE = 3.5
_PAPER, _INK, _FAINT = "white", "#222222", "#98a2b3"


class Screen:
    """Draws the steps that follow `context`, in which a pose is points."""

    def __init__(self, run: Run, context: Sequences) -> None:
        self._description = run.description
        self._titles = numbered(policy_titles(run, getattr(run.model, "policies", 0)))
        self._stage = _SIDE, _SIDE
        if context.kind == "video":
            height, width = context.values.shape[1:3]
            zoom = max(1, _SIDE // max(height, width))
            self._stage = zoom * width, zoom * height
        if run.description.body:
            track = Track.of(context)
            self._skeleton, self._length = Skeleton.of(track.shape), track.length
        legend = _LINE * math.ceil(len(self._titles) / _COLUMNS)
        self.size = max(_SIDE, self._stage[0]), self._stage[1] + legend

    def draw(self, steps: Sequence[Array], policy: int | None) -> Image.Image:
        """Show the latest of `steps`, and mark the policy that led to it."""
        picture = Image.new("RGB", self.size, _PAPER)
        if self._description.kind == "video":
            frame = picture_of(steps[-1]).resize(self._stage, Image.Resampling.NEAREST)
            picture.paste(frame, ((self.size[0] - frame.width) // 2, 0))
        elif body := self._description.body:
            self._pose(picture, body, np.array(steps[-SHOWN_STEPS:]))
        else:
            self._curves(ImageDraw.Draw(picture), np.array(steps[-SHOWN_STEPS:]))
        self._legend(ImageDraw.Draw(picture), policy)
        return picture

    def _pose(self, picture: Image.Image, body: BodyFrame, steps: Array) -> None:
        points = from_above(steps, len(body.parts))
        points = points.conj() if body.has_height else points
        camera = Camera(centres=points.mean(1), side=2 * self._skeleton.view * self._length)
        trail = camera.pixels(camera.centres, -1, self._stage)
        ImageDraw.Draw(picture).line([(at.real, at.imag) for at in trail], _FAINT)
        self._skeleton.draw(picture, camera.pixels(points[-1], -1, self._stage), 5, _INK)

    def _curves(self, pen: ImageDraw.ImageDraw, steps: Array) -> None:
        about = self._description
        scaled = ((steps - about.offset) / about.scale / _CURVE_RANGE).clip(-1, 1).T[:_MAX_CURVES]
        band, across = _SIDE / len(scaled), np.linspace(0, _SIDE, SHOWN_STEPS)[-len(steps) :]
        for row, curve in enumerate(scaled):
            pen.line([*zip(across, band * (row + 0.5 - curve / 2), strict=True)], _INK, 2)
            name = about.channels[row] if about.channels else f"channel {row}"
            pen.text((4, band * row + 2), short(name), _FAINT, font(12))

    def _legend(self, pen: ImageDraw.ImageDraw, chosen: int | None) -> None:
        width = self.size[0] // _COLUMNS
        for policy, title in enumerate(self._titles):
            row, column = divmod(policy, _COLUMNS)
            left, top = column * width, self._stage[1] + row * _LINE
            fill, ink = (colour_of(policy), _PAPER) if policy == chosen else (_PAPER, _INK)
            pen.rectangle((left, top, left + width, top + _LINE), fill)
            pen.text((left + 6, top + _LINE // 2), short(title, 16), ink, font(13), "lm")
