"""Styles, the continuous latents beside a policy: what a model offers, and asking for one."""

import math
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from attrs import frozen

from seqdis.core.data.sequences import Array
from seqdis.core.errors import InputError

StyleChoice = str | Mapping[int | str, float]

# In standard deviations. A generator has trained on nothing further out.
_FARTHEST = 6


@frozen(kw_only=True, eq=False)
class StyleRuns:
    """The styles of consecutive rows, run-length encoded in M runs.

    Attributes:
        first: (M,) the row at which each run starts.
        posterior: (M, 2, Z) the mean and the log deviation.
        names: What each latent is called, "" if it is off.
    """

    first: Array
    posterior: Array
    names: tuple[str, ...]

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(
            first=np.concatenate([part.first for part in parts]),
            posterior=np.concatenate([part.posterior for part in parts]),
            names=parts[0].names,
        )

    @classmethod
    def of(cls, by_row: Array, start: int, names: tuple[str, ...]) -> Self:
        """Compress (R, 2, Z), whose first row is `start`."""
        first = np.flatnonzero(np.r_[True, (by_row[1:, 0] != by_row[:-1, 0]).any(1)])
        return cls(first=start + first, posterior=by_row[first], names=names)

    def over(self, first: Array, stop: Array) -> Array:
        """Return (N, 2, Z): the mean over the rows from each `first` up to its `stop`."""
        whole = np.diff(self.first)[:, None, None] * self.posterior[:-1].astype(float)
        before = np.pad(whole, ((1, 0), (0, 0), (0, 0))).cumsum(0)

        def total(rows: Array) -> Array:
            run = np.searchsorted(self.first, rows, side="right") - 1
            return before[run] + (rows - self.first[run])[:, None, None] * self.posterior[run]

        return ((total(stop) - total(first)) / (stop - first)[:, None, None]).astype(np.float32)


def style_columns(mean: Array | None) -> dict[str, Array]:
    return {} if mean is None else {f"z_{latent}": own for latent, own in enumerate(mean.T)}


def style_arrays(mean: Array | None, log_std: Array | None) -> dict[str, Array]:
    return {} if mean is None or log_std is None else {"mean": mean, "log_std": log_std}


def chosen_style(choice: StyleChoice, names: tuple[str, ...]) -> Array:
    """Return (Z,) from "0=+1.5,size=-1" or its dict, with NaN for what is not set."""
    if isinstance(choice, str):
        settings: Mapping[Any, Any] = dict(part.partition("=")[::2] for part in choice.split(","))
    else:
        settings = choice
    latents = {
        key: latent
        for latent, name in enumerate(names)
        for key in (str(latent), f"z_{latent}", name) * bool(name)
    }
    style = np.full(len(names), np.nan, np.float32)
    for key, value in settings.items():
        if (latent := latents.get(str(key).strip())) is None:
            known = ", ".join(f"{index} ({name})" for index, name in enumerate(names) if name)
            raise InputError(f"'{key}' is no latent of style that is on. This run has {known}.")
        style[latent] = _deviations(key, value)
    return style


def _deviations(key: int | str, value: float | str) -> float:
    try:
        number = float(value)
    except ValueError:
        number = math.nan
    if not abs(number) <= _FARTHEST:
        raise InputError(
            f"The style {key} takes a number of deviations from -{_FARTHEST} to {_FARTHEST}, as "
            f"in {key}=+1.5, not '{value}'."
        )
    return number
