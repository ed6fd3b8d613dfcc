"""Tracked objects: a mixture density network of their motion, and a learned sprite of each.

The modules have room for a number of objects, of which the first K are used. An object's state is
its row and its column as shares of the frame, −1 if it has not been seen, and 1 if it is visible.
Weights have a first axis of 1, or Muon would take the objects for the rows of a matrix.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, logsigmoid, pad, silu

LAGS = 4
_WIDTH, _COMPONENTS = 64, 5
# In usual speeds. The loss allows for the first as an error of the tracks. A step that is longer
# than the second is such an error.
_TRACKING_STD, _JUMP = 0.1, 6.0
# So many of the places at each end of their range are taken for errors.
_OUTLIERS = 0.005
# Against overfitting: noise on the places, and how often another object is hidden.
_JITTER, _OTHERS_HIDDEN = 0.006, 0.3
# Without its own motion, an object must take it from the policy.
_FORGOTTEN = 0.08
# These modules are small, so their weights are scaled to learn so many times as fast.
_DYNAMICS_GAIN, _TEMPLATE_GAIN = 3.0, 16.0


class Dynamics(nn.Module):
    """A mixture density network (Bishop, 1994) of each object's next state.

    A component is a step from the object's place. The last is a place in the frame, at which it
    may appear.

    Attributes:
        speed: (K, 1) the length of each object's longer steps.
        bounds: (2, K, 3) the least and the greatest states.
    """

    speed: Tensor
    bounds: Tensor

    def __init__(self, objects: int, code: int) -> None:
        super().__init__()
        sizes = 3 * LAGS + 5 * objects + (LAGS - 1) * code, _WIDTH, _WIDTH, 10 * _COMPONENTS
        self.weights = nn.ParameterList(
            torch.randn(1, objects, given + 1, made) / given**0.5 * gain / _DYNAMICS_GAIN
            for given, made, gain in zip(sizes, sizes[1:], (1, 1, 0.1), strict=False)
        )
        self.register_buffer("speed", torch.ones(objects, 1))
        self.register_buffer("bounds", torch.zeros(2, objects, 3))

    def measure(self, tracks: Tensor) -> None:
        """Set the buffers from states (B, T, K, 3)."""
        for index, own in enumerate(tracks.where(tracks >= 0, torch.nan).unbind(2)):
            steps = own[..., :2].diff(dim=1).norm(dim=2)[own[:, :-1, 2] > 0]
            self.speed[index] = pad(steps, (1, 0)).nanquantile(0.9).clamp(min=1e-3)
            ends = own.new_tensor([_OUTLIERS, 1 - _OUTLIERS])
            self.bounds[:, index] = own.flatten(0, 1).nanquantile(ends, 0).nan_to_num(0.5)

    def loss(self, tracks: Tensor, codes: Tensor) -> Tensor:
        """Return the negative log-likelihood of states (B, T, K, 3) under codes (B, T, D)."""
        past, codes = _windows(tracks)[:, :-1].flatten(0, 1), _windows(codes)[:, 1:].flatten(0, 1)
        place, visible = tracks[:, 1:].flatten(0, 1).split(2, 2)
        step = (place - past[:, -1, :, :2]) / self.speed[: tracks.shape[2]]
        known = ((step.norm(dim=2) < _JUMP) | (past[:, -1, :, 2] == 0)) & (place[..., 0] >= 0)
        if self.training:
            past = past[:, -1:].where(torch.rand_like(past[:, :1, :, :1]) < _FORGOTTEN, past)
        logit, mean, std, shown = self._mixture(past, codes)
        std = (std.square() + _TRACKING_STD**2).sqrt()
        errors = ((step[:, :, None] - mean) / std).square() / 2 + std.log()
        likelihood = logsigmoid(shown * (2 * visible - 1)) - errors.sum(3) * visible
        likelihood = (logit.log_softmax(2) + likelihood).logsumexp(2)
        return -(likelihood * known).sum() / known.sum().clamp(min=1)

    def sample(self, past: Tensor, codes: Tensor, temperature: float) -> Tensor:
        """Return the states (B, K, 3) that follow the last ones (B, LAGS, K, 3).

        Args:
            codes: (B, LAGS, D), which end with that of the new step.
        """
        low, high = self.bounds[:, : past.shape[2]]
        past = past.where(past >= 0, (low + high) / 2)
        logit, mean, std, shown = self._mixture(past, codes)
        gumbel = -torch.empty_like(logit).exponential_().log()
        chosen = (logit + temperature * gumbel).argmax(2)[..., None, None]
        step = (mean + temperature * std * torch.randn_like(std)) * self.speed[: len(low), None]
        visible = (shown > temperature * torch.rand_like(shown).logit())[..., None].float()
        visible = visible.maximum(low[:, None, 2:])
        last = past[:, -1]
        states = torch.cat([last[:, :, None, :2] + visible * step, visible], 3)
        state = states.take_along_dim(chosen, 2)[:, :, 0]
        return state.clamp(low.minimum(last), high.maximum(last))

    def _mixture(self, past: Tensor, codes: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Return the components' logits, means and deviations, and their logits of visibility."""
        places, visible = past.movedim(1, 2).split(2, 3)
        speed, count = self.speed[: past.shape[2], None], past.shape[2]
        steps = (places.diff(dim=2) / speed * visible[:, :, :-1]).clamp(-_JUMP, _JUMP)
        # Without noise on them, the errors of its own steps would grow.
        steps = steps + self.training * _TRACKING_STD * torch.randn_like(steps)
        place = places[:, :, -1] - 0.5
        noisy = place + self.training * _JITTER * torch.randn_like(place)
        apart = 4 * (noisy[:, None] - noisy[:, :, None])
        theirs = torch.cat([steps[:, :, -1], visible[:, :, -1]], 2)[:, None]
        others = torch.cat([apart, theirs.expand(-1, count, -1, -1)], 3)
        others = others * dropout(torch.ones_like(apart[..., :1]), _OTHERS_HIDDEN, self.training)
        others = pad(others, (0, 0, 0, len(self.speed) - count))
        own = 8 * noisy, 2 * steps.flatten(2), 2 - 2 * visible[..., 0], others.flatten(2) / 4
        # An action may take effect late, so the last switches count too.
        code = torch.cat([codes[:, -1], codes[:, 1:].diff(dim=1).flatten(1)], 1)
        hidden = torch.cat([*own, code[:, None].expand(-1, count, -1) / 2], 2).transpose(0, 1)
        for layer, weight in enumerate(self.weights):
            hidden, weight = silu(hidden) if layer else hidden, _DYNAMICS_GAIN * weight[0]
            hidden = torch.baddbmm(weight[:count, -1:], hidden, weight[:count, :-1])
        made = hidden.transpose(0, 1).unflatten(2, (_COMPONENTS, -1))
        logit, shown, offset, of_last, of_mean, log_std = made.split([1, 1, 2, 2, 2, 2], 3)
        # Multiples of the earlier steps can go on, stop or bounce at any speed.
        mean = offset + of_last * steps[:, :, -1:] + (0.5 + of_mean) * steps.mean(2, keepdim=True)
        mean = torch.cat([mean[:, :, :-1], (offset[:, :, -1:] / 4 - place[:, :, None]) / speed], 2)
        std = (log_std - 1).clamp(-6, 2).exp()
        std = torch.cat([std[:, :, :-1], std[:, :, -1:] / speed / 2], 2)
        return logit[..., 0], mean, std, 4 * shown[..., 0] + 2


