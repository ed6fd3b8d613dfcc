"""The distribution of the next states, given the past and the policy."""

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, one_hot, pad, silu

from seqdis.core import Losses
from seqdis.seqvae.generators.transition.forecast import Forecast
from seqdis.seqvae.generators.transition.past import LAGS, Past
from seqdis.seqvae.generators.transition.tuning import TUNING

_FARTHEST_WAYPOINT = 8


class SampledTransition(nn.Module):
    """Samples a waypoint a few steps ahead, and then each step on the way to it.

    In a smooth signal the next step is nearly all momentum, so a model of it alone never learns
    what holds the signal together, and its roll-outs wander off. A waypoint is far enough for that.

    Each dimension is scaled by its mean absolute change.

    Args:
        size: Dimensions of a state.
        code_size: Dimensions of a policy's code.
        width: Of the memory, and of the flows.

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

    def __init__(self, size: int, code_size: int, width: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(size))
        self.register_buffer("spread", torch.ones(size))
        self.register_buffer("unit", torch.ones(size))
        self.register_buffer("bounds", torch.tensor([[-10.0], [10.0]]).repeat(1, size))
        self.register_buffer("reach", torch.tensor(1))
        self.register_buffer("heat", torch.tensor(1.0))
        self.enter = nn.Linear(5 * size + code_size, width)
        self.memory = nn.GRU(width, width, batch_first=True)
        self.think = nn.Linear(2 * width, width)
        self.aim = nn.Linear(width, size)
        self.waypoint = Forecast(size, LAGS + 1, width)
        self.steps_left = nn.Parameter(0.3 * torch.randn(_FARTHEST_WAYPOINT, width))
        self.approach = nn.Linear(width + 2 * size, width)
        self.step = Forecast(size, LAGS + 1, width)

    @torch.no_grad()
    def measure(self, states: Tensor, policy: Tensor) -> None:
        """Take the units and range of each number from windows (N, T, D), and the bouts' length."""
        values = states.flatten(0, 1)
        self.centre.copy_(values.nanmean(0).nan_to_num())
        values = values - self.centre
        self.spread.copy_(values.square().nanmean(0).sqrt().nan_to_num().clamp(min=1e-6))
        typical = states.diff(dim=1).abs().nanmean((0, 1)).nan_to_num()
        self.unit.copy_(typical.maximum(1e-3 * self.spread))
        low, high = (values / self.unit).nan_to_num().aminmax(dim=0)
        margin = TUNING.margin * (high - low)
        self.bounds.copy_(torch.stack([low - margin, high + margin]))
        present = ~states.isnan().all(-1)
        bouts = len(policy) + ((policy.diff(dim=1) != 0) & present[:, 1:]).sum()
        self.reach.copy_((present.sum() // (2 * bouts)).clamp(1, _FARTHEST_WAYPOINT))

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

    def loss(self, states: Tensor, codes: Tensor, corruption: Tensor | None = None) -> Losses:
        """Score states (B, T, D), NaN where missing, under the code (B, T, E) that led to each.

        The past is seen with `corruption` (B, T, D) added, which the waypoint has to undo.
        """
        error = torch.zeros_like(states) if corruption is None else corruption / self.unit
        whole = Past.of((states - self.centre) / self.unit + error)
        past = whole.steps(slice(-1))
        hidden, _ = self._encode(past, codes[:, 1:], None)
        bout = pad(_changed(codes).cumsum(1), (1, 0))

        def ahead(steps: Tensor, corrected: Tensor | float = 1) -> tuple[Tensor, Tensor]:
            """Return the change to a later state, and whether that is known and in this bout."""
            later = torch.arange(hidden.shape[1], device=states.device) + steps
            rows = torch.arange(len(states), device=states.device)[:, None]
            at = rows, later.clamp(max=hidden.shape[1])
            lasts = (later <= hidden.shape[1]) & (bout[at] == bout[:, 1:])
            displacement = whole.level[at] - corrected * error[at] - past.level
            return displacement, whole.seen[at] & past.seen & lasts[..., None]

        far = self.waypoint.errors(*ahead(self.reach), *self._for_waypoint(past, hidden))
        left = 1 + (torch.rand(hidden.shape[:2], device=states.device) * self.reach).long()
        (displacement, known), (change, seen) = ahead(left), ahead(left.sign(), 1 / left[..., None])
        known = known & seen & (left > 1)[..., None]
        near = self.step.errors(change, known, *self._for_step(past, hidden, displacement, left))
        return Losses(terms={"waypoint": far[0], "next_state": near[0], "flow": far[1] + near[1]})

    def roll_out(self, states: Tensor, codes: Tensor, temperature: float) -> Tensor:
        """Continue states (B, T, D) by S steps, given the codes (B, T + S, E) of both."""
        given, changed = states.shape[1], _changed(codes)
        past = Past.of((states - self.centre) / self.unit)
        hidden, memory = self._encode(past, codes[:, 1 : given + 1], None)
        past, hidden = past.steps(slice(-1, None)), hidden[:, -1:]
        low, high = self.bounds[0].minimum(past.level), self.bounds[1].maximum(past.level)
        waypoint, left = past.level, self.reach.new_zeros(len(states), 1)
        temperature *= float(self.heat)
        generated: list[Tensor] = []
        for step in range(given, codes.shape[1]):
            if generated:
                past = past.then(generated[-1])
                hidden, memory = self._encode(past, codes[:, step : step + 1], memory)
            if (due := (left == 0) | changed[:, step - 1 : step]).any():
                jump = self.waypoint.sample(*self._for_waypoint(past, hidden), temperature)
                waypoint = (past.level + jump).clamp(low, high).where(due[..., None], waypoint)
                left = self.reach.where(due, left)
            inputs = self._for_step(past, hidden, waypoint - past.level, left)
            state = (past.level + self.step.sample(*inputs, temperature)).clamp(low, high)
            generated.append(state.where(left[..., None] > 1, waypoint))
            left = left - 1
        return torch.cat(generated, 1) * self.unit + self.centre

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

    def _for_waypoint(self, past: Past, hidden: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        reversion = self.aim(hidden) * self.spread / self.unit - past.level
        return hidden, torch.cat([past.offsets, reversion[..., None]], -1), past.pace * self.reach

    def _for_step(
        self, past: Past, hidden: Tensor, displacement: Tensor, left: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        stride = displacement / left[..., None]
        pace = (past.pace + stride.abs()) / 2
        seen = torch.cat([hidden, (stride / pace).asinh(), pace.log() / 2], -1)
        hidden = silu(self.approach(seen) + embedding(left - 1, self.steps_left))
        return hidden, torch.cat([past.offsets, 3 * stride[..., None]], -1), pace


def _changed(codes: Tensor) -> Tensor:
    return (codes.diff(dim=1) != 0).any(-1)
