"""Global motion features: how the camera pans, zooms and rolls."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from seqdis.core import Batch, DataDescription, InputError
from seqdis.seqvae.policies.features.odometer import Odometer

_NAMES = ("pan", "tilt", "zoom", "roll")
# A zoom or a roll moves the usual pixel less far than it moves the edge.
_REACH = (1.0, 1.0, 0.6, 0.6)
# A slow motion that lasts, such as a zoom among fast pans, is magnified up to this many times.
_MAX_GAIN = 6.0
# A motion with less than this share of the greatest autocorrelation is the error of the others.
_MIN_LASTING = 0.5
# A body with inertia answers a push over some frames, so its speed is carried this far ahead.
_AHEAD = 3.0


class Camera(nn.Module):
    """The motion that the camera is heading for. Great speeds, often errors, saturate."""

    steerable, appearance = len(_NAMES), ()
    gains: Tensor

    def __init__(self, description: DataDescription) -> None:
        super().__init__()
        if description.kind != "video":
            raise InputError(
                "The policy features 'camera' need video. For a series use 'channels'."
            )
        self.odometer = Odometer(description)
        self.names = _NAMES
        self.groups, self.weights = (len(self.names),), (1.0,)
        self.register_buffer("gains", torch.ones(len(self.names)))

    def calibrate(self, batch: Batch) -> None:
        """Scale the numbers so that the median motion has a length of 1."""
        self.odometer.calibrate(batch)
        reach = self.gains.new_tensor(_REACH)
        motion = self.odometer(batch)[..., : len(self.names)] * reach
        lengths = motion.norm(dim=-1)
        # The camera may be at rest for most of the time.
        usual = lengths[lengths >= lengths.nanmean() / 2].median().nan_to_num().clamp(min=1e-4)
        bounded = _saturated(motion / usual)
        power = bounded.square().nanmean((0, 1))
        lasting = ((bounded[:, 2:] * bounded[:, :-2]).nanmean((0, 1)) / power).clamp(0, 1)
        gains = (lasting.square() * (power.max() / power).sqrt()).nan_to_num().clamp(1, _MAX_GAIN)
        noise = lasting < _MIN_LASTING * lasting.nan_to_num().max()
        self.gains.copy_((reach * gains / usual).masked_fill(noise, 0))

    def forward(self, batch: Batch) -> Tensor:
        return self._heading(self.odometer(batch))

    def measure(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Return the features without single wrong steps, and the warps (B, T, 3, 3)."""
        motion = self.odometer(batch)
        return median_of_three(self._heading(motion)), self.odometer.warps(motion)

    def _heading(self, motion: Tensor) -> Tensor:
        """Map the odometer's motion (B, T, 6) to the features."""
        motion = motion[..., : len(self.names)] * self.gains
        change = pad(motion.diff(dim=1).nan_to_num(), (0, 0, 1, 1))
        # The lesser of two changes in one direction. A jump or a stray estimate has no such pair.
        into, onward = change[:, :-1], change[:, 1:]
        trend = into.clamp(onward.clamp(max=0), onward.clamp(min=0))
        return _saturated(motion + _AHEAD * trend)


def median_of_three(velocity: Tensor) -> Tensor:
    """Remove single wrong steps from (B, T, D), and keep changes sharp."""
    padded = pad(velocity, (0, 0, 1, 1), value=torch.nan)
    before, after = (one.where(one.isfinite(), velocity) for one in (padded[:, :-2], padded[:, 2:]))
    return velocity.clamp(before.minimum(after), before.maximum(after))


def _saturated(motion: Tensor) -> Tensor:
    return motion * (1 + motion.square().sum(-1, keepdim=True)).rsqrt()
