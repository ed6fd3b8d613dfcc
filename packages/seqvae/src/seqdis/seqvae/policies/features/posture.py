"""The features of poses: how the body is held, and how fast its parts move."""

import torch
from torch import Tensor, nn

from seqdis.core import Batch, DataDescription, InputError

_USUAL_SECONDS = 1.0
_ASSUMED_RATE = 25.0
# As a share of how much the body's speed varies. Slower movement is the tracker's jitter.
_JITTER = 0.3
_SIDEWAYS = 0.3


class Posture(nn.Module):
    """Each part's place and height; the log of each part's speed; the body's speed and turning.

    The groups count alike. Bending or turning to a side counts less, for a behaviour is mostly the
    same to the left and to the right.

    Attributes:
        duration: The steps of a typical bout of behaviour. Labs want such syllables.
    """

    offset: Tensor
    scale: Tensor

    def __init__(self, description: DataDescription) -> None:
        super().__init__()
        if (body := description.body) is None:
            raise InputError("The policy features 'posture' need poses that are aligned to a body.")
        self.parts = parts = len(body.parts)
        self.groups = (2 * parts, *[parts] * body.has_height, parts, 3)
        self.duration = _USUAL_SECONDS * (description.rate or _ASSUMED_RATE)
        self.register_buffer("offset", torch.tensor(description.offset), persistent=False)
        self.register_buffer("scale", torch.tensor(description.scale), persistent=False)

    def forward(self, batch: Batch) -> Tensor:
        values = (batch.values * self.scale + self.offset).where(batch.mask, torch.nan)
        forward, sideways = values[..., : 2 * self.parts].unflatten(-1, (-1, 2)).unbind(-1)
        height, motion = values[..., 2 * self.parts : -3], values[..., -3:]
        onward, aside, turning = motion.split(1, -1)
        squared = (_change(forward) + onward - turning * sideways) ** 2
        squared += (_change(sideways) + aside + turning * forward) ** 2
        squared += _change(height) ** 2 if height.shape[-1] else 0
        jitter = _JITTER * self.scale[-3]
        travel = (motion / (2 * _JITTER * self.scale[-3:])).asinh()
        speeds = (squared.sqrt() + jitter).log()
        lateral = _SIDEWAYS * sideways, _SIDEWAYS * travel[..., 1:]
        return torch.cat([forward, lateral[0], height, speeds, travel[..., :1], lateral[1]], -1)


def _change(values: Tensor) -> Tensor:
    return values.diff(dim=1, prepend=values[:, :1])
