import numpy as np
import pytest
import torch
from scenes import DOWN, IN, LEFT, RIGHT, filmed, switching, with_overlay
from sklearn.metrics import adjusted_rand_score

from seqdis.core import Batch, DataDescription, Sequences, train
from seqdis.seqvae.policies.features.odometer import Odometer


def described(frames, **options):
    return DataDescription.of(Sequences.from_array(frames), **options)


def measured(frames):
    """Return the motion in pixels, at the end of the longer side."""
    odometer = Odometer(described(frames))
    batch = Batch.of(torch.from_numpy(frames)[:, :, None])
    odometer.calibrate(batch)
    return odometer(batch).numpy() * max(frames.shape[2:]) / 2


@pytest.mark.parametrize("size", [(32, 32), (40, 96)])
@pytest.mark.parametrize("overlay", [False, True])
def test_pans_and_zooms_are_measured_to_a_fraction_of_a_pixel(size, overlay):
    moves = np.random.default_rng(1).uniform(-1, 1, (24, 3, 3)) * [6, 2, 0.03]
    frames = filmed(moves, size)
    motion = measured(with_overlay(frames) if overlay else frames)
    assert np.isnan(motion[:, 0]).all()
    expected = np.zeros_like(motion)
    expected[..., :3] = moves * [1, 1, max(size) / 2]
    assert np.quantile(np.abs(motion - expected)[:, 1:].max(-1), 0.9) < 0.25


def sliding(blobs, speeds):
    """Roll each blob (K, N, H, W) by its own whole pixels a frame, and add them up."""
    steps = [
        sum(
            np.roll(blob, t * np.array(speed), (2, 1))
            for blob, speed in zip(blobs, speeds, strict=True)
        )
        for t in range(6)
    ]
    return np.stack(steps, 1).clip(0, 1)


def blobs(count):
    random = np.random.default_rng(0)
    drawn = np.zeros((count, 16, 32, 32), np.float32)
    for blob in drawn.reshape(-1, 32, 32):
        row, column = random.integers(22, size=2)
        blob[row : row + 10, column : column + 10] = random.random((5, 5)).repeat(2, 0).repeat(2, 1)
    return drawn


def test_only_a_picture_that_moves_as_a_whole_counts_as_a_moving_camera():
    random = np.random.default_rng(0)
    pans, _ = switching([LEFT, DOWN, IN], 16)
    subject, still = sliding(blobs(1), [(2, 0)]), filmed(np.zeros((16, 6, 3)))
    noise = random.normal(0, 0.02, still.shape)
    places = random.uniform(-1, 1, (16, 7, 3)) * [1, 1, 0]
    cases = {
        "pans": described(pans),
        "pans under an overlay": described(with_overlay(pans)),
        "one thing that wraps": described(subject, wraps=True),
        "two things that wrap": described(sliding(blobs(2), [(2, 0), (0, 2)]), wraps=True),
        "a subject on black": described(subject),
        "a subject in a scene": described((still + subject + noise).clip(0, 1)),
        "a camera that shakes": described(filmed(np.diff(places, axis=1))),
        "a still": described(still),
        "noise": described(random.random(still.shape)),
    }
    moving = [name for name, description in cases.items() if description.camera_moves]
    assert moving == ["pans", "pans under an overlay"]


def test_the_moves_of_a_camera_become_its_policies():
    frames, _ = switching([LEFT, RIGHT, DOWN, IN], 40)
    run = train("pdvae", data=frames, generator=False)
    unseen, labels = switching([LEFT, RIGHT, DOWN, IN], 12, seed=1)
    assert adjusted_rand_score(labels.ravel(), run.segment(unseen).policy) > 0.97
