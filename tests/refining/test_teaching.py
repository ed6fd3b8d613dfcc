"""Policies from examples."""

import shutil
from datetime import datetime
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from released.stored_runs import DATA, DISCOVERED, FOLDER
from toys import TINY, drifting_blobs, interrupt_at

from seqdis.core import InputError, load, train
from seqdis.core.refining.examples import NamedBouts


@pytest.fixture(scope="module")
def taught(study, tmp_path_factory):
    return study.run.refine(examples=study.examples([2, 0, 1]), out=tmp_path_factory.mktemp("new"))


def in_examples(table, examples):
    inside = [
        (pl.col("sequence") == sequence) & pl.col("time").is_between(start, end)
        for sequence, start, end, _ in examples.rows()
    ]
    return table.select(pl.any_horizontal(inside)).to_series().to_numpy()


def test_policies_are_the_names_and_what_was_not_shown_stays_unnamed(study, taught):
    assert taught.taught and taught.policy_names[:4] == ("walk", "rest", "doze", "")
    truth = study.table["label"].replace("run", "").to_numpy()
    assert np.mean(study.names(load(taught.path)) == truth) > 0.95
    assert min(taught.refinements[0].expected_f1.values()) > 0.9
    np.testing.assert_allclose(taught.segment().probability.sum(1), 1, atol=1e-5)


def test_one_example_names_one_behaviour_and_promises_nothing(study, tmp_path):
    run = study.run.refine(examples=study.examples([3], each=1), out=tmp_path)
    assert np.mean((study.names(run) == "run") == (study.states == 3)) > 0.95
    assert run.evaluate().details["expected_f1"] == {"run": None}


def test_names_that_nothing_tells_apart_get_a_low_expectation(study, tmp_path):
    alike = study.examples([0], each=8).with_columns(name=pl.Series(["odd", "even"] * 4))
    run = study.run.refine(examples=[alike, study.examples([2])], out=tmp_path)
    expected = run.refinements[0].expected_f1
    assert expected["odd"] + expected["even"] < 1.4 and expected["walk"] > 0.9
    assert any("Often mistaken" in warning for warning in run.evaluate().warnings)


def test_it_is_never_scored_on_its_examples_even_in_a_renamed_file(study, taught, tmp_path):
    shown = in_examples(study.table, study.examples([2, 0, 1]))
    np.testing.assert_array_equal(taught.taught_steps(study.file), shown)
    study.table.with_columns(pl.col("sequence") + "2").write_csv(copy := tmp_path / "copy.csv")
    findings = taught.evaluate(copy)
    assert findings.taught and np.sum(findings.details["confusion"]) == (~shown).sum()
    assert not study.run.evaluate().taught


def test_proposals_are_corrected_and_handed_back(study, taught, command):
    table = pl.read_csv(taught.path / "proposals.csv")
    assert table.columns == ["sequence", "start", "end", "name"] and len(table) > 10
    shown = in_examples(study.table, study.examples([2, 0, 1]))
    assert not (in_examples(study.table, table) & shown).any()
    # What resembles no example has the fewest examples, and so comes first.
    assert table["name"][0] == ""
    table.head(2).with_columns(pl.col("name").replace("", "run")).write_csv("checked.csv")
    printed = command("refine", taught.path, "--examples", "checked.csv", "--out", "next", "--json")
    assert printed.json["taught"] and printed.json["names"][:4] == ["walk", "rest", "doze", "run"]
    assert len(pl.read_csv("next/taught_examples.csv")) == 11
    assert command("segment", "next", "--data", study.file, "--out", "s.csv", "--json").json[
        "taught"
    ]
    assert (pl.read_csv("s.csv")["name"].fill_null("") == study.table["label"]).mean() > 0.95
    assert "Taught from 11 examples" in Path("next/report.html").read_text(encoding="utf-8")


def test_examples_follow_their_policies_and_can_be_corrected(study, taught, tmp_path):
    merged = taught.refine(merge="rest,doze", out=tmp_path / "merged")
    merged.name_policies({1: "=still"})
    wrong = study.examples([2], each=1).with_columns(name=pl.lit("stroll"))
    notices = []
    run = merged.refine(examples=wrong, out=tmp_path / "new", notify=notices.append)
    assert run.refinements[-1].examples == {"walk": 2, "=still": 6, "stroll": 1}
    assert any("give way" in notice for notice in notices)
    assert "'=still" in (run.path / "taught_examples.csv").read_text(encoding="utf-8")
    with pytest.raises(InputError, match="which this data lacks"):
        run.refine(study.table.filter(sequence="bob"), examples=study.examples([3], 1, -1))


def test_another_grain_leaves_taught_policies_alone(study, taught, tmp_path):
    run = taught.refine(policies=6, out=tmp_path / "new")
    assert run.policy_names == ("walk", "rest", "doze", "", "", "")
    np.testing.assert_array_equal(study.names(run), study.names(taught))
    with pytest.raises(InputError, match="3 are taught"):
        taught.refine(policies=2, out=tmp_path / "fewer")


