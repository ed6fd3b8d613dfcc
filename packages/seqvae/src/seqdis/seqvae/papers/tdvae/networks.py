"""TD-VAE's belief p_B, smoothing q_S and transition p_T, in levels that are sampled top down."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor, nn

from seqdis.core.blocks import ConvLSTM, DBlock, Gaussian, GridConv, HBBlock
from seqdis.core.blocks.gated import LOG_STD_RANGE

# Narrow distributions at the start let the decoder see the frame through the noise.
_BELIEF_LOG_STD = -2.0
_TRANSITION_LOG_STD = -1.0
GRID = (-3, -2, -1)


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


class ConditionBias(nn.Module):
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
        steer_smoothing: ConditionBias,
        steer_transition: ConditionBias,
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


class State(NamedTuple):
    """A sample of all levels, joined by channel, and the distribution that each was drawn from."""

    value: Tensor
    distribution: Gaussian

    def map(self, function: Callable[[Tensor], Tensor]) -> "State":
        return State(function(self.value), self.distribution.map(function))


class Hierarchy(nn.Module):
    """Levels of equal size, the top one first. Each is conditioned on the sample above it.

    A level has the methods of `Level`. Where a method takes `given`, it follows those values
    in place of sampling.
    """

    def __init__(self, levels: Sequence[nn.Module]) -> None:
        super().__init__()
        self.levels = nn.ModuleList(levels)

    def believe(self, belief: Tensor, temperature: float, given: Tensor | None = None) -> State:
        """Draw from p_B."""
        return self._sample_top_down(
            lambda level, _, above: level.believe(belief, above), temperature, given
        )

    def predict(
        self, earlier: Tensor, condition: Tensor, temperature: float, given: Tensor | None = None
    ) -> State:
        """Draw from p_T."""
        own = earlier.chunk(len(self.levels), -3)
        return self._sample_top_down(
            lambda level, index, above: level.predict(earlier, own[index], above, condition),
            temperature,
            given,
        )

    def dynamics(
        self, earlier_belief: Tensor, later: State, condition: Tensor, *, sample: bool
    ) -> tuple[Tensor, Tensor]:
        """Return the two dynamics terms of the bound for each pair of time steps, in nats.

            smoothing   KL(q_S(z_t1) ‖ p_B(z_t1))
            transition  log p_B(z_t2) − log p_T(z_t2 | z_t1)

        z_t1 depends on z_t2, so the second is an estimate at the sample, not a closed form.
        With `sample` false, z_t1 is held at its mean and the second becomes KL(p_B ‖ p_T).
        """
        divergences = []

        def smooth(level: Level, _: int, above: Tensor | None) -> Gaussian:
            believed = level.believe(earlier_belief, above)
            smoothed = level.smooth(earlier_belief, believed, later.value, above, condition)
            divergences.append(smoothed.kl(believed))
            return smoothed

        earlier = self._sample_top_down(smooth, float(sample), None).value
        predicted = self.predict(earlier, condition, 0, given=later.value).distribution
        if sample:
            log_ratio = later.distribution.log_prob(later.value) - predicted.log_prob(later.value)
        else:
            log_ratio = later.distribution.kl(predicted)
        return join(*divergences).sum(GRID), log_ratio.sum(GRID)

    def _sample_top_down(
        self,
        distribution_of: Callable[[Level, int, Tensor | None], Gaussian],
        temperature: float,
        given: Tensor | None,
    ) -> State:
        followed = None if given is None else given.chunk(len(self.levels), -3)
        above = None
        drawn = []
        for index, level in enumerate(self.levels):
            distribution = distribution_of(cast(Level, level), index, above)
            above = distribution.sample(temperature) if followed is None else followed[index]
            drawn.append((above, *distribution))
        value, mean, log_std = (join(*parts) for parts in zip(*drawn, strict=True))
        return State(value, Gaussian(mean, log_std))
