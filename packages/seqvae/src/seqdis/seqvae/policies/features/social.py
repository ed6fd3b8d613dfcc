"""The features of an animal among others: how it moves and stands towards its partner."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from seqdis.core import Batch, DataDescription, InputError
from seqdis.core.data.partners import RELATIONS, Relation

_USUAL_SECONDS, _ASSUMED_RATE = 2.5, 25.0
# As a share of the usual speed. Slower movement is the tracker's jitter.
_JITTER = 0.3
# Animals hide each other when they are closest, so long gaps are common, and tell much.
_LONGEST_BRIDGED = 300


class Social(nn.Module):
    """How the animal moves and stands towards its partner, and how it steers in answer to it.

    The first nine are the direction of its velocity (towards the partner, round it, and along its
    course), the nearness of their parts, and both speeds. The other subset is its turning, given
    the partner's bearing and course a step before. These three are mirrored to keep the partner on
    one side, for a law of steering is the same to the left and to the right.

    Attributes:
        interpolates: Steps in which the animal is not seen have features too.
    """

    groups, weights = (3, 4, 1, 1, 1), (1, 1, 1, 1, 0.3)
    subsets, inputs = ((9,), tuple(range(9))), 2
    interpolates = True
    offset: Tensor
    scale: Tensor

    def __init__(self, description: DataDescription) -> None:
        super().__init__()
        if not (description.body and description.body.partners):
            raise InputError("The policy features 'social' need --partners.")
        self.duration = _USUAL_SECONDS * (description.rate or _ASSUMED_RATE)
        self.parts = len(description.body.parts)
        self.register_buffer("offset", torch.tensor(description.offset), persistent=False)
        self.register_buffer("scale", torch.tensor(description.scale), persistent=False)

    def forward(self, batch: Batch) -> Tensor:
        assert batch.surroundings is not None
        values = (batch.values * self.scale + self.offset).where(batch.mask, torch.nan)
        other = Relation(*batch.surroundings[..., :RELATIONS].unbind(-1))
        height = values[..., 2 * self.parts : -3].nanmean(-1)
        climb = height.diff(dim=1, prepend=height[:, :1]).nan_to_num()
        velocity = torch.stack([values[..., -3], values[..., -2], climb], -1)
        towards = torch.stack([other.forward, other.sideways, other.up], -1)
        course = torch.stack([other.speed_forward, other.speed_sideways, other.speed_up], -1)
        jitter = _JITTER * self.scale[-3].hypot(self.offset[-3])
        speeds = torch.stack([velocity, course], -2).norm(dim=-1) + jitter
        velocity, course = velocity / speeds[..., :1], course / speeds[..., 1:]
        direction = (
            (velocity * towards).sum(-1),
            torch.linalg.cross(velocity, towards).norm(dim=-1),
            (velocity * course).sum(-1),
        )
        apart = other.distance, other.front_to_front, other.front_to_back, other.back_to_front
        nearness = (-torch.stack(apart, -1).sinh()).exp()
        stance = _bridged(torch.cat([torch.stack(direction, -1), nearness, speeds.log()], -1))
        ways = torch.stack([towards, course], -2)
        angles = pad(ways[:, :-1, :, 1].atan2(ways[:, :-1, :, 0]), (0, 0, 1, 0), value=torch.nan)
        steering = torch.cat([values[..., -1:], angles], -1) * angles[..., :1].sign()
        return torch.cat([stance, steering], -1)


def _bridged(features: Tensor) -> Tensor:
    """Interpolate (B, T, F) linearly across its gaps."""
    last, known = features.shape[1] - 1, features.isfinite()
    steps = torch.arange(last + 1, device=features.device)[:, None]
    before = (steps * known).cummax(1).values
    after = last - (steps * known.flip(1)).cummax(1).values.flip(1)
    share = (steps - before) / (after - before).clamp(min=1)
    line = features.gather(1, before).lerp(features.gather(1, after), share)
    return line.where(after - before <= _LONGEST_BRIDGED, torch.nan)
