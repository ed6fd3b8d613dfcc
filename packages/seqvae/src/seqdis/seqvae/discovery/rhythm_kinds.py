"""Parting pieces of rhythm by their form, and then at gaps in their style."""

import numpy as np
from attrs import evolve

from seqdis.core.data.sequences import Array
from seqdis.seqvae.discovery.forms import Forms
from seqdis.seqvae.discovery.gaps import gapped_clusters, widest_gap
from seqdis.seqvae.discovery.grouping import renumbered
from seqdis.seqvae.discovery.neighbours import Points
from seqdis.seqvae.discovery.traits import RESOLUTION
from seqdis.seqvae.discovery.tuning import Tuning


def plain_kinds(
    forms: Forms, wanted: int | None, tuning: Tuning, random: np.random.Generator
) -> Array | None:
    """Return the kind of each piece, if gaps part as many as are wanted, or all are of one."""
    kinds = by_form(forms, None, tuning, random)
    if kinds is None and not _have_one_form(forms, tuning):
        return None
    kinds = np.zeros(len(forms.whole), int) if kinds is None else kinds
    kinds = _split_at_gaps(forms, kinds, wanted or tuning.most_policies, tuning)
    if not wanted or kinds.max() + 1 == wanted:
        return kinds
    return by_form(forms, wanted, tuning, random) if kinds.max() >= wanted else None


def by_form(
    forms: Forms, count: int | None, tuning: Tuning, random: np.random.Generator
) -> Array | None:
    """Cluster the forms. If their number is given, they may touch."""
    sample = forms.whole[random.permutation(len(forms.whole))[: tuning.gap_points]]
    strict = evolve(tuning, least_gap=tuning.least_form_gap)
    if (clusters := gapped_clusters(sample, count, True, strict, random)) is None:
        return None
    kinds = renumbered(clusters[Points(sample).nearest(forms.whole)[0]])
    return kinds if _halves_agree(forms, kinds) >= tuning.steady_share else None


def _halves_agree(forms: Forms, kinds: Array) -> float:
    """The share of halves that lie nearest to their own kind. Pieces may hold a mixture."""
    centres = np.stack([forms.whole[kinds == kind].mean(0) for kind in range(kinds.max() + 1)])
    return float(np.mean([Points(centres).nearest(half)[0] == kinds for half in forms.halves]))


def _have_one_form(forms: Forms, tuning: Tuning) -> bool:
    """Whether all are rhythms whose forms differ only as far as noise blurs a small or fast one."""
    style = np.c_[np.ones(len(forms.whole)), forms.traits.tempo, forms.traits.size]
    terms = (style[:, :, None] * style[:, None]).reshape(len(style), -1)
    early, late = (half - terms @ np.linalg.lstsq(terms, half)[0] for half in forms.halves)
    regular = np.quantile(forms.regularity, 1 - tuning.steady_share) > tuning.least_regularity
    return bool(regular and np.mean(np.sum(early * late, 1)) < tuning.same_form**2)


def _split_at_gaps(forms: Forms, kinds: Array, most: int, tuning: Tuning) -> Array:
    """Walking and running have one form, but no tempo lies between them."""
    lines = [
        (line, resolution)
        for name, resolution in RESOLUTION.items()
        for line in getattr(forms.traits, name).T
    ]
    while (count := kinds.max() + 1) < most:
        (width, place), kind, index = max(
            (widest_gap(line[kinds == kind], resolution, tuning), kind, index)
            for kind in range(count)
            for index, (line, resolution) in enumerate(lines)
        )
        if width < tuning.least_style_gap:
            break
        kinds = np.where((kinds == kind) & (lines[index][0] > place), count, kinds)
    return kinds
