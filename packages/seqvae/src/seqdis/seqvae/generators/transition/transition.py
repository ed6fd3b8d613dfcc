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

    Inside, each number is counted in its own typical change.

    Args:
        size: Numbers in a state.
        code_size: Numbers in a policy's code.
        width: Of the memory, and of the flows.

    Attributes:
        reach: How many steps ahead a waypoint lies.
        heat: The share of its noise that is drawn at temperature 1.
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
        """Lower the noise until no policy's roll-outs are rougher than its windows (N, T, D).

        Having learned from pasts that went astray, it doubts a clean one too, and would tremble.
        """
        given = min(TUNING.cooling_context, states.shape[1] // 2)
        real = (states[:, given:].diff(n=2, dim=1) / self.unit).abs()
        usual = real.nanmean((1, 2))
        judged = usual > 0
        if not judged.any():
            return
        states, codes, known, usual = (one[judged] for one in (states, codes, ~real.isnan(), usual))
        members = one_hot(policy[judged, given]).float()
        for heat in TUNING.heats:
            self.heat.fill_(heat)
            made = self.roll_out(states[:, :given], codes, 1).diff(n=2, dim=1) / self.unit
            rough = made.abs().where(known, torch.nan).nanmean((1, 2))
            if ((rough / usual).log() @ members <= 0).all():
                return

    def loss(self, states: Tensor, codes: Tensor, astray: Tensor | None = None) -> Losses:
        """Score states (B, T, D), NaN where missing, under the code (B, T, E) that led to each.

        The past is seen with `astray` (B, T, D) added, which is to be made good by the waypoint.
        """
        error = torch.zeros_like(states) if astray is None else astray / self.unit
        whole = Past.of((states - self.centre) / self.unit + error)
        past = whole.steps(slice(-1))
        thought, _ = self._think(past, codes[:, 1:], None)
        bout = pad(_changed(codes).cumsum(1), (1, 0))

        def ahead(steps: Tensor, mended: Tensor | float = 1) -> tuple[Tensor, Tensor]:
            """Return the way to a later state, and whether it is known and under the same code."""
            later = torch.arange(thought.shape[1], device=states.device) + steps
            rows = torch.arange(len(states), device=states.device)[:, None]
            at = rows, later.clamp(max=thought.shape[1])
            lasts = (later <= thought.shape[1]) & (bout[at] == bout[:, 1:])
            way = whole.level[at] - mended * error[at] - past.level
            return way, whole.seen[at] & past.seen & lasts[..., None]

        far = self.waypoint.errors(*ahead(self.reach), *self._for_waypoint(past, thought))
        left = 1 + (torch.rand(thought.shape[:2], device=states.device) * self.reach).long()
        (way, known), (change, seen) = ahead(left), ahead(left.sign(), 1 / left[..., None])
        known = known & seen & (left > 1)[..., None]
        near = self.step.errors(change, known, *self._for_step(past, thought, way, left))
        return Losses(terms={"waypoint": far[0], "next_state": near[0], "flow": far[1] + near[1]})

    def roll_out(self, states: Tensor, codes: Tensor, temperature: float) -> Tensor:
        """Continue states (B, T, D) by S steps, given the codes (B, T + S, E) of both."""
        given, changed = states.shape[1], _changed(codes)
        past = Past.of((states - self.centre) / self.unit)
        thought, memory = self._think(past, codes[:, 1 : given + 1], None)
        past, thought = past.steps(slice(-1, None)), thought[:, -1:]
        low, high = self.bounds[0].minimum(past.level), self.bounds[1].maximum(past.level)
        waypoint, left = past.level, self.reach.new_zeros(len(states), 1)
        temperature *= float(self.heat)
        made: list[Tensor] = []
        for step in range(given, codes.shape[1]):
            if made:
                past = past.then(made[-1])
                thought, memory = self._think(past, codes[:, step : step + 1], memory)
            if (due := (left == 0) | changed[:, step - 1 : step]).any():
                way = self.waypoint.sample(*self._for_waypoint(past, thought), temperature)
                waypoint = (past.level + way).clamp(low, high).where(due[..., None], waypoint)
                left = self.reach.where(due, left)
            inputs = self._for_step(past, thought, waypoint - past.level, left)
            state = (past.level + self.step.sample(*inputs, temperature)).clamp(low, high)
            made.append(state.where(left[..., None] > 1, waypoint))
            left = left - 1
        return torch.cat(made, 1) * self.unit + self.centre

    def _think(self, past: Past, codes: Tensor, memory: Tensor | None) -> tuple[Tensor, Tensor]:
        inputs = (
            (past.level * self.unit / self.spread).asinh(),
            (past.offsets[..., -1] / past.pace).asinh(),
            (past.offsets.mean(-1) / past.pace / 2).asinh(),
            past.pace.log() / 2,
            past.seen.float() - 1,
            codes,
        )
        entered = silu(self.enter(torch.cat(inputs, -1)))
        remembered, memory = self.memory(entered, memory)
        return silu(self.think(torch.cat([entered, remembered], -1))), memory

    def _for_waypoint(self, past: Past, thought: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        home = self.aim(thought) * self.spread / self.unit - past.level
        return thought, torch.cat([past.offsets, home[..., None]], -1), past.pace * self.reach

    def _for_step(
        self, past: Past, thought: Tensor, way: Tensor, left: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        stride = way / left[..., None]
        pace = (past.pace + stride.abs()) / 2
        seen = torch.cat([thought, (stride / pace).asinh(), pace.log() / 2], -1)
        thought = silu(self.approach(seen) + embedding(left - 1, self.steps_left))
        return thought, torch.cat([past.offsets, 3 * stride[..., None]], -1), pace


def _changed(codes: Tensor) -> Tensor:
    return (codes.diff(dim=1) != 0).any(-1)
