"""Which policy each generated step follows."""

import re
from collections.abc import Sequence

import numpy as np

from seqdis.core.data.sequences import Array
from seqdis.core.errors import InputError, suggest

DEFAULT_LENGTH = 16
MAX_LENGTH = 10_000
PolicySchedule = str | int | Sequence[int] | Array

_STRETCH = re.compile(r"\s*(-?\d{1,9})\s*(?::\s*(\d{1,9})\s*)?")


def checked_length(length: int | None) -> int:
    """Return how many steps to generate."""
    if length is not None and not 1 <= length <= MAX_LENGTH:
        raise InputError(f"Between 1 and {MAX_LENGTH:,} steps can be generated, not {length:,}.")
    return length or DEFAULT_LENGTH


def expand(
    schedule: PolicySchedule, policies: int, length: int | None, names: Sequence[str] = ()
) -> Array:
    """Return the policy of every step, as (S,), or as (N, S) if it was given for each sequence.

    "0:8,2:8" is 8 steps of policy 0, then 8 of policy 2. A bare policy lasts `length` steps.
    In text, one of `names` can stand for a policy's number.
    """
    steps = _parse(schedule, length, names) if isinstance(schedule, str) else np.asarray(schedule)
    if steps.ndim == 0:
        steps = np.full(checked_length(length), steps)
    if steps.dtype.kind not in "iu" or steps.ndim > 2:
        raise InputError("A policy schedule holds whole numbers, shaped (steps,) or (N, steps).")
    if checked_length(steps.shape[-1]) != length and length is not None:
        raise InputError(f"The policy schedule has {steps.shape[-1]} steps, not {length}.")
    if (unknown := steps[(steps < 0) | (steps >= policies)]).size:
        raise InputError(f"There is no policy {unknown[0]}: this run has 0 to {policies - 1}.")
    return steps.astype(np.int64)


def keeping(own: Array, length: int | None) -> Array:
    """Return (N, S): the schedule in which each sequence keeps its `own` policy, (N,)."""
    return own[:, None].repeat(checked_length(length), axis=1)


def for_each(steps: Array, sequences: int) -> Array:
    """Return what `expand` gave as (N, S)."""
    if steps.ndim == 2 and len(steps) != sequences:
        raise InputError(f"{len(steps)} schedules do not fit {sequences} sequences.")
    return np.broadcast_to(steps, (sequences, steps.shape[-1]))


def _numbered(stretch: str, text: str, names: Sequence[str]) -> str:
    name, colon, steps = (part.strip() for part in stretch.partition(":"))
    if name and name in names:
        return f"{names.index(name)}{colon}{steps}"
    if name[:1].isalpha():
        advice = suggest(name, filter(None, names)) if names else "Give names with: seqdis name."
        raise InputError(
            f"'{text}' is not a policy schedule: no policy is called '{name}'. {advice}"
        )
    return stretch


def _parse(text: str, length: int | None, names: Sequence[str]) -> Array:
    parts = [_numbered(part, text, names) for part in text.split(",")]
    stretches = [match for part in parts if (match := _STRETCH.fullmatch(part))]
    if len(parts) == len(stretches) == 1 and stretches[0][2] is None:
        return np.full(checked_length(length), int(stretches[0][1]))
    counts = [int(match[2] or 0) for match in stretches]
    if len(stretches) < len(parts) or 0 in counts:
        raise InputError(
            f"'{text}' is not a policy schedule. Write POLICY:STEPS with commas between, "
            "such as 0:8,2:8 for 8 steps of policy 0 and then 8 of policy 2."
        )
    checked_length(sum(counts))
    return np.repeat([int(match[1]) for match in stretches], counts)
