"""The features of an animal among others: how it moves and stands towards its partner."""

import numpy as np

from seqdis.core import DataDescription, InputError
from seqdis.core.data.partners import RELATIONS, Relation
from seqdis.core.data.sequences import Array
from seqdis.core.data.stretches import Stretches
from seqdis.seqvae.policies.features.build import ArrayFeatures

# As a share of the usual speed. Slower movement is the tracker's jitter.
_JITTER = 0.3
# Animals hide each other when they are closest, so long gaps are common, and tell much.
_LONGEST_BRIDGED = 300


class Social(ArrayFeatures):
    """How the animal moves and stands towards its partner, and how it steers in answer to it.

    The first nine are the direction of its velocity (towards the partner, round it, and along its
    course), the nearness of their parts, and both speeds. The other subset is its turning, given
    the partner's bearing and course a step before. These three are mirrored to keep the partner on
    one side, for a law of steering is the same to the left and to the right. Between the subsets
    is speed times nearness, by which a linear classifier can learn a fight from examples.
    """

    groups, weights = (3, 4, 1, 1, 1, 1), (1, 1, 1, 1, 1, 0.3)
    subsets, inputs, stationary = ((10,), tuple(range(9))), 2, True
    # Where both subsets plainly have policies, the answers to the partner come first.
    subset_priors = (0.2, 0.0)
    names = (
        *("heading towards the partner", "heading round it", "heading along its course"),
        *["nearness"] * 4,
        *("speed", "the partner's speed", "speed times nearness", "turning"),
    )

    def __init__(self, description: DataDescription) -> None:
        if not (description.body and description.body.partners):
            raise InputError("The policy features 'social' need --partners.")
        self.parts = len(description.body.parts)
        self.offset, self.scale = np.array([description.offset, description.scale], np.float32)

    def __call__(self, stretches: Stretches) -> Array:
        assert stretches.surroundings is not None
        values = stretches.values * self.scale + self.offset
        other = Relation(*np.moveaxis(stretches.surroundings[..., :RELATIONS], -1, 0))
        heights = values[..., 2 * self.parts : -3]
        with np.errstate(invalid="ignore"):
            height = np.nansum(heights, -1) / np.isfinite(heights).sum(-1, np.float32)
        climb = (
            np.diff(height, prepend=np.float32(np.nan)) if heights.size else np.zeros_like(height)
        )
        velocity = np.stack([values[..., -3], values[..., -2], climb], -1)
        towards = np.stack([other.forward, other.sideways, other.up], -1)
        course = np.stack([other.speed_forward, other.speed_sideways, other.speed_up], -1)
        jitter = _JITTER * np.hypot(self.scale[-3], self.offset[-3])
        speeds = np.linalg.norm(np.stack([velocity, course], -2), axis=-1) + jitter
        velocity, course = velocity / speeds[..., :1], course / speeds[..., 1:]
        direction = (
            (velocity * towards).sum(-1),
            np.linalg.norm(np.cross(velocity, towards), axis=-1),
            (velocity * course).sum(-1),
        )
        apart = other.distance, other.front_to_front, other.front_to_back, other.back_to_front
        nearness = np.exp(-np.sinh(np.stack(apart, -1)))
        stance = _bridged(np.concatenate([np.stack(direction, -1), nearness, np.log(speeds)], -1))
        haste = stance[..., 7:].mean(-1, keepdims=True) - np.log(2 * jitter)
        tussle = haste * stance[..., 3:7].max(-1, keepdims=True)
        ways = np.stack([towards, course], -2)
        angles = np.arctan2(ways[:, :-1, :, 1], ways[:, :-1, :, 0])
        angles = np.pad(angles, ((0, 0), (1, 0), (0, 0)), constant_values=np.nan)
        side = np.sign(np.nan_to_num(angles[..., :1]))
        steering = np.concatenate([values[..., -1:], angles], -1) * side
        return np.concatenate([stance, tussle, steering], -1)


def _bridged(features: Array) -> Array:
    """Interpolate (B, T, F) linearly across its gaps."""
    last, known = features.shape[1] - 1, np.isfinite(features)
    steps = np.arange(last + 1)[:, None]
    before = np.maximum.accumulate(steps * known, 1)
    after = last - np.maximum.accumulate(steps * known[:, ::-1], 1)[:, ::-1]
    share = ((steps - before) / np.maximum(after - before, 1)).astype(np.float32)
    start, end = (np.take_along_axis(features, at, 1) for at in (before, after))
    return np.where(after - before <= _LONGEST_BRIDGED, start + share * (end - start), np.nan)