def test_train_teaches_before_the_generator_and_can_be_resumed(study, taught, tmp_path):
    examples, out = study.examples([2, 0, 1]), tmp_path / "run"
    options = {"data": study.file, "out": out, "steps": 3, "settings": TINY}
    with pytest.raises(KeyboardInterrupt):
        train(examples=examples, progress=interrupt_at("generator", 2), **options)
    with pytest.raises(InputError, match="not started with these examples"):
        train(examples=examples.head(3), resume=True, **options)
    run = train(examples=examples, resume=True, **options)
    assert len(run.refinements) == 1 and np.mean(study.names(run) == study.names(taught)) > 0.95
    assert len(run.generate(policy="walk:2,doze:3", samples=1).arrays()[0]) == 5
    with pytest.raises(InputError, match=r"examples` does not apply"):
        train("favae", data=study.file, examples=examples, out=tmp_path / "other")


def test_resuming_adds_a_generator_to_the_taught_policies(study, taught, tmp_path):
    run = train(out=shutil.copytree(taught.path, tmp_path / "run"), resume=True, steps=2)
    assert run.taught and run.generator
    np.testing.assert_array_equal(study.names(run), study.names(taught))


def test_clips_of_video_are_taught_and_left_out_of_the_score(tmp_path):
    clips, labels = drifting_blobs()
    np.savez(file := tmp_path / "clips.npz", x=clips, labels=labels)
    examples = {
        "sequence": [0, 1, 2, 3],
        "start": [0] * 4,
        "end": [7] * 4,
        "name": ["right", "down"] * 2,
    }
    options = {"steps": 20, "settings": TINY, "generator": False}
    run = train(data=file, examples=examples, out=tmp_path / "run", **options)
    assert np.mean(run.encode(file).policy == labels) > 0.9
    assert np.sum(run.evaluate(file).details["confusion"]) == len(clips) - 4


def test_a_stored_run_of_poses_is_taught_and_one_with_a_scout_refused(tmp_path):
    poses = DISCOVERED["tiles"]["data"]
    examples = {
        "start": [6, 50, 28, 72],
        "end": [16, 60, 38, 82],
        "name": ["long"] * 2 + ["short"] * 2,
    }
    run = load(FOLDER / "discovered-tiles").refine(poses, examples=examples, out=tmp_path / "new")
    length, policy = (poses["nose_x"] - poses["tail_x"]).to_numpy(), run.segment(poses).policy
    assert length[policy == 0].mean() > length[policy == 1].mean() + 0.5
    with pytest.raises(InputError, match="refine does not apply"):
        load(FOLDER / "pdvae-series").refine(DATA["series"], merge="0,1", out=tmp_path / "old")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("ann,1100,1300,walk", "row 3: 'walk' overlaps 'rest' of bad.csv, row 2"),
        ("ann,900,1010,rest", "row 3: this lies outside 'ann', which runs from 1000"),
        ("bob,2000,99000,rest", "row 3: this lies outside 'bob'"),
        ("cat,1000,1100,rest", "row 3: the data has no sequence 'cat'"),
        ("bob,1002,1008,rest", "row 3: 'bob' has no step in this time"),
        ("bob,1100,1000,rest", "row 3, column 'end'"),
    ],
)
@pytest.mark.parametrize("verb", ["refine", "train"])
def test_a_bad_example_is_refused_with_its_row(study, command, tmp_path, verb, row, message):
    (tmp_path / "bad.csv").write_text(f"sequence,start,end,name\nann,1000,1100,rest\n{row}\n")
    given = [study.run.path] if verb == "refine" else ["--data", study.file]
    outcome = command(verb, *given, "--examples", "bad.csv", "--out", "new")
    assert outcome.status == 2 and message in outcome.err
    assert not (tmp_path / "new").exists()


def test_bouts_of_one_name_join_and_blank_ones_are_left_out(study, installed):
    table = {
        "sequence": ["ann"] * 4,
        "start": [1200, 1000, 1050, 1150],
        "end": [1250, 1100, 1120, 1210],
        "name": ["7", "a", "a", None],
    }
    bouts = NamedBouts.read(table, study.run.read(study.file), installed)
    assert list(zip(bouts.first, bouts.stop, bouts.names, strict=True)) == [
        (20, 26, "label 7"),
        (0, 13, "a"),
    ]
    assert len(bouts.notices) == 2


def test_dates_find_their_steps_and_are_written_back(read, installed, tmp_path):
    times = pl.datetime_range(datetime(2024, 1, 1), datetime(2024, 1, 1, 0, 1), "1s", eager=True)
    pl.DataFrame({"time": times, "x": np.arange(61.0) % 7}).write_csv(tmp_path / "x.csv")
    sequences = read(tmp_path / "x.csv")
    table = {"start": [times[3], times[10]], "end": [times[10], times[60]], "name": ["a", "b"]}
    bouts = NamedBouts.read(table, sequences, installed)
    again = NamedBouts.read(bouts.columns(sequences), sequences, installed)
    for each in (bouts, again):
        assert (each.first.tolist(), each.stop.tolist()) == ([3, 10], [10, 61])
