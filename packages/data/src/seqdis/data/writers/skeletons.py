"""Drawing poses, on their video or on a plain ground. Points in the plane are complex numbers."""

import warnings
from collections.abc import Iterator
from itertools import compress, pairwise, product
from typing import Any, Self

import numpy as np
from attrs import frozen
from matplotlib import colormaps
from matplotlib.colors import to_hex
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter1d
from scipy.sparse.csgraph import minimum_spanning_tree

from seqdis.core import Sequences
from seqdis.core.data.poses import from_above
from seqdis.core.data.sequences import Array

_GROUND, _MARKS, _TRAIL, _BONE = "#f4f5f7", "#c3c9d3", "#98a2b3", "#344054"
# In body lengths.
_MIDLINE, _MIN_VIEW, _TALLEST = 0.07, 2.2, 2.0
_STEADYING_STEPS, _TRAIL_STEPS = 1.5, 45
_SIDE_VIEW_SHARE = 0.36
# Pillow draws with hard edges, so a plain ground is drawn larger and then shrunk.
_OVERSAMPLING = 2


@frozen(kw_only=True, eq=False)
class Camera:
    """Where T steps are looked at.

    Attributes:
        centres: (T,) the place in the middle of the picture.
        side: How much of the scene the picture's width shows.
        turn: Turns the scene, as a number of size 1.
    """

    centres: Array
    side: float
    turn: complex = 1

    def pixels(self, points: Array, step: int, size: tuple[int, int]) -> Array:
        zoom = self.turn * size[0] / self.side
        return np.asarray((points - self.centres[step]) * zoom + complex(*size) / 2)

    def crop(
        self, frame: Image.Image, scale: float, step: int, size: tuple[int, int]
    ) -> Image.Image:
        """Cut the view from a frame of the video, which was shrunk by `scale`."""
        back = scale * self.side / size[0] / self.turn
        corner = scale * self.centres[step] - back * complex(*size) / 2
        matrix = back.real, -back.imag, corner.real, back.imag, back.real, corner.imag
        return frame.transform(size, Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR)


@frozen(kw_only=True, eq=False)
class Skeleton:
    """How to draw the P parts of one kind of body.

    Attributes:
        bones: (B, 2) the parts that lines join.
        view: The width, in body lengths, that leaves room round the body.
    """

    bones: Array
    colours: tuple[str, ...]
    view: float

    @classmethod
    def of(cls, shape: Array) -> Self:
        """Join typical places (P,), in the body's frame: the midline, and the rest to its side."""
        side = np.where(abs(shape.imag) < _MIDLINE, 0, np.sign(shape.imag))
        cost = abs(shape[:, None] - shape) + 10 * (side[:, None] * side < 0) + 1e-3
        spine = [part for part in np.argsort(shape.real) if not side[part]]
        for one, other in pairwise(spine):
            cost[one, other] = cost[other, one] = 1e-6
        ranks = np.argsort(np.argsort(shape.real)) / max(len(shape) - 1, 1)
        return cls(
            bones=np.argwhere(minimum_spanning_tree(cost).toarray()),
            colours=tuple(map(to_hex, colormaps["turbo"](0.1 + 0.8 * ranks))),
            view=max(_MIN_VIEW, 2.6 * abs(shape).max()),
        )

    def draw(self, picture: Image.Image, pixels: Array, radius: float, line: str) -> None:
        pen = ImageDraw.Draw(picture)
        bones, seen = pixels[self.bones], np.isfinite(pixels)
        for ends in _pairs(bones[np.isfinite(bones).all(1)]):
            pen.line(ends, line, max(1, round(radius / 2)))
        for box, colour in zip(
            _boxes(pixels[seen], radius), compress(self.colours, seen), strict=True
        ):
            pen.ellipse(box, colour)


