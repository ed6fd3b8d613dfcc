import csv
from itertools import groupby, pairwise
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from attrs import evolve
from report.stairs import RISES, planted_path, write_study
from scipy import stats

from seqdis.cli import compare, comparison_figure
from seqdis.cli.comparison.design import design_of
from seqdis.cli.comparison.result import compare_segments
from seqdis.core import train, write

ANIMALS = [f"m{number:02}" for number in range(14)]
GROUPS = {animal: "=control" if number < 7 else "treated" for number, animal in enumerate(ANIMALS)}


def write_meta(rows, file="animals.csv"):
    Path(file).write_text("\n".join(["recording,animal,group", *map(",".join, rows)]))


def read_rows(file):
    with Path(file).open(newline="") as text:
        return list(csv.DictReader(text))


@pytest.fixture
def study(command, with_stairs):
    """Two recordings of each animal. The treated climb for twice as long."""
    random = np.random.default_rng(0)
    paths = {
        f"{animal}-{day}": planted_path(random, 24, (6, 6 + 8 * (group == "treated"), 6))
        for animal, group in GROUPS.items()
        for day in "ab"
    }
    train("stairs", data=write_study(Path("study.csv"), paths), out="run")
    write_meta((name, name[:3], GROUPS[name[:3]]) for name in paths)
    return paths


def run_compare(command, *more, out="fig.svg", by="group"):
    columns = "--by", by, "--unit", "animal"
    return command("compare", "run", "--meta", "animals.csv", *columns, "--out", out, *more)


def test_a_planted_difference_is_found_from_each_animals_own_numbers(study, command):
    result = run_compare(command, "--json").json
    found = {(test["measure"], test["policy"]) for test in result["tests"] if test["significant"]}
    # The time that climbing gains is lost by the other policies, so their shares differ too.
    assert found - {("share", 0), ("share", 2)} == {("bout_steps", 1), ("share", 1)}
    assert {(test["units_a"], test["units_b"]) for test in result["tests"]} == {(7, 7)}
    assert result["warnings"] == []
    assert result["overall"]["significant"] and result["overall"]["p"] < 0.01
    for test in result["tests"]:
        assert test["significant"] == (test["p_corrected"] <= 0.05)
        assert test["ci_low"] < test["difference"] < test["ci_high"]
        assert (test["family"] == "transitions") == (test["measure"] == "transition")
    rows = read_rows("fig-units.csv")
    assert len(rows) == 14 * 12
    for row in rows:
        paths, policy = [study[f"{row['unit']}-{day}"] for day in "ab"], int(row["policy"])
        bouts = [len(list(run)) for path in paths for k, run in groupby(path) if k == policy]
        onward = [str(b) for path in paths for a, b in pairwise(path) if a == policy != b]
        expected = {
            "share": sum(bouts) / sum(map(len, paths)),
            "bout_steps": np.mean(bouts),
            "transition": onward.count(row["to"]) / len(onward),
        }
        assert float(row["value"]) == pytest.approx(expected[row["measure"]])
    tests = read_rows("fig.csv")
    p, q = (np.array([float(test[name]) for test in tests]) for name in "pq")
    by_hand = [min(1, *(other * len(p) / (p <= other).sum() for other in p[p >= own])) for own in p]
    np.testing.assert_allclose(q, by_hand)
    assert tests[0]["group_a"] == "'=control"
    texts = [element.text for element in ElementTree.parse("fig.svg").iter()]
    assert {"=control (n = 7)", "treated (n = 7)"} <= set(texts)
    assert sum(text in ("*", "**") for text in texts) == len(found)


def test_shuffled_groups_raise_false_alarms_at_no_more_than_the_stated_rate(table, tmp_path):
    """Animals differ greatly, so a test over recordings or frames would raise many."""
    random, shuffles = np.random.default_rng(0), 100
    habits = random.uniform(2, 20, (12, 3))
    paths = {
        f"{n:02}-{day}": planted_path(random, 20, habits[n]) for n in range(12) for day in "abcd"
    }
    segments = table.run.segment(write_study(tmp_path / "null.csv", paths))
    animals = np.array([name[:2] for name in segments.ids])
    alarms, small = 0, []
    for _ in range(shuffles):
        groups = random.permutation(["a", "b"] * 6)[animals.astype(int)]
        design = design_of(animals, groups, tmp_path, "group", "animal")
        tests = compare_segments(segments, design, "animal").tests.columns()
        alarms += tests["significant"][tests["family"] == "use"].any()
        small.append(tests["p"] <= 0.05)
    assert alarms <= stats.binom.ppf(0.99, shuffles, 0.05)
    assert 0.02 < np.mean(small) < 0.08


def test_animals_in_both_groups_are_paired_and_a_mixture_is_refused(study, command):
    write_meta((name, name[:3], name[-1]) for name in study)
    result = run_compare(command, "--json", out="fig.pdf").json
    assert {(test["paired"], test["units_a"]) for test in result["tests"]} == {(True, 14)}
    assert not any(test["significant"] for test in result["tests"])
    assert Path("fig.pdf").read_bytes().startswith(b"%PDF")
    write_meta((name, name[:3], "a" if name < "m01" else name[-1]) for name in study)
    outcome = run_compare(command)
    assert (outcome.status, "but 'm00' is in only one" in outcome.err) == (2, True)


