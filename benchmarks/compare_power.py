"""How often `seqdis compare` finds a planted difference, and how often one that is not there.

Each animal has 400 bouts, in a random order of the policies. Their lengths are gamma of shape 4,
and each animal's mean length of each policy is off by a log-normal 15%. In the second group, the
bouts of policy 0 are longer, or policy 1 follows it more often. For the second table the groups
have no such difference, but the animals of the first are off by 45%.
"""

import argparse
from pathlib import Path

import numpy as np
from measured import print_header, print_row
from scipy import stats

from seqdis.cli import comparison_figure
from seqdis.cli.comparison.design import design_of
from seqdis.cli.comparison.permutation import ALPHA
from seqdis.cli.comparison.result import Comparison, compare_segments
from seqdis.core import write
from seqdis.core.data.sequences import Array
from seqdis.core.inference.segments import Segments

BOUTS, SHAPE, SPREAD, MEAN_STEPS = 400, 4, 0.15, 20
# Policies, animals in each group, and whether the same animals are in both.
SIZES = [(20, 4, False), (20, 5, False), (20, 6, False), (20, 10, False), (20, 6, True)]
SIZES += [(5, 5, False), (50, 5, False)]
# Animals in the first group, which varies more, and in the second.
UNEQUAL = [(5, 5), (10, 10), (4, 10), (10, 4)]


def path_of(random: np.random.Generator, means: Array, longer: float, onward: float) -> Array:
    """Return the policy of each step of one recording."""
    policies = len(means)
    order = [int(random.integers(policies))]
    jumps, led = random.integers(1, policies, BOUTS - 1), random.random(BOUTS - 1) < onward
    for jump, follows in zip(jumps.tolist(), led.tolist(), strict=True):
        order.append(1 if follows and order[-1] == 0 else (order[-1] + jump) % policies)
    own = means[order] * np.where(np.equal(order, 0), longer, 1)
    return np.repeat(order, np.ceil(random.gamma(SHAPE, own / SHAPE)).astype(int))


def study(
    seed: int,
    policies: int,
    animals: int | tuple[int, int],
    paired: bool,
    longer: float = 1,
    onward: float = 0,
    spread: float = SPREAD,
) -> Comparison:
    """Simulate and compare. `spread` is that of the first group."""
    random, sizes = np.random.default_rng(seed), np.broadcast_to(animals, 2)
    units = np.arange(sizes.sum()) % (sizes[0] if paired else sizes.sum())
    groups, spreads = np.repeat(["control", "treated"], sizes), np.repeat([spread, SPREAD], sizes)
    means = MEAN_STEPS * random.lognormal(0, spreads[:, None], (len(units), policies))[units]
    paths = [path_of(random, own, 1, 0) for own in means[: sizes[0]]]
    paths += [path_of(random, own, longer, onward) for own in means[sizes[0] :]]
    times = np.concatenate([np.arange(len(path)) for path in paths])
    segments = Segments(
        ids=np.arange(len(paths)),
        lengths=np.array([len(path) for path in paths]),
        times=times,
        policy=np.concatenate(paths),
        probability=np.broadcast_to(1 / policies, (len(times), policies)),
        filled=np.zeros(len(times), bool),
        begins=times == 0,
    )
    design = design_of(units.astype(str), groups, Path("simulation"), "group", "animal")
    return compare_segments(segments, design, "animal")


def alarms(result: Comparison) -> list[bool]:
    """Whether the overall test, any test of use and any of transitions is significant."""
    tests = result.tests.columns()
    found = tests["family"][tests["significant"]]
    return [result.overall_p <= ALPHA, "use" in found, "transitions" in found]


def welch_alarm(result: Comparison) -> bool:
    """Whether Welch's test with Holm's correction finds any difference of use."""
    values = result.measures.log_bouts[:, result.measures.family == "use"]
    (contrast,) = result.design.contrasts
    groups = values[contrast.first], values[contrast.second]
    p = stats.ttest_ind(*groups, equal_var=False, nan_policy="omit").pvalue
    return bool(p.min() * len(p) <= ALPHA)


def finds(result: Comparison, measure: str) -> list[bool]:
    """Whether the first row of `measure`, the planted one, and the overall test are significant."""
    tests = result.tests.columns()
    return [tests["significant"][tests["measure"] == measure][0], result.overall_p <= ALPHA]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=200, help="five times as many for no effect")
    parser.add_argument("--figure", type=Path, help="only draw one small study")
    options = parser.parse_args()
    if options.figure:
        write(comparison_figure(study(1, 4, 8, False, longer=2, onward=0.4)), options.figure)
    else:
        print_power(options.studies)
        print()
        print_unequal_spreads(5 * options.studies)


def print_power(studies: int) -> None:
    effects = [("bout_steps", 1.5, 0.0), ("bout_steps", 2, 0), ("bout_steps", 4, 0)]
    effects += [("transition", 1, 0.5)]
    print_header(
        *("Policies", "Animals", "Bouts × 1.5", "Bouts × 2", "Bouts × 4", "Transition"),
        "False alarms: overall, use, transitions",
    )
    for size in SIZES:
        cells = []
        for measure, longer, onward in effects:
            found = [finds(study(seed, *size, longer, onward), measure) for seed in range(studies)]
            cells.append("{:.0%} ({:.0%})".format(*np.mean(found, 0)))
        false = np.mean([alarms(study(seed, *size)) for seed in range(5 * studies)], 0)
        policies, animals, paired = size
        design = f"{animals}, paired" if paired else f"{animals} against {animals}"
        print_row(policies, design, *cells, ", ".join(f"{share:.1%}" for share in false))


def print_unequal_spreads(studies: int) -> None:
    print_header("Animals", "Overall", "Use", "Transitions", "Use, by Welch and Holm alone")
    for animals in UNEQUAL:
        results = (study(seed, 20, animals, False, spread=3 * SPREAD) for seed in range(studies))
        false = np.mean([[*alarms(result), welch_alarm(result)] for result in results], 0)
        print_row("{} against {}".format(*animals), *(f"{share:.1%}" for share in false))


if __name__ == "__main__":
    main()
