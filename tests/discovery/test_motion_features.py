"""The features of video, against motion that is known."""

import numpy as np
import pytest
import torch
from scipy.ndimage import gaussian_filter

from seqdis.core import Batch, DataDescription, Sequences, WholeSequences
from seqdis.core.data.part import Part
from seqdis.seqvae.policies.features.flow import affine_flow
from seqdis.seqvae.policies.features.motion import Motion

SIDE = 40
MOVES = np.array([(0, -1), (0, 1), (-1, 0), (1, 0)])
FLOOR = torch.tensor(1e-7)


def spot(row=20.0, column=20.0, scale=1.0, angle=0.0):
    down, right = np.indices((SIDE, SIDE))
    local = (right - column + 1j * (down - row)) * np.exp(-1j * angle) / scale
    return np.exp(-((local.real / 6) ** 2) - (local.imag / 3) ** 2)


def flow_between(*frames, wraps=False):
    return affine_flow(torch.tensor(np.array(frames))[:, None].float(), FLOOR, wraps=wraps)[0]


@pytest.mark.parametrize(("level", "contrast"), [(0, 1), (0.5, 0.1), (0.9, -0.6)])
def test_a_shift_is_measured_in_pixels_at_any_level_and_contrast(level, contrast):
    found = flow_between(level + contrast * spot(), level + contrast * spot(19.5, 21))
    np.testing.assert_allclose(found[:7], [1, -0.5, 0, 0, 0, 0, 0], atol=0.06)


def test_growth_and_rotation_have_their_own_numbers_and_signs():
    for sign in (1, -1):
        grown = flow_between(spot(), spot(scale=1 + sign * 0.05))[:4]
        turned = flow_between(spot(), spot(angle=sign * 0.1))[:4]
        assert (grown * sign).argmax() == grown.abs().argmax() == 2
        assert (turned * sign).argmax() == turned.abs().argmax() == 3


def test_in_a_frame_that_wraps_no_place_is_special():
    pair = spot(), spot(21, 20)
    rolled = flow_between(*np.roll(pair, (18, 22), (1, 2)), wraps=True)
    np.testing.assert_allclose(rolled, flow_between(*pair, wraps=True), atol=0.02)


def scene(level, contrast, clips=16, length=40):
    """A square that is steered, and stops at walls; a larger one that bounces; one that wanders."""
    random = np.random.default_rng(0)
    texture = gaussian_filter(random.normal(size=(SIDE, SIDE, 3)), (1, 1, 0))
    x = np.tile(0.2 * texture, (clips, length, 1, 1, 1))
    actions = random.integers(4, size=(clips, length // 8)).repeat(8, 1)
    for clip, moves in zip(x, actions, strict=True):
        headings = random.uniform(0, 7, 2) + np.outer(random.normal(size=length).cumsum(), [0, 0.4])
        free = 1.5 * np.stack([np.sin(headings), np.cos(headings)], 2).cumsum(0)
        others = 4 + abs((free + random.uniform(0, 62, (2, 2))) % 62 - 31)
        place = random.uniform(4, 35, 2)
        for frame, move, own in zip(clip, moves, others, strict=True):
            place = (place + 1.5 * MOVES[move]).clip(4, 35)
            for centre, half, colour in zip((*own, place), (4, 3, 3), np.eye(3), strict=True):
                rows, columns = (half - abs(np.arange(SIDE) - centre[:, None])).clip(0, 1)
                frame += np.outer(rows, columns)[..., None] * (0.6 * colour - 0.2 - frame)
    return (level + contrast * x).astype(np.float32), actions


def fitted(x):
    sequences, batch = Sequences.from_array(x), Batch.of(torch.tensor(x).movedim(-1, 2))
    sizes = {"length": x.shape[1], "sequences": len(x), "steps": len(sequences.values)}
    description = DataDescription(kind="video", shape=tuple(batch.values.shape[2:]), **sizes)
    features = Motion(description)
    features.picture.calibrate(batch)
    for stage in features.stages(0):
        stage.fit(None, WholeSequences(Part.of(sequences), description, torch.device("cpu")))
    loaded = Motion(description)
    loaded.load_state_dict(features.state_dict())
    return loaded, loaded(batch).numpy()


@pytest.mark.parametrize(("level", "contrast"), [(0.5, 1.0), (0.8, 0.15)])
def test_each_object_has_a_subset_and_the_steered_one_is_favoured(level, contrast):
    x, actions = scene(level, contrast)
    features, values = fitted(x)
    assert len(features.subsets) == 4
    steered = values[..., features.subsets[np.argmax(features.subset_priors)]]
    # The frames in which it rests at a wall count too.
    assert np.mean((steered @ MOVES.T).argmax(-1) == actions) > 0.93


def test_one_object_alone_is_left_to_the_flow():
    x = np.array([[spot(8 + n, 8 + 2 * t) for t in range(12)] for n in range(20)], np.float32)
    assert len(fitted(x[..., None].repeat(3, -1))[0].subsets) == 1


@pytest.mark.parametrize("length", [1, 2, 6])
def test_frames_that_never_change_show_no_motion(length):
    features, values = fitted(np.full((3, length, 8, 8, 3), 0.5, np.float32))
    assert len(features.subsets) == 1
    assert np.isnan(values).all() if length == 1 else not values[..., :8].any()
