"""`compare`: from a run, its recordings and a table of groups to tested differences."""

import itertools
import os
from pathlib import Path

import numpy as np
from attrs import evolve, field, frozen
from scipy import stats

from seqdis.cli.comparison.design import Design, design_of
from seqdis.cli.comparison.measures import Bin, Measures, measure
from seqdis.cli.comparison.multiple_testing import joint_tests
from seqdis.cli.comparison.permutation import ALPHA, compare_units, min_p
from seqdis.cli.report.contrasts import words_for_styles
from seqdis.cli.stored import required_source
from seqdis.core import InputError, Run, SegmentsPolicies
from seqdis.core.data.sequences import Array
from seqdis.core.data.tabular import Table
from seqdis.core.inference.segments import Segments
from seqdis.core.reading.dataset import Data
from seqdis.data.readers.meta import read_meta


@frozen(kw_only=True, eq=False)
class Comparison:
    """How the groups differ.

    Attributes:
        overall_p: The p of no difference in any measure between any groups. NaN if none varies.
        tests: A row for each measure and each two groups.
        units: A row for each measure of each unit in each group.
        unit: What the units are, such as "animal".
        names: What the policies are called, "" where they have no name.
        warnings: Why a real difference could not be found.
        styles: What a higher value means, for the measures of style that visibly change the data.
    """

    overall_p: float
    tests: Table
    units: Table
    unit: str
    names: tuple[str, ...]
    warnings: tuple[str, ...]
    design: Design
    measures: Measures
    bins: Bin | None = None
    styles: dict[str, str] = field(factory=dict)


def compare(
    run: Run,
    data: Data | None = None,
    *,
    meta: str | os.PathLike[str],
    by: str,
    unit: str,
    bin: str | int | None = None,
    encoding: str = "utf-8",
) -> Comparison:
    """Test whether the groups in the column `by` of `meta` differ, with one sample for each `unit`.

    Args:
        data: By default all that the run was given, and not only its held-out part.
        bin: Also compare the shares in bins of this length, such as "5min", or of so many steps.
        encoding: That of `meta`.
    """
    bins = None if bin is None else Bin.parsed(bin)
    sequences = run.read(required_source(run) if data is None else data)
    if not run.offers(SegmentsPolicies):
        raise InputError(f"The model in {run.path} has no policies to compare.")
    about = read_meta(Path(meta), sequences.ids, [by, unit], encoding)
    design = design_of(about[unit], about[by], Path(meta), by, unit)
    segments = run.segment(sequences)
    result = compare_segments(segments, design, unit, bins)
    if not any(run.style_names):
        return result
    # Resampled data has fewer steps than rows.
    if sequences.covers is not None:
        segments = run.segment(sequences := evolve(sequences, covers=None))
    words = words_for_styles(sequences, segments, run.description)
    return evolve(result, styles={f"style_{name}": own for name, own in words.items()})


def compare_segments(
    segments: Segments, design: Design, unit: str, bins: Bin | None = None
) -> Comparison:
    """Test every two groups. They share the level of each family of measures equally."""
    measures = measure(segments, design.sample_of, bins)
    names = segments.names or ("",) * segments.policies
    count, contrasts = len(measures.kind), design.contrasts

    def about(times: int) -> dict[str, Array]:
        named = {"name": np.array(names)[measures.policy]} if segments.names else {}
        to = np.where(measures.to < 0, "", measures.to.astype(str))
        columns = {"measure": measures.kind, "policy": measures.policy, **named, "to": to}
        if bins:
            start = np.where(measures.bin < 0, np.nan, measures.bin * bins.length)
            columns |= {f"start_{bins.unit}": start, f"end_{bins.unit}": start + bins.length}
        return {name: np.tile(column, times) for name, column in columns.items()}

    results = [
        compare_units(measures.values[each.first], measures.values[each.second], paired=each.paired)
        for each in contrasts
    ]
    found = {name: np.concatenate([result[name] for result in results]) for name in results[0]}
    tested, q = ~np.isnan(found["p"]), found["p"].copy()
    if tested.any():
        q[tested] = stats.false_discovery_control(found["p"][tested])
    values = measures.log_bouts
    joint = [
        joint_tests(values[each.first], values[each.second], measures.family, paired=each.paired)
        for each in contrasts
    ]
    # Bout lengths are corrected on a log scale, so a corrected p could fall below the plain one.
    corrected = np.maximum(np.concatenate([each.corrected for each in joint]), found["p"])
    corrected = np.minimum(corrected * len(contrasts), 1)
    overall = np.minimum(np.fmin.reduce([each.overall for each in joint]) * len(contrasts), 1)
    difference = found["mean_b"] - found["mean_a"]
    tests = about(len(contrasts)) | {
        "group_a": np.repeat([each.groups[0] for each in contrasts], count),
        "group_b": np.repeat([each.groups[1] for each in contrasts], count),
        "paired": np.repeat([each.paired for each in contrasts], count),
        **{name: found[name].astype(int) for name in ("units_a", "units_b")},
        **{name: found[name] for name in ("mean_a", "mean_b")},
        "difference": difference,
        "hedges_g": found["effect"],
        "p": found["p"],
        "q": q,
        "significant": corrected <= ALPHA,
        "family": np.tile(measures.family, len(contrasts)),
        "p_corrected": corrected,
        "ci_low": difference - found["margin"],
        "ci_high": difference + found["margin"],
    }
    units = {
        "unit": design.units.repeat(count),
        "group": design.groups.repeat(count),
        **about(len(design.units)),
        "value": measures.values.ravel(),
    }
    return Comparison(
        overall_p=float(overall),
        tests=Table(tests),
        units=Table(units),
        unit=unit,
        names=names,
        warnings=_power_warnings(design, bool(tested.any()), unit),
        design=design,
        measures=measures,
        bins=bins,
    )


def _power_warnings(design: Design, tested: bool, unit: str) -> tuple[str, ...]:
    warnings, level = [], ALPHA / len(design.contrasts)
    for each in design.contrasts:
        sizes = len(each.first), len(each.second)
        if min(sizes) < 2 or min_p(*sizes, each.paired) > level:
            needed = next(n for n in itertools.count(2) if min_p(n, n, each.paired) <= level)
            warnings.append(
                f"Too few units ({unit}) for any result to be significant: '{each.groups[0]}' has "
                f"{sizes[0]} and '{each.groups[1]}' has {sizes[1]}. That takes "
                f"{needed} {'pairs' if each.paired else 'in each group'}."
            )
    if not warnings and not tested:
        return (f"Nothing could be tested: no measure differs from one {unit} to another.",)
    return tuple(warnings)
