"""The retired noise model of the sampled transition: flow matching (Lipman et al., 2023)."""

import math

import torch
from attrs import frozen
from torch import Tensor, nn
from torch.nn.functional import silu

from seqdis.seqvae.generators.transition.bootstrap import Bootstrap, Sampler
from seqdis.seqvae.generators.transition.forecast import Prediction

_STEPS = 4
# Residuals were compressed by asinh beyond so many scales.
_COMPRESSED_BEYOND = 3.0


class Flow(nn.Module):
    """Carries normal noise z to a residual x, along cos(a) z + sin(a) x for a in [0, π/2]."""

    def __init__(self, size: int, width: int) -> None:
        super().__init__()
        self.steer = nn.Linear(width, width)
        self.enter = nn.Linear(size + 2, width)
        self.mix = nn.Linear(width, width)
        self.leave = nn.Linear(width, size)
        self.direct = nn.Linear(size, size, bias=False)

    def forward(self, predicted: Prediction, temperature: float) -> Tensor:
        x = temperature * torch.randn_like(predicted.location)
        steering, stride = self.steer(predicted.hidden), math.pi / 2 / _STEPS
        velocity = torch.zeros_like(x)
        for step in range(_STEPS):
            angle = torch.full_like(x[..., :1], (step + 0.5) * stride)
            velocity = self._velocity(x + stride / 2 * velocity, angle, steering)
            x = x + stride * velocity
        residual = _COMPRESSED_BEYOND * (x / _COMPRESSED_BEYOND).sinh()
        return predicted.location + predicted.scale * residual

    def _velocity(self, x: Tensor, angle: Tensor, steering: Tensor) -> Tensor:
        hidden = silu(self.enter(torch.cat([x, angle.cos(), angle.sin()], -1)) + steering)
        return self.leave(hidden + silu(self.mix(hidden))) + (2 * angle).sin() * self.direct(x)


class FlowNoise(Bootstrap):
    """Samples by its flows until the generator is trained again. `heat` scales the temperature."""

    heat: Tensor

    def __init__(self, size: int, width: int) -> None:
        super().__init__()
        self.waypoint, self.step = Flow(size, width), Flow(size, width)
        self.register_buffer("heat", torch.tensor(1.0))
        self.requires_grad_(False)

    def sampler(self, temperature: float) -> Sampler:
        if self.blocks:
            return super().sampler(temperature)
        return _FlowSampler(self, temperature * float(self.heat))


@frozen(eq=False)
class _FlowSampler(Sampler):
    flows: FlowNoise
    temperature: float

    def waypoint(self, predicted: Prediction, due: Tensor) -> Tensor:
        return self.flows.waypoint(predicted, self.temperature)

    def step(self, predicted: Prediction, left: Tensor) -> Tensor:
        return self.flows.step(predicted, self.temperature)
