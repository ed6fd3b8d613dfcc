"""Which points are the body, and which two give its axis, where their names say nothing."""

import numpy as np
import pytest

from seqdis.core.data.body_axis import found_axis
from seqdis.data.readers.poses.points import landmarks

# Nose and ears, the spine, the tail, and the flanks, in pixels.
MOUSE = np.array([80, 60 - 8j, 60 + 8j, 50, 35, 18, 0, -20, -40, -58, *np.add([20, 45], 14j)])
MOUSE = np.r_[MOUSE, MOUSE[-2:].conj()]
HEAD, TAIL = [0, 1, 2], [7, 8, 9]


def jittered(points):
    return points + 0.3 * np.random.default_rng(0).normal(size=(*points.shape, 2)) @ [1, 1j]


def walking(shape, steps=1000):
    heading = np.exp(1j * (0.03 * np.sin(np.arange(steps) / 90) + 0.01).cumsum())
    return jittered(((3 * heading).cumsum() + heading * shape.T).T)


@pytest.mark.parametrize(
    ("parts", "path"),
    [
        (HEAD, np.linspace(0, 45, 100)),
        ([*HEAD, 3, 11], 25 * np.exp(1j * np.arange(100) / 12) + 15),
        (TAIL[1:], 30j * np.sin(np.arange(100) / 7)),
        (HEAD, np.interp(np.arange(100), [28, 30, 60, 62], [0, 200, 200, 0])),
    ],
    ids=["stretching", "grooming", "a lashing tail", "a head that is tracked elsewhere"],
)
def test_no_part_of_a_mouse_that_sits_still_is_a_landmark(parts, path):
    points = np.tile(MOUSE, (100, 1))
    points[:, parts] += path[:, None]
    assert not landmarks(jittered(points)).any()


@pytest.mark.parametrize("corners", [4, 40])
def test_an_arena_is_left_behind_though_a_part_is_hardly_ever_seen(corners):
    mouse = walking(MOUSE[None])
    mouse[1:, TAIL[-1]] = np.nan
    arena = np.nanmean(mouse) + 400 * np.exp(2j * np.pi * np.arange(corners) / corners)
    found = landmarks(np.c_[mouse, jittered(np.tile(arena, (len(mouse), 1)))])
    assert found.tolist() == [False] * len(MOUSE) + [True] * corners


@pytest.mark.parametrize(("swing", "last"), [(0.15, 6), (0.5, 4)])
def test_a_stiff_tail_is_not_the_axis_of_a_body_that_bends(swing, last):
    """Parts 5 to 8 are the tail. One that hardly swings may lengthen the trunk."""
    steps = np.arange(1000)[:, None]
    head = 50 + (MOUSE[HEAD] - 50) * np.exp(0.2j * np.sin(steps / 11))
    tail = -20 * np.arange(1, 5) * np.exp(1j * swing * np.sin(steps / 7))
    points = walking(np.c_[head, 30 + 3j * np.sin(steps / 5), 0 * steps, tail])
    with np.errstate(invalid="ignore"):
        front, back = found_axis(points[:-1], np.diff(points, axis=0), tuple("abcdefghi"))
    assert front < 4 <= back <= last