def _windows(values: Tensor) -> Tensor:
    """Map (B, T, ...) to (B, T, LAGS, ...): the values up to each, padded with the first."""
    steps = torch.arange(values.shape[1], device=values.device)[:, None]
    return values[:, (steps + torch.arange(1 - LAGS, 1, device=values.device)).clamp(min=0)]


class Templates(nn.Module):
    """A learned picture of each object, with its opacity and its depth.

    Args:
        size: (H, W) of a frame. A template has half of the longer side.
    """

    def __init__(self, objects: int, channels: int, size: tuple[int, ...]) -> None:
        super().__init__()
        self.size, side = size, max(size) // 2
        offsets = (torch.arange(side) - (side - 1) / 2) / side
        disc = (1 - 16 * torch.hypot(offsets[:, None], offsets)) / _TEMPLATE_GAIN
        self.colour = nn.Parameter(torch.zeros(1, objects, channels, side, side))
        self.opacity = nn.Parameter(disc.repeat(1, objects, 1, 1, 1))
        self.depth = nn.Parameter(torch.zeros(1, objects, 1, 1, 1))

    def forward(self, states: Tensor) -> tuple[Tensor, Tensor]:
        """Draw objects in states (B, K, 3). Return their colour and their opacity, (B, ·, H, W)."""
        colour, opacity, depth = (
            _TEMPLATE_GAIN * each[0, : states.shape[1]]
            for each in (self.colour, self.opacity, self.depth)
        )
        opacity = opacity.sigmoid()
        weight = opacity * depth.clamp(-2, 2).exp()
        layers = torch.cat([opacity, weight, weight * (0.5 + colour / 4)], 1)
        places = states[..., :2].where(states[..., 2:] > 0, -1)
        rows, columns = map(self._interpolation, places.unbind(2), self.size)
        # Two products of matrices shift all templates, and add them up.
        across = layers.transpose(1, 2).flatten(1, 2) @ columns.mT
        across = across.unflatten(2, (layers.shape[2], layers.shape[1]))
        drawn = rows.transpose(1, 2).flatten(2) @ across.flatten(1, 2).flatten(2)
        drawn = drawn.unflatten(2, (layers.shape[1], -1)).transpose(1, 2).contiguous()
        return drawn[:, 2:] / (drawn[:, 1:2] + 1e-4), drawn[:, :1].clamp(max=1)

    def _interpolation(self, centres: Tensor, pixels: int) -> Tensor:
        """Return (B, K, pixels, side): the linear weights of a template's pixels in a frame's."""
        side, device = self.colour.shape[-1], centres.device
        apart = torch.arange(pixels, device=device)[:, None] - torch.arange(side, device=device)
        return (1 - (apart + side / 2 - pixels * centres[..., None, None]).abs()).relu()