def test_too_few_animals_are_named_as_the_reason(study, command):
    def pooled(size):
        return [
            (name, f"{GROUPS[name[:3]]}{int(name[1:3]) % size}", GROUPS[name[:3]]) for name in study
        ]

    for size in (1, 3, 4):
        write_meta(pooled(size))
        result = run_compare(command, "--json", out="tests.csv").json
        assert ["takes 4 in each" in warning for warning in result["warnings"]] == [True] * (
            size < 4
        )
        assert any(test["significant"] for test in result["tests"]) == (size == 4)
        assert result["overall"]["significant"] == (size == 4)


def test_three_groups_are_compared_two_by_two(study, table):
    write_meta((name, name[:3], "xyz"[int(name[1:3]) % 3]) for name in study)
    result = compare(table.run, "study.csv", meta="animals.csv", by="group", unit="animal")
    tests = result.tests.columns()
    pairs = set(zip(tests["group_a"], tests["group_b"], tests["units_b"], strict=True))
    assert pairs == {("x", "y", 5), ("x", "z", 4), ("y", "z", 4)}
    assert (tests["p_corrected"] >= np.minimum(3 * tests["p"], 1)).all()
    figure = comparison_figure(result)
    write(figure, "three.png")
    assert sum(len(axes.images) for axes in figure.axes) == 3
    write_meta((name, name[:3], "xyz"[int(name[1:3]) // 4 % 3]) for name in study)
    fewer = compare(table.run, "study.csv", meta="animals.csv", by="group", unit="animal")
    assert [warning.endswith("4. That takes 5 in each group.") for warning in fewer.warnings] == [
        True
    ]


def test_bad_input_is_refused_and_no_file_is_lost(study, command):
    def refused(cause, **options):
        outcome = run_compare(command, **options)
        assert (outcome.status, cause in outcome.err) == (2, True), outcome.err

    Path("notes.csv").write_text("mine")
    before = {file: file.read_bytes() for file in Path().glob("*.csv")}
    refused("would replace animals.csv", out="animals.svg")
    refused("would replace notes.csv", out="notes.svg")
    refused("is an input", out="study.csv")
    refused("is an input", out="animals.csv")
    refused("must end in", out="fig.gif")
    refused("Did you mean 'group'", by="groups")
    refused("takes 2 to 8 groups", by="animal")
    assert {file: file.read_bytes() for file in Path().glob("*.*")} == before
    Path("study.csv").rename("moved.csv")
    refused("which is gone")
    said = run_compare(command, "--data", "moved.csv").out
    assert (
        said.startswith("Overall, the groups differ: p = ") and "bout_steps of policy 1: " in said
    )
    write_meta((name, name[:3], GROUPS[name[:3]]) for name in list(study)[1:])
    assert "no row for 'm00-a'" in run_compare(command, "--data", "moved.csv").err


def test_bins_follow_each_recordings_own_clock_across_a_gap(command, with_stairs):
    """At 2 steps a second. Each starts at its own frame, and loses 30 s after its first 20 s."""
    random, frames = np.random.default_rng(0), np.r_[0:40, 100:250]
    paths = {animal: planted_path(random, 40)[: len(frames)] for animal in ANIMALS}
    rows = [
        f"{animal},{1000 * number + frame},{height}"
        for number, (animal, path) in enumerate(paths.items())
        for frame, height in zip(frames, RISES[path].cumsum(), strict=True)
    ]
    Path("s.csv").write_text("\n".join(["sequence,frame,height", *rows]))
    run = train("stairs", data="s.csv", out="run", settings={"data.fps": 2})
    write_meta((animal, animal, GROUPS[animal]) for animal in ANIMALS)
    tests = run_compare(command, "--bin", "0.5min", "--json").json["tests"]
    assert sum(test["family"] == "time" for test in tests) == 3 * 4
    binned = [row for row in read_rows("fig-units.csv") if row["measure"] == "share_in_bin"]
    policies = dict(zip(ANIMALS, run.segment("s.csv").policy.reshape(14, -1), strict=True))
    assert len(binned) == 14 * 3 * 4
    for row in binned:
        within = (frames / 2 >= float(row["start_s"])) & (frames / 2 < float(row["end_s"]))
        share = np.mean(policies[row["unit"]][within] == int(row["policy"]))
        assert float(row["value"]) == pytest.approx(share)
    assert "time from the start of the recording (s)" in Path("fig.svg").read_text()


def test_panels_and_width_choose_the_figure(study, table):
    result = compare(table.run, "study.csv", meta="animals.csv", by="group", unit="animal", bin=50)

    def drawn(*options):
        figure = comparison_figure(result, *options)
        return round(25.4 * figure.get_figwidth()), [a.get_title("left") for a in figure.axes]

    use, bouts = "Share of time (%)", "Mean bout length (steps)"
    assert drawn() == (183, [use, "policy 0", "policy 1", "policy 2"])
    assert drawn("bouts,use", "column") == (89, [bouts, use])
    plain = comparison_figure(evolve(result, bins=None))
    assert len(plain.axes) == 5 and plain.get_figheight() < plain.get_figwidth()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--bin", "soon"), "a length such as 5min"),
        (("--bin", "5min"), "Give --fps"),
        (("--bin", "9000"), "2 to 100 bins, not 0"),
        (("--panels", "bout"), "Did you mean 'bouts'"),
        (("--panels", "time"), "give --bin"),
        (("--panels", "styles"), "no latent of style"),
        (("--width", "wide"), "page or column"),
    ],
)
def test_bad_bins_and_panels_are_refused(flags, cause, study, command):
    outcome = run_compare(command, *flags)
    assert (outcome.status, cause in outcome.err) == (2, True), outcome.err
    assert not list(Path().glob("fig*"))
