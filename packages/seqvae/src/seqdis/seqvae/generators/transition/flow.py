"""Flow matching (Lipman et al., 2023) on a quarter circle from noise to data."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import silu

from seqdis.seqvae.generators.transition.tuning import TUNING

_QUARTER = math.pi / 2


class ConditionalFlow(nn.Module):
    """Learns the distribution of x given a condition.

        x_a = cos(a) z + sin(a) x,    z ~ N(0, I),    a in [0, π/2]

    The network predicts dx_a/da. That is 0 on average if x is standard normal, so it starts as the
    identity, learns only what departs from that, and needs few steps.
    """

    def __init__(self, size: int, condition: int, width: int) -> None:
        super().__init__()
        self.steer = nn.Linear(condition, width)
        self.enter = nn.Linear(size + 2, width)
        self.mix = nn.Linear(width, width)
        self.leave = nn.Linear(width, size)
        self.direct = nn.Linear(size, size, bias=False)
        for parameter in (*self.leave.parameters(), self.direct.weight):
            nn.init.zeros_(parameter)

    def error(self, x: Tensor, condition: Tensor) -> Tensor:
        """Return the squared error of the velocity at a random angle, in the shape of x."""
        noise, angle = torch.randn_like(x), _QUARTER * torch.rand_like(x[..., :1])
        cos, sin = angle.cos(), angle.sin()
        velocity = self._velocity(cos * noise + sin * x, angle, self.steer(condition))
        return (velocity - (cos * x - sin * noise)).square()

    def sample(self, noise: Tensor, condition: Tensor) -> Tensor:
        """Carry standard normal noise to a sample."""
        x, steering, stride = noise, self.steer(condition), _QUARTER / TUNING.sampling_steps
        velocity = torch.zeros_like(x)
        for step in range(TUNING.sampling_steps):
            angle = torch.full_like(x[..., :1], (step + 0.5) * stride)
            # The last velocity leads to the midpoint, which saves every second evaluation.
            velocity = self._velocity(x + stride / 2 * velocity, angle, steering)
            x = x + stride * velocity
        return x

    def _velocity(self, x: Tensor, angle: Tensor, steering: Tensor) -> Tensor:
        hidden = silu(self.enter(torch.cat([x, angle.cos(), angle.sin()], -1)) + steering)
        return self.leave(hidden + silu(self.mix(hidden))) + (2 * angle).sin() * self.direct(x)
