"""Data augmentation: scaled and shifted windows, corrupted histories, and spliced policies.

A clean history reveals its policy, so a model that trained on no other would ignore the code.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from seqdis.core.data.partners import Relation

# The shares of windows that fade into another, and whose first codes are hidden.
_SPLICED, _CODE_DROPOUT = 0.15, 0.5
# The most noise on a history, in standard deviations of the data.
_MAX_NOISE = 0.7
# The most that a history is scaled and shifted, in log size and in deviations of its window.
_MAX_DRIFT = 0.8
# The most that an animal is taught to turn after its partner in a step, in deviations.
_MAX_TURNING = 2.0


class Augmented(NamedTuple):
    """Training windows.

    Attributes:
        states: (B, T, size + inputs), NaN where missing.
        codes: (B, T, E) the code that led to each.
        corruption: (B, T, size) is added to the history, and the waypoint has to undo it.
        added_std: (B, 1, size) the error of a waypoint that is due to the augmentation alone.
    """

    states: Tensor
    codes: Tensor
    corruption: Tensor | None = None
    added_std: Tensor | None = None


def scaled_and_shifted(states: Tensor, spread: Tensor, amount: float) -> Tensor:
    """Shift each dimension of each window (B, T, D), and scale its motion, by about `amount`."""
    mean = states.nanmean(1, keepdim=True)
    gain = (amount * (torch.randn_like(mean) + torch.randn_like(mean[..., :1]))).exp()
    return mean + gain * (states - mean) + amount * spread * torch.randn_like(mean)


def noise_and_mixup(states: Tensor, spread: Tensor | float, share: float) -> Tensor:
    """Return a corruption: noise, and for a `share` of windows, a pull towards another window."""
    amplitude, pull, chance = torch.rand(3, len(states), 1, 1, device=states.device)
    noise = _MAX_NOISE * amplitude * spread * torch.randn_like(states)
    return noise + pull.sqrt() * (chance < share) * (states.roll(2, 0) - states).nan_to_num()


def drift(states: Tensor) -> Tensor:
    """Return a corruption of each window's gain and offset, such as a roll-out accumulates."""
    motion = (states - states.nanmean(1, keepdim=True)).nan_to_num()
    amount = _MAX_DRIFT * torch.rand_like(motion[:, :1, :1])
    gain = (amount * (torch.randn_like(amount) + torch.randn_like(motion[:, :1])) / 2**0.5).expm1()
    return gain * motion + amount * motion.std(1, keepdim=True) * torch.randn_like(motion[:, :1])


def partner_rotated(states: Tensor, size: int, turning_scale: float) -> tuple[Tensor, Tensor]:
    """Rotate the partner of each window round the animal, which must then turn after it.

    A bearing gives its policy away, for an animal that chases has its partner ahead. Return the
    states, whose inputs begin with a `Relation`, and a corruption that keeps the past's turning.
    """
    # Most angles are small, for after a large one an animal that circles may go either way round.
    share = 2 * torch.rand_like(states[..., :1, 0]) - 1
    angle = torch.pi * share * share.abs()
    states, corruption = states.clone(), torch.zeros_like(states[..., :size])
    for name in ("forward", "heading_cos", "speed_forward"):
        at = size + Relation._fields.index(name)
        x, y = states[..., at : at + 2].clone().unbind(-1)
        states[..., at] = x * angle.cos() - y * angle.sin()
        states[..., at + 1] = x * angle.sin() + y * angle.cos()
    corruption[..., -1] = -(angle / turning_scale).clamp(-_MAX_TURNING, _MAX_TURNING)
    states[..., :size] -= corruption
    return states, corruption


def spliced(states: Tensor, codes: Tensor, fade_steps: int) -> tuple[Tensor, Tensor]:
    """Cross-fade some windows into the next, and drop the codes (B, T, E) at the start of some.

    Recordings show only a few of the changes that a user may ask for, and clips show none. A
    context is too short to tell its policy, so it is read under the code 0.
    """
    size, length, _ = codes.shape
    steps = torch.arange(length, device=codes.device)
    chances = torch.rand(3, size, 1, device=codes.device)
    # Squared, for most contexts are short.
    change = 1 + (chances[0].square() * length / 2).long()
    other_states, other_codes = states.roll(1, 0), codes.roll(1, 0)
    differs = (codes != other_codes).any(-1).gather(1, change - 1)
    chosen = (chances[1] < _SPLICED) & differs
    done = ((steps - change + 1) / min(fade_steps, max(1, length // 4))).clamp(0, 1) * chosen
    done = (done.square() * (3 - 2 * done))[..., None]
    faded = states.lerp(other_states, done).where(done > 0, states).where(done < 1, other_states)
    codes = other_codes.where((chosen & (steps >= change))[..., None], codes)
    return faded, codes * ((chances[2] >= _CODE_DROPOUT) | (steps >= change))[..., None]