@frozen(kw_only=True, eq=False)
class Track:
    """T poses of one animal, from above with y pointing down.

    Attributes:
        points: (T, P)
        heights: (T, P) above the floor, if the points have a z.
        centres: (T,) steadied, and without holes.
        headings: (T,) without holes, as numbers of size 1.
        length: The body's.
    """

    points: Array
    heights: Array | None
    centres: Array
    headings: Array
    length: float

    @classmethod
    def of(cls, poses: Sequences) -> Self:
        """Take the points and the anchors of one sequence."""
        assert poses.anchors is not None
        x, y, angle, size, *floor = poses.anchors.T
        plane = from_above(poses.values, len(poses.body_parts)), x + 1j * y, np.exp(1j * angle)
        # With z up, y points up the page.
        points, centres, headings = map(np.conj, plane) if floor else plane
        return cls(
            points=points,
            heights=poses.values[:, 2::3] - floor[0][:, None] if floor else None,
            centres=gaussian_filter1d(_without_holes(centres), _STEADYING_STEPS, mode="nearest"),
            headings=np.exp(1j * np.angle(_without_holes(headings))),
            length=float(np.nan_to_num(size[0], nan=1)),
        )

    @property
    def shape(self) -> Array:
        """(P,) each part's typical place in the body's frame."""
        places = (self.points - self.centres[:, None]) / self.headings[:, None] / self.length
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            return np.asarray(
                np.nan_to_num(np.nanmedian([places.real, places.imag], 1).T) @ [1, 1j]
            )

    @property
    def share_from_above(self) -> float:
        """How much of a picture's height the view from the side leaves."""
        return 1 if self.heights is None else 1 - _SIDE_VIEW_SHARE

    def following(self, view: float, facing_up_at: int | None = None) -> Camera:
        """Return a camera that keeps the animal in the middle, and does not turn with it."""
        turn = 1 if facing_up_at is None else -1j / self.headings[facing_up_at]
        side = view * self.length / self.share_from_above
        return Camera(centres=self.centres, side=side, turn=turn)

    def pictures(
        self, skeleton: Skeleton, camera: Camera, size: tuple[int, int]
    ) -> Iterator[Image.Image]:
        """Draw each step on a plain ground, with a view from the side if there are heights."""
        width, height = (_OVERSAMPLING * side for side in size)
        above = width, round(self.share_from_above * height)
        body, middle = self.length / camera.side * width, complex(*above) / 2
        radius = max(body / 22, 2 * _OVERSAMPLING)
        reach = int(camera.side / self.length * max(1, height / width) / np.sqrt(2)) + 1
        lattice = np.array([complex(*pair) for pair in product(range(-reach, reach + 1), repeat=2)])
        for step, points in enumerate(self.points):
            picture = Image.new("RGB", (width, height), _GROUND)
            pen = ImageDraw.Draw(picture)
            # Marks on the ground, a body length apart, show the travel that a camera follows.
            marks = (np.round(camera.centres[step] / self.length) + lattice) * self.length
            marks = camera.pixels(marks, step, above)
            for box in _boxes(marks[abs(marks - middle) < abs(middle)], 2.5):
                pen.ellipse(box, _MARKS)
            trail = self.centres[max(0, step - _TRAIL_STEPS) : step + 1]
            pen.line(_pairs(camera.pixels(trail, step, above)), _TRAIL, _OVERSAMPLING)
            skeleton.draw(picture, camera.pixels(points, step, above), radius, _BONE)
            if self.heights is not None:
                zoom = min(width / skeleton.view, (height - above[1]) / _TALLEST) / self.length
                floor = height - 0.15 * self.length * zoom
                pen.rectangle((0, above[1], width, height), "white")
                pen.line((0, floor, width, floor), _MARKS, _OVERSAMPLING)
                ahead = ((points - self.centres[step]) / self.headings[step]).real
                pixels = complex(width / 2, floor) + zoom * (ahead - 1j * self.heights[step])
                skeleton.draw(picture, pixels, max(zoom * self.length / 22, 3), _BONE)
            yield picture.reduce(_OVERSAMPLING)


def _without_holes(values: Array) -> Array:
    steps, seen = np.arange(len(values)), np.isfinite(values)
    return np.interp(steps, steps[seen], values[seen]) if seen.any() else 1 + 0j * steps


def _pairs(pixels: Array) -> list[Any]:
    """Pillow takes x and y in turn, and is slow with lines that reach far outside."""
    return list(np.ascontiguousarray(pixels, complex).view(float).clip(-1e4, 1e4).tolist())


def _boxes(centres: Array, radius: float) -> list[list[float]]:
    return _pairs(centres[:, None] + radius * np.array([-1 - 1j, 1 + 1j]))
