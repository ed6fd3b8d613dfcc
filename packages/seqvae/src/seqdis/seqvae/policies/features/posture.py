"""The features of poses: how the body is held, and how fast its parts move."""

import numpy as np

from seqdis.core import DataDescription, InputError
from seqdis.core.data.sequences import Array
from seqdis.core.data.stretches import Stretches
from seqdis.seqvae.policies.features.build import ArrayFeatures

_USUAL_SECONDS = 1.0
_ASSUMED_RATE = 25.0
# As a share of how much the body's speed varies. Slower movement is the tracker's jitter.
_JITTER = 0.3
_SIDEWAYS = 0.3


class Posture(ArrayFeatures):
    """Each part's place and height; the log of each part's speed; the body's speed and turning.

    The groups count alike. Bending or turning to a side counts less, for a behaviour is mostly the
    same to the left and to the right.

    Attributes:
        duration: The steps of a typical bout of behaviour. Labs want such syllables.
    """

    def __init__(self, description: DataDescription) -> None:
        if (body := description.body) is None:
            raise InputError("The policy features 'posture' need poses that are aligned to a body.")
        self.parts = parts = len(body.parts)
        self.groups = (2 * parts, *[parts] * body.has_height, parts, 3)
        self.duration = _USUAL_SECONDS * (description.rate or _ASSUMED_RATE)
        self.offset, self.scale = np.array([description.offset, description.scale], np.float32)

    def __call__(self, stretches: Stretches) -> Array:
        values = stretches.values * self.scale + self.offset
        forward, sideways = (values[..., first : 2 * self.parts : 2] for first in (0, 1))
        height, motion = values[..., 2 * self.parts : -3], values[..., -3:]
        onward, aside, turning = np.split(motion, 3, -1)
        squared = (_change(forward) + onward - turning * sideways) ** 2
        squared += (_change(sideways) + aside + turning * forward) ** 2
        squared += _change(height) ** 2 if height.shape[-1] else 0
        jitter = _JITTER * self.scale[-3]
        travel = np.arcsinh(motion / (2 * _JITTER * self.scale[-3:]))
        speeds = np.log(np.sqrt(squared) + jitter)
        lateral = _SIDEWAYS * sideways, _SIDEWAYS * travel[..., 1:]
        groups = [forward, lateral[0], height, speeds, travel[..., :1], lateral[1]]
        return np.concatenate(groups, -1)


def _change(values: Array) -> Array:
    return np.diff(values, axis=1, prepend=values[:, :1])
