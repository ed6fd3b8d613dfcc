"""A run folder that a release stored opens, whole, and gives what it gave then."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from attrs import evolve
from released import stored_runs
from released.stored_runs import FOLDER, GAITS, RETRAINED, RUNS, UNFINISHED, check_outputs
from toys import DOUBLING, line_registry

from seqdis.core import InputError, load, train, write
from seqdis.core.evaluation import stored_evaluation
from seqdis.core.storage import folder as folder_module
from seqdis.core.storage.folder import RunFolder
from seqdis.core.storage.manifest import FORMAT
from seqdis.core.storage.migration import upgrade
from seqdis.core.sweep import sweep


@pytest.fixture
def copied(tmp_path):
    return lambda name: shutil.copytree(FOLDER / name, tmp_path / "run")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", RUNS)
def test_a_stored_run_gives_its_outputs_and_a_report_and_is_not_rewritten(name, copied, tmp_path):
    before = contents(folder := copied(name))
    run = load(folder)
    check_outputs(run, RUNS[name])
    write(run, tmp_path / "report.html")
    assert "could not be made" not in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert contents(folder) == before


@pytest.mark.parametrize("name", ["discovered-series", "refined-examples", "factored-condensed"])
def test_a_stored_evaluation_keeps_its_numbers_and_is_stored_again_without_words(name, copied):
    then = json.loads((FOLDER / name / "evaluation.json").read_bytes())
    run = load(copied(name))
    now = stored_evaluation(run)
    assert now.metrics.items() >= then["metrics"].items() and now.summary
    RunFolder(run.path).write_evaluation(now)
    stored = json.loads((run.path / "evaluation.json").read_bytes())
    assert [one for one in stored["summary"] if "its own examples" not in one] == []
    assert stored_evaluation(run).summary == now.summary


def test_every_model_has_a_stored_run(installed):
    stored = {preset for preset, _ in stored_runs.PRESETS}
    assert {model.name for model in installed.of_kind("model")} <= stored


def test_a_stored_taught_run_knows_its_examples_and_takes_more(copied, tmp_path):
    run, data = load(copied("refined-taught")), RUNS["refined-taught"]
    assert run.taught_steps(data).sum() == 31 + 31 + 41 + 31
    more = {"start": [95], "end": [120], "name": ["c"]}
    new = run.refine(data, examples=more, out=tmp_path / "new")
    assert new.refinements[-1].examples == {"a": 2, "b": 2, "c": 1}
    assert RunFolder(new.path).read_manifest().format == FORMAT


@pytest.mark.parametrize("name", UNFINISHED)
def test_a_stored_checkpoint_resumes_to_the_end_that_it_had(name, copied):
    data = UNFINISHED[name][1]
    run = train(data=data, out=copied(name), resume=True)
    check_outputs(run, data, but=RETRAINED[name][1] if name in RETRAINED else ())
    assert RunFolder(run.path).read_manifest().format == FORMAT


@pytest.mark.parametrize("name", RETRAINED)
def test_a_resume_by_a_changed_method_gives_all_that_the_change_does_not_affect(name, copied):
    found = RETRAINED[name][0](copied(name), UNFINISHED[name][1])
    with np.load(FOLDER / name / "unaffected.npz") as expected:
        assert len(found) == 2 and found.keys() == expected.keys()
        for key, values in expected.items():
            np.testing.assert_allclose(found[key], values, 1e-3, 1e-3, err_msg=key)


def test_a_stored_run_gets_its_generator_and_keeps_its_policies(copied):
    run = train(data=GAITS, out=copied("discovered-no-generator"), resume=True)
    check_outputs(run, GAITS)
    assert np.isfinite(run.generate(policy="first:3").values).all()


def test_a_stored_sweep_gains_a_seed_and_leaves_its_runs(copied):
    before = contents((folder := copied("sweep")) / "seed-0")
    found = sweep(out=folder, **stored_runs.SWEEP | {"seeds": 3})
    assert [run.error for run in found.runs] == [None] * 3
    assert contents(folder / "seed-0").items() >= before.items()


@pytest.mark.parametrize(("name", "kind"), [("guided", "series"), ("scout", "video")])
def test_a_training_by_a_retired_method_starts_again_and_says_so(name, kind, copied):
    steps = []
    out = copied(f"unfinished-{name}")
    run = train(data=stored_runs.DATA[kind], out=out, resume=True, progress=steps.append)
    assert steps[0].step == 1 and run.config.model.name == "pdvae"
    assert "started again" in run.notices[-1]


def test_a_retired_model_cannot_be_trained(tmp_path):
    with pytest.raises(InputError, match="no model 'pdvae-mixture'"):
        train(data=GAITS, out=tmp_path, settings={"model.name": "pdvae-mixture"})


@pytest.fixture
def two_formats_old(tmp_path, monkeypatch):
    """Return a run whose slope was stored doubled and under another name, and its registry."""

    def rename(run):
        run.weights["slope"] = run.weights.pop("gradient")
        run.settings["model.noise"] = run.settings.pop("model.jitter")

    def halve(run):
        run.weights["slope"] = run.weights["slope"] / 2
        run.note("Halved.")

    registry = line_registry()
    run = train("line", data=DOUBLING, out=tmp_path, steps=5, registry=registry)
    folder, weights = RunFolder(tmp_path), run.model.state_dict()
    settings, (tensors, position) = folder.read_config(), folder.read_checkpoint()
    settings["model.jitter"] = settings.pop("model.noise")
    weights["gradient"] = 2 * weights.pop("slope")
    tensors["model/gradient"] = 2 * tensors.pop("model/slope")
    with monkeypatch.context() as earlier:
        earlier.setattr(folder_module, "FORMAT", FORMAT - 2)
        folder.write_checkpoint(tensors, position)
        folder.write_manifest(
            evolve(
                run._manifest,
                digests={"config.toml": folder.write_settings(settings)},
                weights_digest=folder.write_weights(weights),
            )
        )
    model = evolve(
        registry.get("model", "line"), migrations={FORMAT - 2: rename, FORMAT - 1: halve}
    )
    return run, registry.including(model)


def test_migrations_run_in_order(two_formats_old):
    then, registry = two_formats_old
    now = load(then.path, registry=registry)
    assert torch.equal(now.model.slope, then.model.slope)
    assert now.config.model == then.config.model and now.notices[-1] == "Halved."


@pytest.mark.parametrize("renames", range(8))
def test_an_upgrade_that_is_cut_off_anywhere_loses_nothing(two_formats_old, renames, monkeypatch):
    then, registry = two_formats_old
    folder, done, rename = RunFolder(then.path), iter(range(renames)), Path.replace

    def fail_in_the_end(source, target):
        if next(done, None) is None:
            raise OSError("cut off")
        return rename(source, target)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="cut off"), folder.locked():
        patch.setattr(Path, "replace", fail_in_the_end)
        upgrade(folder, registry)
    assert torch.equal(load(then.path, registry=registry).model.slope, then.model.slope)
    with (folder := RunFolder(then.path)).locked():
        upgrade(folder, registry)
    assert folder.read_manifest().format == FORMAT
    assert torch.equal(folder.read_checkpoint()[0]["model/slope"], then.model.slope)
    assert load(then.path, registry=registry).notices.count("Halved.") == 1
