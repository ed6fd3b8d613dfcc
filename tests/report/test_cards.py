"""What the cards say of policies whose differences were planted."""

import html
import re

import numpy as np
import pytest
from report.stairs import RISES, media_of, unpacked

from seqdis.cli.report.descriptors import Descriptor, measured
from seqdis.cli.report.media import packed
from seqdis.cli.report.media import poses as packed_poses
from seqdis.core import DataDescription, Sequences
from seqdis.core.data.part import Part
from seqdis.core.data.poses import BodyFrame

PARTS = ("nose", "paw", "tail")


def cards_of(page):
    found = re.findall(r'<article [^>]*data-policy="(\d+)"(.*?)</article>', page, re.S)
    return {int(k): " ".join(html.unescape(re.sub("<.*?>", "", text)).split()) for k, text in found}


def values_of(sequences, description):
    """Return each sequence's descriptors, by their first words."""
    descriptors, values = measured(sequences, description, sequences.starts, sequences.lengths)
    names = [f"{descriptor.subject} {descriptor.words[0]}".strip() for descriptor in descriptors]
    return dict(zip(names, values.T, strict=True))


@pytest.fixture
def mice():
    """A body of length 10 walks along x, 2 a step. Then it stands with its nose 5 high."""
    shape = np.array([[5.0, 0, 0], [0, 2, 0], [-5, 0, 0]])
    walking = shape + np.arange(20)[:, None, None] * [2, 0, 0]
    rearing = np.tile(shape + np.outer([5, 0, 0], [0, 0, 1]), (20, 1, 1))
    points = Sequences(
        values=np.r_[walking, rearing].reshape(40, 9),
        lengths=np.array([20, 20]),
        ids=np.arange(2),
        channels=tuple(f"{part}_{axis}" for part in PARTS for axis in "xyz"),
        body_parts=PARTS,
        rate=20,
    )
    body = BodyFrame.of(Part.of(points), ("nose", "tail"), "")
    return points, body.from_points(points), DataDescription.of(body.from_points(points), body=body)


def test_the_words_give_the_planted_slopes(table):
    cards = cards_of(table.page)
    for policy, words in enumerate(["(rising|falling) less", "rising", "falling"]):
        rival = int(re.search(r"Against its nearest, (\d):", cards[policy])[1])
        numbers = f" ({RISES[policy]:.1f} against {RISES[rival]:.1f} a step)"
        assert re.search(f"height {words}{re.escape(numbers)}", cards[policy])


def test_a_card_gives_its_share_of_missing_points(poses):
    source = poses.run.config.data.source
    lost = np.loadtxt(source, delimiter=",", skiprows=3)[:, 3::3] == 0
    # One point alone does not tell where the body is.
    lost |= lost.sum(1, keepdims=True) == 2
    found = poses.run.segment(source)
    for policy, text in cards_of(poses.page).items():
        own = lost[(found.policy == policy) & found.in_bout]
        assert f"Missing: {own.mean():.0%} of its points" in text
        worst = ("nose", "ear", "tail")[own.mean(0).argmax()]
        assert f"{worst} in {own.mean(0).max():.0%} of steps" in text


def test_the_descriptors_of_poses_are_in_body_lengths_and_seconds(mice):
    values = values_of(*mice[1:])
    np.testing.assert_allclose(values["faster"], [4, 0], atol=1e-6)
    np.testing.assert_allclose(values["nose higher"], [0, 0.5], atol=1e-6)
    np.testing.assert_allclose(values["body longer"], [1, 1], atol=1e-6)


def test_an_example_of_a_pose_starts_at_the_origin_and_walks_up(mice):
    media = packed_poses(mice[2].body.to_points(mice[1]), mice[2], aligned=True)
    steps = unpacked(media["values"]) / media["levels"]
    np.testing.assert_allclose(steps[:20, :2], np.outer(np.arange(20), [0, -0.2]), atol=0.01)
    np.testing.assert_allclose(steps[20:, -3:], [[0.5, 0, 0]] * 20)


@pytest.mark.parametrize("wraps", [False, True])
def test_the_descriptors_of_video_follow_a_dot_across_the_edge(wraps):
    frames, steps = np.zeros((2, 12, 20, 20), np.uint8), np.arange(12)
    frames[0, steps, 5, (15 + steps) % 20] = frames[1, steps, 15 - steps, 5] = 255
    clips = Sequences.from_array(frames)
    values = values_of(clips, DataDescription.of(clips, wraps=wraps))
    np.testing.assert_allclose(values["moving right"], [5, 0], atol=1e-3)
    np.testing.assert_allclose(values["moving down"], [0, -5], atol=1e-3)


@pytest.mark.parametrize(
    ("own", "other", "said"),
    [(3, 0, "up"), (-3, 2, "down"), (3, 2, "up more"), (0, 3, "up less"), (-2, -3, "down less")],
)
def test_a_direction_is_only_claimed_for_what_moves_that_way(own, other, said):
    assert Descriptor(family="", words=("up", "down"), signed=True).compared(own, other) == said


def test_packed_numbers_come_back_whole():
    values = np.array([[-7, 2.0**50], [np.nan, 0], [300, np.nan], [300, -(2.0**40)]])
    np.testing.assert_array_equal(unpacked(packed(values)), values)


def test_the_timeline_holds_each_steps_policy_and_label(table):
    content = media_of(table.page)["Timeline"]
    path = np.concatenate([table.paths[name] for name in content["ids"]])
    labels = np.array(content["labels"]["names"])[unpacked(content["labels"]["values"]).ravel()]
    assert (labels == "rest").tolist() == (path == 0).tolist()
    assert np.count_nonzero(unpacked(content["path"])[:, 0] != path) == 0


@pytest.mark.parametrize("axes", ["xy", "xyz"])
def test_an_animal_that_turns_to_its_own_left_is_told_and_drawn_so(axes):
    """A picture's y points down. With z up, x and y are as on a map."""
    heading = np.exp(0.05j * np.arange(30))[:, None]
    on_a_map = heading.cumsum(0) + heading * np.array([5, 2j, -5])
    values = [on_a_map.real, on_a_map.imag, 0 * on_a_map.real]
    values = values if axes == "xyz" else [on_a_map.real, -on_a_map.imag]
    points = Sequences(
        values=np.stack(values, -1).reshape(30, -1),
        lengths=np.array([30]),
        ids=np.arange(1),
        channels=tuple(f"{part}_{axis}" for part in PARTS for axis in axes),
        body_parts=PARTS,
    )
    body = BodyFrame.of(Part.of(points), ("nose", "tail"), "")
    description = DataDescription.of(aligned := body.from_points(points), body=body)
    told = values_of(aligned, description)
    np.testing.assert_allclose(told["turning right"], -np.degrees(0.05))
    assert told["paw further right"] < 0
    steps = unpacked(packed_poses(body.to_points(aligned), description, aligned=True)["values"])
    across, down, paw_to_the_right = steps[-1, [0, 1, 7]]
    assert max(across, down, paw_to_the_right) < 0
