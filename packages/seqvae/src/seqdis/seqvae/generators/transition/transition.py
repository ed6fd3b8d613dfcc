"""An autoregressive GRU forecaster that samples coarse to fine: a waypoint, then the steps."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, embedding, pad, silu

from seqdis.core import Losses
from seqdis.seqvae.generators.transition.augmentation import Augmented
from seqdis.seqvae.generators.transition.bootstrap import Blocks, Bootstrap, residual_of
from seqdis.seqvae.generators.transition.forecast import Condition, Forecast, Target
from seqdis.seqvae.generators.transition.linear import Ridge
from seqdis.seqvae.generators.transition.past import LAGS, Past, asinh

_FARTHEST_WAYPOINT = 8
_MAX_FEATURES = 512
_STEPS_AT_ONCE = 2**14
# Neighbouring steps are redundant, so the loss scores one in so many.
_SCORED_EVERY = 3
# Of the GRU's output, against overfitting.
_DROPOUT = 0.3
# As a share of its range, how far a value may pass those of training. Inputs may ask for more.
_MARGIN, _DRIVEN_MARGIN = 0.1, 1.0


class _History(NamedTuple):
    """Real windows (B, T, ...) as the network has read them, with their `corruption` added."""

    past: Past
    hidden: Tensor
    corruption: Tensor
    bout: Tensor

    def change(
        self, now: Tensor, steps: Tensor, undone: Tensor | float = 1
    ) -> tuple[Tensor, Tensor]:
        """Return the change from the steps `now`, and whether that is known and within a bout."""
        own, last = self.past.first_dimensions(self.corruption.shape[-1]), self.hidden.shape[1]
        at = torch.arange(len(self.bout), device=now.device)[:, None], (now + steps).clamp(max=last)
        lasts = (now + steps <= last) & (self.bout[at] == self.bout[:, now + 1])
        change = own.level[at] - undone * self.corruption[at] - own.level[:, now]
        return change, own.seen[at] & own.seen[:, now] & lasts[..., None]


class SampledTransition(nn.Module):
    """Samples a waypoint a few steps ahead, and then each step on the way to it.

    In a smooth signal the next step is nearly all momentum, so a model of it alone never learns
    what holds the signal together, and its roll-outs wander off. A waypoint is far enough for that.

    Each dimension is scaled by its mean absolute change. Wherever states (B, T, size + inputs) are
    taken, a step's inputs follow its own values. They are known before the step is sampled.

    Args:
        size: Dimensions of a state.
        code_size: Dimensions of a policy's code.
        width: Of the memory.
        inputs: Dimensions that are given.
        lags: How many earlier steps the ridge regression sees. With 0 there is none.
        waypoints: False samples each step by itself, as it must be if inputs can overturn a plan.

    Attributes:
        reach: How many steps ahead a waypoint lies.
        unexplained: The share of the variance that a roll-out misses if it is given no policy.
    """

    centre: Tensor
    spread: Tensor
    unit: Tensor
    bounds: Tensor
    reach: Tensor
    unexplained: Tensor

    def __init__(
        self,
        size: int,
        code_size: int,
        width: int,
        *,
        inputs: int = 0,
        lags: int = 0,
        waypoints: bool = True,
    ) -> None:
        super().__init__()
        self.size, read = size, size + inputs
        self.lags = lags = max(0, min(lags, _MAX_FEATURES // read - 1))
        features = read * (lags + 1)
        self.register_buffer("centre", torch.zeros(read))
        self.register_buffer("spread", torch.ones(read))
        self.register_buffer("unit", torch.ones(read))
        self.register_buffer("bounds", torch.tensor([[-10.0], [10.0]]).repeat(1, read))
        self.register_buffer("reach", torch.tensor(1))
        self.register_buffer("unexplained", torch.tensor(1.0), persistent=bool(lags))
        self.noise = Bootstrap()
        self.enter = nn.Linear(5 * read + code_size, width)
        self.memory = nn.GRU(width, width, batch_first=True)
        self.think = nn.Linear(2 * width, width)
        self.aim = nn.Linear(width, size)
        self.waypoint = Forecast(size, LAGS + 1, width, Ridge(features, size, 1) if lags else None)
        self.step: Forecast | None = None
        if waypoints:
            self.steps_left = nn.Parameter(0.3 * torch.randn(_FARTHEST_WAYPOINT, width))
            self.approach = nn.Linear(width + 2 * size, width)
            bridge = Ridge(features + size, size, _FARTHEST_WAYPOINT) if lags else None
            self.step = Forecast(size, LAGS + 1, width, bridge)
        # If no input is ever missing in training, one that is missing later passes for its mean.
        nn.init.zeros_(self.enter.weight[:, 4 * read + size : 5 * read])

    @torch.no_grad()
    def measure(self, states: Tensor, policy: Tensor, reach: int) -> None:
        """Set the normalisation from windows (N, T, D), and the reach from the mean bout length."""
        values = states.flatten(0, 1)
        self.centre.copy_(values.nanmean(0).nan_to_num())
        values = values - self.centre
        self.spread.copy_(values.square().nanmean(0).sqrt().nan_to_num().clamp(min=1e-6))
        typical = states.diff(dim=1).abs().nanmean((0, 1)).nan_to_num()
        self.unit.copy_(typical.maximum(1e-3 * self.spread))
        low, high = (values / self.unit).nan_to_num().aminmax(dim=0)
        margin = (_MARGIN if self.step else _DRIVEN_MARGIN) * (high - low)
        self.bounds.copy_(torch.stack([low - margin, high + margin]))
        present = ~states.isnan().all(-1)
        bouts = len(policy) + ((policy.diff(dim=1) != 0) & present[:, 1:]).sum()
        self.reach.copy_((present.sum() // (2 * bouts)).clamp(1, reach if self.step else 1))

    @torch.no_grad()
    def regress(self, states: Tensor, fold: Tensor) -> None:
        """Fit the ridge regressions to short windows (N, T, D), of two folds (N,)."""
        reach = int(self.reach)
        if not self.waypoint.linear or (now := states.shape[1] - reach - 1) < 0:
            return
        rows = []
        for windows in states.split(_STEPS_AT_ONCE // states.shape[1]):
            past = Past.of(self._scaled(self._inputs_ahead(windows)))
            own = past.first_dimensions(self.size)
            known = own.seen[:, now].any(-1) & own.seen[:, -1].any(-1)
            later = own.level[:, now:] - own.level[:, now, None]
            rows.append((self._features(past.steps(slice(now, now + 1)))[:, 0], later, known))
        features, later, known = map(torch.cat, zip(*rows, strict=True))
        features, later, fold = features[known], later[known], fold[known]
        self.waypoint.linear.fit(0, features, later[:, reach], fold)
        for left in range(2, reach + 1):
            assert self.step and self.step.linear
            both = torch.cat([features, later[:, left]], -1)
            self.step.linear.fit(left - 1, both, later[:, 1], fold)

    @torch.no_grad()
    def measure_unexplained(self, states: Tensor, code: Tensor) -> None:
        """Roll out windows (N, T, D) from their first step, under one code (N, 1, E)."""
        advance, size = self.start(states[:, :1], code, 0), self.size
        generated = torch.cat(
            [advance(code, inputs) for inputs in states[:, 1:, size:].split(1, 1)], 1
        )
        errors = ((generated - states[:, 1:, :size]) / self.spread[:size]).square().nanmean((0, 1))
        self.unexplained.copy_(errors.nan_to_num(1).clamp(max=1).mean())

    @torch.no_grad()
    def keep_residuals(self, states: Tensor, codes: Tensor) -> None:
        """Fill the bootstrap with the blocks of clean windows (N, T, D)."""
        reach, count = int(self.reach), _STEPS_AT_ONCE // states.shape[1]
        now = torch.arange((states.shape[1] - 1) // reach * reach, device=states.device)
        parts = []
        for windows in map(Augmented, states.split(count), codes.split(count)):
            history = self._read(windows)
            far = self._waypoint_target(history, now[::reach])
            waypoints = self.waypoint(far.given)
            residuals = residual_of(waypoints, far.change, far.known)[:, :, None]
            if self.step:
                left = (reach - now % reach).expand(len(residuals), -1)
                near = self._step_target(history, now, left)
                steps = residual_of(self.step(near.given), near.change, near.known)
                residuals = torch.cat([steps.unflatten(1, (-1, reach))[:, :, :-1], residuals], 2)
            parts.append((waypoints.hidden, residuals, far.known.any(-1)))
        hidden, residuals, usable = map(torch.cat, zip(*parts, strict=True))
        if usable.any():
            self.noise.blocks = Blocks.of(hidden, residuals, usable)

    def loss(self, windows: Augmented, held: Tensor | None = None) -> Losses:
        """`held` (B,) marks the windows that the network does not learn from."""
        history, unit = self._read(windows), self.unit[: self.size]
        added_std = 0 * unit if windows.added_std is None else windows.added_std / unit
        held = unit.new_zeros((), dtype=torch.bool) if held is None else held[:, None, None]
        now = torch.rand(history.hidden.shape[1], device=unit.device).argsort()[::_SCORED_EVERY]
        far = self.waypoint.loss(self._waypoint_target(history, now), added_std, held)
        if self.step is None:
            return Losses(terms={"next_state": far})
        left = 1 + (torch.rand_like(history.corruption[:, now, 0]) * self.reach).long()
        target = self._step_target(history, now, left)
        near = self.step.loss(target, added_std / left[..., None], held)
        return Losses(terms={"waypoint": far, "next_state": near})

    def start(
        self, states: Tensor, codes: Tensor, temperature: float
    ) -> Callable[[Tensor, Tensor], Tensor]:
        """Read a context. Return a function from a step's code and inputs to its state.

        Each of these is (B, 1, ...).
        """
        size, sampler = self.size, self.noise.sampler(temperature)
        centre, unit = self.centre[:size], self.unit[:size]
        waypoint = state = Past.of(self._scaled(states)).level[:, -1:, :size]
        low, high = self.bounds[0, :size].minimum(state), self.bounds[1, :size].maximum(state)
        left = self.reach.new_zeros(len(states), 1)
        past: Past | None = None
        memory: Tensor | None = None

        def advance(code: Tensor, inputs: Tensor) -> Tensor:
            nonlocal past, memory, codes, state, waypoint, left
            if past is None:
                past = Past.of(self._scaled(self._inputs_ahead(states, inputs)))
            else:
                inputs = (inputs - self.centre[size:]) / self.unit[size:]
                past = past.then(torch.cat([state, inputs], -1))
            hidden, memory = self._encode(past, torch.cat([codes[:, 1:], code], 1), memory)
            past, hidden = past.steps(slice(-1, None)), hidden[:, -1:]
            if (due := (left == 0) | (code != codes[:, -1:]).any(-1)).any():
                jump = sampler.waypoint(self.waypoint(self._for_waypoint(past, hidden)), due)
                waypoint = (state + jump).clamp(low, high).where(due[..., None], waypoint)
                left = self.reach.where(due, left)
            if self.step:
                given = self._for_step(past, hidden, waypoint - state, left)
                state = (state + sampler.step(self.step(given), left)).clamp(low, high)
            state, left, codes = state.where(left[..., None] > 1, waypoint), left - 1, code
            return state * unit + centre

        return advance

    def _read(self, windows: Augmented) -> _History:
        states, codes, corruption, _ = windows
        own, unit = states[..., : self.size], self.unit[: self.size]
        error = torch.zeros_like(own) if corruption is None else corruption / unit
        scaled = self._scaled(self._inputs_ahead(states))
        past = Past.of(scaled + pad(error, (0, states.shape[-1] - self.size)))
        hidden, _ = self._encode(past.steps(slice(-1)), codes[:, 1:], None)
        bout = pad((codes.diff(dim=1) != 0).any(-1).cumsum(1), (1, 0))
        return _History(past, hidden, error, bout)

    def _waypoint_target(self, history: _History, now: Tensor) -> Target:
        given = self._for_waypoint(history.past.steps(now), history.hidden[:, now])
        return Target(*history.change(now, self.reach), given)

    def _step_target(self, history: _History, now: Tensor, left: Tensor) -> Target:
        """The waypoint is the real state that lies `left` (B, S) steps ahead."""
        displacement, known = history.change(now, left)
        change, seen = history.change(now, left.sign(), 1 / left[..., None])
        given = self._for_step(history.past.steps(now), history.hidden[:, now], displacement, left)
        return Target(change, known & seen & (left > 1)[..., None], given)

    def _scaled(self, states: Tensor) -> Tensor:
        return (states - self.centre) / self.unit

    def _inputs_ahead(self, states: Tensor, last: Tensor | None = None) -> Tensor:
        """Put each state beside the inputs of the next step."""
        own, inputs = states[..., : self.size], states[..., self.size :]
        later = torch.cat([inputs[:, 1:], inputs[:, -1:] if last is None else last], 1)
        return torch.cat([own, later], -1)

    def _features(self, past: Past) -> Tensor:
        return torch.cat([past.level, past.offsets[..., LAGS - self.lags :].flatten(2)], -1)

    def _encode(self, past: Past, codes: Tensor, memory: Tensor | None) -> tuple[Tensor, Tensor]:
        inputs = (
            asinh(past.level * self.unit / self.spread),
            asinh(past.offsets[..., -1] / past.volatility),
            asinh(past.offsets.mean(-1) / past.volatility / 2),
            past.volatility.log() / 2,
            past.seen.float() - 1,
            codes,
        )
        embedded = silu(self.enter(torch.cat(inputs, -1)))
        recurrent, memory = self.memory(embedded, memory)
        recurrent = dropout(recurrent, _DROPOUT, self.training)
        return silu(self.think(torch.cat([embedded, recurrent], -1))), memory

    def _for_waypoint(self, past: Past, hidden: Tensor) -> Condition:
        own, only = past.first_dimensions(self.size), self.reach.new_zeros(hidden.shape[:2])
        reversion = self.aim(hidden) * (self.spread / self.unit)[: self.size] - own.level
        directions = torch.cat([own.offsets, reversion[..., None]], -1)
        volatility = own.volatility * self.reach
        return Condition(hidden, directions, volatility, self._features(past), only)

    def _for_step(
        self, past: Past, hidden: Tensor, displacement: Tensor, left: Tensor
    ) -> Condition:
        own, stride = past.first_dimensions(self.size), displacement / left[..., None]
        volatility = (own.volatility + stride.abs()) / 2
        seen = torch.cat([hidden, asinh(stride / volatility), volatility.log() / 2], -1)
        hidden = silu(self.approach(seen) + embedding(left - 1, self.steps_left))
        directions = torch.cat([own.offsets, 3 * stride[..., None]], -1)
        features = torch.cat([self._features(past), displacement], -1)
        return Condition(hidden, directions, volatility, features, left - 1)
