"""What was released keeps working. Add to these records, but never change or remove a line."""

import shutil

import pytest
from released import stored_runs, surface

from seqdis.core import load, train, write


@pytest.mark.parametrize(
    ("preset", "kind"),
    [
        *stored_runs.RUNS,
        *(("discovered", n) for n in stored_runs.DISCOVERED),
        *(("factored", n) for n in stored_runs.FACTORED),
        ("refined", "taught"),
    ],
)
def test_a_stored_run_gives_its_outputs_and_a_report(preset, kind, tmp_path):
    run = load(shutil.copytree(stored_runs.FOLDER / f"{preset}-{kind}", tmp_path / "run"))
    stored_runs.check_outputs(run)
    write(run, tmp_path / "report.html")
    assert "could not be made" not in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_stored_taught_run_knows_its_examples_and_takes_more(tmp_path):
    run = load(shutil.copytree(stored_runs.FOLDER / "refined-taught", tmp_path / "run"))
    data = stored_runs.DISCOVERED["look-alikes"]["data"]
    assert run.taught_steps(data).sum() == 31 + 31 + 41 + 31
    more = {"start": [95], "end": [120], "name": ["c"]}
    new = run.refine(data, examples=more, out=tmp_path / "new")
    assert new.refinements[-1].examples == {"a": 2, "b": 2, "c": 1}


def test_a_stored_checkpoint_resumes(tmp_path):
    out = shutil.copytree(stored_runs.UNFINISHED, tmp_path / "run")
    stored_runs.check_outputs(train(data=stored_runs.DATA["series"], out=out, resume=True))


def test_a_scouts_training_ends_as_it_would_have(tmp_path):
    out = shutil.copytree(stored_runs.FOLDER / "unfinished-guided", tmp_path / "run")
    stored_runs.check_outputs(train(data=stored_runs.DATA["series"], out=out, resume=True))


def test_a_scout_that_had_grouped_nothing_hands_its_features_on(tmp_path):
    out = shutil.copytree(stored_runs.FOLDER / "unfinished-scout", tmp_path / "run")
    steps = []
    run = train(data=stored_runs.DATA["video"], out=out, resume=True, progress=steps.append)
    assert (steps[0].stage, steps[0].step) == ("features", 3)
    assert run.model.without_generator().discovery is not None


def test_every_model_has_a_stored_run(installed):
    stored = {preset for preset, _ in stored_runs.RUNS}
    assert {model.name for model in installed.of_kind("model")} <= stored


def test_names_signatures_flags_and_keys_stay():
    now = set(surface.facts())
    assert surface.broken(surface.recorded(), now) == [], "This breaks users' programs."
    assert sorted(now - surface.recorded()) == [], "To export it, run tests/released/surface.py."


def test_needing_less_is_no_break_and_needing_more_is():
    assert surface.broken({"f needs (a, b)"}, {"f needs (a)"}) == []
    assert surface.broken({"f needs (a)"}, {"f needs (a, b)"}) == ["f needs (a)"]
    assert surface.broken({"f needs (a)", "f.x"}, {"g needs ()"}) == ["f needs (a)", "f.x"]
