"""The experimental design: each sequence's unit and group, and paired or unpaired contrasts."""

from itertools import combinations
from pathlib import Path

import numpy as np
from attrs import frozen

from seqdis.core import InputError
from seqdis.core.data.column_names import listed
from seqdis.core.data.sequences import Array

MAX_GROUPS = 8


@frozen(kw_only=True, eq=False)
class Contrast:
    """Two groups, and the samples of each. If they are `paired`, the same units stand in order."""

    groups: tuple[str, str]
    first: Array
    second: Array
    paired: bool


@frozen(kw_only=True, eq=False)
class Design:
    """A sample is all the sequences of one unit in one group. There are M, of N sequences.

    Attributes:
        sample_of: (N,) the sample that each sequence belongs to.
        units: (M,) the unit of each sample.
        groups: (M,) the group of each sample.
        contrasts: One for every two groups.
    """

    sample_of: Array
    units: Array
    groups: Array
    contrasts: tuple[Contrast, ...]


def design_of(units: Array, groups: Array, meta: Path, by: str, unit: str) -> Design:
    """Take each sequence's unit and group. Refuse a design that has no valid permutation test."""
    samples, sample_of = np.unique(np.c_[groups, units], axis=0, return_inverse=True)
    groups, units = samples.T
    names = np.unique(groups).tolist()
    if not 2 <= len(names) <= MAX_GROUPS:
        raise InputError(
            f"{meta}: a comparison takes 2 to {MAX_GROUPS} groups, but the column '{by}' "
            f"gives the sequences {len(names)}: {listed(names)}."
        )
    contrasts = []
    for a, b in combinations(names, 2):
        first, second = np.flatnonzero(groups == a), np.flatnonzero(groups == b)
        shared = np.intersect1d(units[first], units[second])
        alone = np.setxor1d(units[first], units[second])
        if len(shared) and len(alone):
            raise InputError(
                f"{meta}: the {unit} {listed(shared)} is in both '{a}' and '{b}', but "
                f"{listed(alone)} is in only one. Either every {unit} is in both groups, or none "
                "is. If different ones share a name, rename them."
            )
        contrasts.append(Contrast(groups=(a, b), first=first, second=second, paired=not len(alone)))
    return Design(
        sample_of=sample_of.ravel(), units=units, groups=groups, contrasts=tuple(contrasts)
    )
