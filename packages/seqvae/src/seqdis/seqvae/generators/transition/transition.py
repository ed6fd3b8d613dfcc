"""The distribution of the next states, given the past and the policy."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, one_hot, pad, silu

from seqdis.core import Losses
from seqdis.seqvae.generators.transition.forecast import Condition, Forecast
from seqdis.seqvae.generators.transition.linear import Ridge
from seqdis.seqvae.generators.transition.past import LAGS, Past
from seqdis.seqvae.generators.transition.tuning import TUNING

_FARTHEST_WAYPOINT = 8
_MOST_FEATURES = 512
_WINDOWS_AT_ONCE = 1024


class SampledTransition(nn.Module):
    """Samples a waypoint a few steps ahead, and then each step on the way to it.

    In a smooth signal the next step is nearly all momentum, so a model of it alone never learns
    what holds the signal together, and its roll-outs wander off. A waypoint is far enough for that.

    Each dimension is scaled by its mean absolute change. Wherever states (B, T, size + inputs) are
    taken, a step's inputs follow its own numbers. They are known before the step is sampled.

    Args:
        size: Dimensions of a state.
        code_size: Dimensions of a policy's code.
        width: Of the memory, and of the flows.
        inputs: Dimensions that are given.
        lags: How many earlier steps the ridge regression sees. With 0 there is none.
        waypoints: False samples each step by itself, as it must be if inputs can overturn a plan.

    Attributes:
        reach: How many steps ahead a waypoint lies.
        heat: The calibrated temperature, by which the user's is multiplied.
    """

    centre: Tensor
    spread: Tensor
    unit: Tensor
    bounds: Tensor
    reach: Tensor
    heat: Tensor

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
        self.lags = lags = max(0, min(lags, _MOST_FEATURES // read - 1))
        features = read * (lags + 1)
        self.register_buffer("centre", torch.zeros(read))
        self.register_buffer("spread", torch.ones(read))
        self.register_buffer("unit", torch.ones(read))
        self.register_buffer("bounds", torch.tensor([[-10.0], [10.0]]).repeat(1, read))
        self.register_buffer("reach", torch.tensor(1))
        self.register_buffer("heat", torch.tensor(1.0))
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
        """Take the units and range of each number from windows (N, T, D), and the bouts' length."""
        values = states.flatten(0, 1)
        self.centre.copy_(values.nanmean(0).nan_to_num())
        values = values - self.centre
        self.spread.copy_(values.square().nanmean(0).sqrt().nan_to_num().clamp(min=1e-6))
        typical = states.diff(dim=1).abs().nanmean((0, 1)).nan_to_num()
        self.unit.copy_(typical.maximum(1e-3 * self.spread))
        low, high = (values / self.unit).nan_to_num().aminmax(dim=0)
        margin = (TUNING.margin if self.step else TUNING.driven_margin) * (high - low)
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
        for windows in states.split(_WINDOWS_AT_ONCE):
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
    def cool(self, states: Tensor, codes: Tensor, policy: Tensor) -> None:
        """Calibrate the temperature, so that no policy's roll-outs are rougher than its windows.

        Training on corrupted histories overestimates the noise of clean ones.
        """
        given = min(TUNING.calibration_context, states.shape[1] // 2)
        real = (states[:, given:].diff(n=2, dim=1) / self.unit).abs()
        usual = real.nanmean((1, 2))
        judged = usual > 0
        if not judged.any():
            return
        states, codes, known, usual = (one[judged] for one in (states, codes, ~real.isnan(), usual))
        members = one_hot(policy[judged, given]).float()
        for heat in TUNING.temperatures:
            self.heat.fill_(heat)
            generated = self.roll_out(states[:, :given], codes, 1).diff(n=2, dim=1) / self.unit
            roughness = generated.abs().where(known, torch.nan).nanmean((1, 2))
            if ((roughness / usual).log() @ members <= 0).all():
                return

    def loss(
        self,
        states: Tensor,
        codes: Tensor,
        corruption: Tensor | None = None,
        slack: Tensor | None = None,
        held: Tensor | None = None,
    ) -> Losses:
        """Score states, NaN where missing, under the code (B, T, E) that led to each.

        The past is seen with `corruption` (B, T, size) added, which the waypoint has to undo.
        `slack` (B, 1, size) is how far augmentation has made a waypoint unforeseeable. `held` (B,)
        marks the windows that the network does not learn from.
        """
        size, unit = self.size, self.unit[: self.size]
        error = torch.zeros_like(states[..., :size]) if corruption is None else corruption / unit
        slack = torch.zeros_like(unit) if slack is None else slack / unit
        held = states.new_zeros((), dtype=torch.bool) if held is None else held[:, None, None]
        scaled = self._scaled(self._inputs_ahead(states))
        whole = Past.of(scaled + pad(error, (0, states.shape[-1] - size)))
        past, own = whole.steps(slice(-1)), whole.first_dimensions(size)
        hidden, _ = self._encode(past, codes[:, 1:], None)
        bout = pad(_changed(codes).cumsum(1), (1, 0))

        def ahead(steps: Tensor, corrected: Tensor | float = 1) -> tuple[Tensor, Tensor]:
            """Return the change to a later state, and whether that is known and in this bout."""
            later = torch.arange(hidden.shape[1], device=states.device) + steps
            rows = torch.arange(len(states), device=states.device)[:, None]
            at = rows, later.clamp(max=hidden.shape[1])
            lasts = (later <= hidden.shape[1]) & (bout[at] == bout[:, 1:])
            displacement = own.level[at] - corrected * error[at] - own.level[:, :-1]
            return displacement, own.seen[at] & own.seen[:, :-1] & lasts[..., None]

        far = self.waypoint.errors(
            *ahead(self.reach), self._for_waypoint(past, hidden), slack, held
        )
        if self.step is None:
            return Losses(terms={"next_state": far[0], "flow": far[1]})
        left = 1 + (torch.rand(hidden.shape[:2], device=states.device) * self.reach).long()
        (displacement, known), (change, seen) = ahead(left), ahead(left.sign(), 1 / left[..., None])
        known = known & seen & (left > 1)[..., None]
        given = self._for_step(past, hidden, displacement, left)
        near = self.step.errors(change, known, given, slack / left[..., None], held)
        return Losses(terms={"waypoint": far[0], "next_state": near[0], "flow": far[1] + near[1]})

    def roll_out(self, states: Tensor, codes: Tensor, temperature: float) -> Tensor:
        """Continue states without inputs by S steps, given the codes (B, T + S, E) of both."""
        advance = self.start(states, codes[:, : states.shape[1]], temperature)
        later = codes[:, states.shape[1] :].split(1, 1)
        return torch.cat([advance(code, code[..., :0]) for code in later], 1)

    def start(
        self, states: Tensor, codes: Tensor, temperature: float
    ) -> Callable[[Tensor, Tensor], Tensor]:
        """Read a context. Return a function from a step's code and inputs to its state.

        Each of these is (B, 1, ...).
        """
        size, temperature = self.size, temperature * float(self.heat)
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
                jump = self.waypoint.sample(self._for_waypoint(past, hidden), temperature)
                waypoint = (state + jump).clamp(low, high).where(due[..., None], waypoint)
                left = self.reach.where(due, left)
            if self.step:
                given = self._for_step(past, hidden, waypoint - state, left)
                state = (state + self.step.sample(given, temperature)).clamp(low, high)
            state, left, codes = state.where(left[..., None] > 1, waypoint), left - 1, code
            return state * unit + centre

        return advance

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
            (past.level * self.unit / self.spread).asinh(),
            (past.offsets[..., -1] / past.pace).asinh(),
            (past.offsets.mean(-1) / past.pace / 2).asinh(),
            past.pace.log() / 2,
            past.seen.float() - 1,
            codes,
        )
        embedded = silu(self.enter(torch.cat(inputs, -1)))
        recurrent, memory = self.memory(embedded, memory)
        return silu(self.think(torch.cat([embedded, recurrent], -1))), memory

    def _for_waypoint(self, past: Past, hidden: Tensor) -> Condition:
        own, only = past.first_dimensions(self.size), self.reach.new_zeros(hidden.shape[:2])
        reversion = self.aim(hidden) * (self.spread / self.unit)[: self.size] - own.level
        directions = torch.cat([own.offsets, reversion[..., None]], -1)
        return Condition(hidden, directions, own.pace * self.reach, self._features(past), only)

    def _for_step(
        self, past: Past, hidden: Tensor, displacement: Tensor, left: Tensor
    ) -> Condition:
        own, stride = past.first_dimensions(self.size), displacement / left[..., None]
        pace = (own.pace + stride.abs()) / 2
        seen = torch.cat([hidden, (stride / pace).asinh(), pace.log() / 2], -1)
        hidden = silu(self.approach(seen) + embedding(left - 1, self.steps_left))
        directions = torch.cat([own.offsets, 3 * stride[..., None]], -1)
        features = torch.cat([self._features(past), displacement], -1)
        return Condition(hidden, directions, pace, features, left - 1)


def _changed(codes: Tensor) -> Tensor:
    return (codes.diff(dim=1) != 0).any(-1)
