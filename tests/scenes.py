"""Films of sums of waves, which can be sampled exactly at any place."""

import numpy as np

# Pixels to the right, pixels down, and the log of the zoom out.
LEFT, RIGHT, DOWN, IN = (-1.5, 0, 0), (1.5, 0, 0), (0, 1.5, 0), (0, 0, -0.03)


def filmed(moves, size=(32, 32), seed=0):
    """Return grey frames (N, T, H, W) in [0, 1]. `moves` (N, T, 3) lead into each frame."""
    moves = np.asarray(moves, float)
    random = np.random.default_rng(seed)
    count = len(moves)
    pixel = np.exp(moves[..., 2].cumsum(1))
    centre = (moves[..., :2] * (pixel / np.exp(moves[..., 2]))[..., None]).cumsum(1)
    rows, columns = np.indices(size) - (np.array(size)[:, None, None] - 1) / 2
    x = centre[..., 0, None, None] + pixel[..., None, None] * columns
    y = centre[..., 1, None, None] + pixel[..., None, None] * rows
    frames = np.full(x.shape, 0.5)
    for frequency in np.geomspace(0.1, 1.2, 12):
        angle, phase = random.uniform(0, 2 * np.pi, (2, count, 1, 1, 1))
        frames += 0.04 * np.sin(frequency * (x * np.cos(angle) + y * np.sin(angle)) + phase)
    return frames.astype(np.float32)


def switching(moves, clips, bouts=3, held=6, seed=0):
    """Return frames, and (N, T) the index of the move that led into each."""
    labels = np.random.default_rng(seed).integers(len(moves), size=(clips, bouts)).repeat(held, 1)
    return filmed(np.array(moves)[labels], seed=seed), labels


def with_overlay(frames):
    covered = frames.copy()
    covered[..., -6:, :] = np.arange(frames.shape[-1]) % 4 // 2
    return covered
