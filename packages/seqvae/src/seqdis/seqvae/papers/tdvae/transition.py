"""The recurrent belief network, and the Gaussian transition and smoothing of one level."""

import numpy as np
import torch
from torch import Tensor, nn

from seqdis.core.blocks import ConvLSTM, DBlock, Gaussian, GridConv, HBBlock
from seqdis.core.blocks.gated import LOG_STD_RANGE

# Narrow distributions at the start let the decoder see the frame through the noise.
_BELIEF_LOG_STD = -2.0
_TRANSITION_LOG_STD = -1.0


class Memory(nn.Module):
    """b_t = e_t + project(ConvLSTM(e_≤t)), both (B, T, features, h, w).

    The projection starts at zero, so a belief starts as its frame alone.
    """

    def __init__(self, features: int, hidden: int, kernel_size: int, *, wrap: bool) -> None:
        super().__init__()
        self.lstm = ConvLSTM(features, hidden, kernel_size, input_kernel_size=1, wrap=wrap)
        self.project = GridConv(hidden, features, 1)
        for parameter in self.project.parameters():
            nn.init.zeros_(parameter)

    def forward(self, encoded: Tensor) -> Tensor:
        return encoded + self.project(self.lstm(encoded)[0])


def join(*grids: Tensor | None) -> Tensor:
    """Concatenate grids (..., C, h, w) by channel, broadcasting the leading dimensions."""
    cells = [grid.movedim(-3, -1) for grid in grids if grid is not None]
    if len(cells) == 1:
        return cells[0].movedim(-1, -3)
    # torch's own version imports sympy, which takes seconds.
    shape = np.broadcast_shapes(*(part.shape[:-1] for part in cells))
    return torch.cat([part.expand(*shape, -1) for part in cells], -1).movedim(-1, -3)


class Steering(nn.Module):
    """Turns a condition (..., D), such as a policy's code, into a gate bias (..., hidden, h, w).

    Args:
        grid: (h, w) to let the bias depend on the place too, as turning about a point needs.
    """

    places: Tensor

    def __init__(self, dim: int, hidden: int, grid: tuple[int, ...] | None) -> None:
        super().__init__()
        self.of_condition = nn.Linear(dim, hidden, bias=False)
        # Of unit size, so that different conditions open different units from the first step.
        nn.init.normal_(self.of_condition.weight, std=dim**-0.5)
        self.of_place = None
        if grid is not None:
            self.of_place = nn.Linear(2, hidden, bias=False)
            axes = torch.meshgrid([torch.linspace(-3, 3, side) for side in grid], indexing="ij")
            self.register_buffer("places", torch.stack(axes, -1), persistent=False)

    def forward(self, condition: Tensor) -> Tensor:
        bias = self.of_condition(condition)[..., None, None, :]
        if self.of_place is not None:
            bias = bias + self.of_place(self.places)
        return bias.movedim(-1, -3)


class Level(nn.Module):
    """All tensors are grids (..., C, h, w). `above` is the state of the level above, if any.

    Args:
        belief: (belief, above) -> state.
        smoothing: (belief's mean, all later states, above) -> correction of the belief.
        transition: (all earlier states, above) -> change, log σ and carry gate.
    """

    def __init__(
        self,
        *,
        belief: DBlock,
        smoothing: DBlock,
        transition: HBBlock,
        steer_smoothing: Steering,
        steer_transition: Steering,
    ) -> None:
        super().__init__()
        self.belief = belief
        self.smoothing = smoothing
        self.transition = transition
        self.steer_smoothing = steer_smoothing
        self.steer_transition = steer_transition

    def believe(self, belief: Tensor, above: Tensor | None) -> Gaussian:
        """p_B(z_t | b_t)."""
        mean, log_std = self.belief(join(belief, above))
        return Gaussian(mean, log_std + _BELIEF_LOG_STD)

    def smooth(
        self, _: Tensor, believed: Gaussian, later: Tensor, above: Tensor | None, condition: Tensor
    ) -> Gaussian:
        """q_S(z_t1 | z_t2, b_t1, π), as a correction of p_B(z_t1 | b_t1) in its own deviations."""
        inputs = join(believed.mean, later, above)
        shift, log_ratio = self.smoothing(inputs, self.steer_smoothing(condition))
        return Gaussian(
            torch.addcmul(believed.mean, shift, believed.log_std.exp()),
            believed.log_std + log_ratio,
        )

    def predict(
        self, earlier: Tensor, own: Tensor, above: Tensor | None, condition: Tensor
    ) -> Gaussian:
        """p_T(z_t2 | z_t1, π). `own` is this level's part of `earlier`."""
        output = self.transition(join(earlier, above), self.steer_transition(condition))
        change, log_std, carry = output.float().chunk(3, -3)
        return Gaussian(
            torch.addcmul(change, carry.sigmoid(), own),
            (log_std + _TRANSITION_LOG_STD).clamp(*LOG_STD_RANGE),
        )
