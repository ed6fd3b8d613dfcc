"""Data augmentation: scaled and shifted windows, corrupted histories, and spliced policies."""

import torch
from torch import Tensor

from seqdis.core.data.partners import Relation
from seqdis.seqvae.generators.transition.tuning import TUNING


def varied(states: Tensor, spread: Tensor, amount: float) -> Tensor:
    """Shift each number of each window (B, T, D), and scale its motion, by about `amount`."""
    mean = states.nanmean(1, keepdim=True)
    gain = (amount * (torch.randn_like(mean) + torch.randn_like(mean[..., :1]))).exp()
    return mean + gain * (states - mean) + amount * spread * torch.randn_like(mean)


def astray(states: Tensor, spread: Tensor | float, share: float) -> Tensor:
    """Return a corruption of the history: noise, and for a `share` of windows, mixup.

    A clean history reveals its policy, so a model trained on no other would ignore the code.
    """
    amplitude, pull, chance = torch.rand(3, len(states), 1, 1, device=states.device)
    noise = TUNING.noise * amplitude * spread * torch.randn_like(states)
    return noise + pull.sqrt() * (chance < share) * (states.roll(2, 0) - states).nan_to_num()


def off_style(states: Tensor) -> Tensor:
    """Return a corruption of the history that changes the size and level of some windows.

    A roll-out drifts so, and only the style that it is conditioned on can bring it back.
    """
    motion = (states - states.nanmean(1, keepdim=True)).nan_to_num()
    amount = TUNING.off_style * torch.rand_like(motion[:, :1, :1])
    gain = (amount * (torch.randn_like(amount) + torch.randn_like(motion[:, :1])) / 2**0.5).expm1()
    return gain * motion + amount * motion.std(1, keepdim=True) * torch.randn_like(motion[:, :1])


def misdirected(states: Tensor, size: int, turning_scale: float) -> tuple[Tensor, Tensor]:
    """Swing the partner of each window round the animal, which must then turn after it.

    A bearing gives its policy away, for an animal that chases has its partner ahead. Return the
    states, whose inputs begin with a `Relation`, and a corruption that keeps the past's turning.
    """
    angle = torch.pi * (2 * torch.rand_like(states[..., :1, 0]) - 1)
    states, corruption = states.clone(), torch.zeros_like(states[..., :size])
    for name in ("forward", "heading_cos", "speed_forward"):
        at = size + Relation._fields.index(name)
        x, y = states[..., at : at + 2].clone().unbind(-1)
        states[..., at] = x * angle.cos() - y * angle.sin()
        states[..., at + 1] = x * angle.sin() + y * angle.cos()
    corruption[..., -1] = -(angle / turning_scale).clamp(-TUNING.turn, TUNING.turn)
    states[..., :size] -= corruption
    return states, corruption


def with_changes(states: Tensor, codes: Tensor, fade_steps: int) -> tuple[Tensor, Tensor]:
    """Fade some windows into the next one, and hide the codes (B, T, E) at the start of some.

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
    spliced = (chances[1] < TUNING.spliced) & differs
    done = ((steps - change + 1) / min(fade_steps, max(1, length // 4))).clamp(0, 1) * spliced
    done = (done.square() * (3 - 2 * done))[..., None]
    faded = states.lerp(other_states, done).where(done > 0, states).where(done < 1, other_states)
    codes = other_codes.where((spliced & (steps >= change))[..., None], codes)
    return faded, codes * ((chances[2] >= TUNING.code_dropout) | (steps >= change))[..., None]
