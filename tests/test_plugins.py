"""Parts that are not built in: from a file, and from Python. CI also installs the example."""

import json
import shutil
import sys
from pathlib import Path

import attrs
import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.utils import parameters_to_vector
from toys import drifting_blobs, interrupt_at, same_weights

from seqdis.core import Component, InputError, ModelConfig, Registry, load, train
from seqdis.core.config.resolve import resolve
from seqdis.core.storage import digests
from seqdis.core.storage.own_parts import plugins_of
from seqdis.core.testing import check_dataset, check_metric, check_model

EXAMPLE = Path(__file__).parents[1] / "examples/plugin/seqdis_orbits.py"
CLIPS = drifting_blobs(16, 6, (8, 8))[0]
SERIES = CLIPS.mean(2)


def test_the_example_is_short_and_keeps_the_contracts(monkeypatch, tmp_path):
    assert sum(len(file.read_text().splitlines()) for file in EXAMPLE.parent.glob("*.*")) < 100
    monkeypatch.setenv("SEQDIS_PLUGINS", str(EXAMPLE))
    check_dataset("orbits")
    check_model("favae", "orbits", settings={"model.encoder": "small-cnn"})
    check_metric("brightness", train("tdvae", data="orbits", steps=1, out=tmp_path))


def test_a_file_serves_every_command_and_is_asked_for_by_name(command):
    own = "--data", "orbits", "--set", "model.encoder=small-cnn", "--plugin", EXAMPLE
    assert (
        command("train", "tdvae", "--steps", 1, "--out", "run", *own, "--json").json["metrics"][
            "brightness"
        ]
        > 0
    )
    assert command("--plugin", EXAMPLE, "generate", "run", "--out", "new.npz").status == 0
    for without in (["evaluate", "run"], ["train", "--out", "run", "--resume"]):
        refused = command(*without)
        assert refused.status == 2 and "Add --plugin seqdis_orbits.py" in " ".join(
            refused.err.split()
        )


@pytest.mark.parametrize("code", ["import absent_module", "raise SystemExit", "def (", "x = 1"])
def test_a_faulty_file_is_named_and_the_others_load(command, code):
    Path("faulty.py").write_text(code)
    listed = command("list", "--plugin", "faulty.py", "--plugin", EXAMPLE)
    assert listed.status == 0 and "small-cnn" in listed.out
    assert "'faulty.py' was skipped" in listed.err


def test_one_name_in_two_files_names_both(command):
    refused = command("list", "--plugin", EXAMPLE, "--plugin", shutil.copy(EXAMPLE, "twin.py"))
    assert refused.status == 2
    assert "both seqdis_orbits.py and twin.py" in " ".join(refused.err.split())


def test_loading_never_imports_what_the_folder_names(tmp_path, monkeypatch):
    folder = train("tdvae", data=CLIPS, steps=1, out=tmp_path / "run").path
    monkeypatch.syspath_prepend(folder)
    (folder / "named_by_run.py").write_text("def build(*_): ...")
    config = (folder / "config.toml").read_text()
    (folder / "config.toml").write_text(config.replace('"patch"', '"named_by_run:build"'))
    monkeypatch.setattr(digests, "check", lambda *_: None)
    with pytest.raises(InputError, match="no encoder 'named_by_run'"):
        load(folder)
    manifest = json.loads((folder / "run.json").read_text())
    manifest["plugins"] = [["encoder", "own", str(folder / "named_by_run.py")]]
    (folder / "run.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match="needs the encoder 'own'"):
        load(folder)
    assert not [name for name in sys.modules if "named_by_run" in name]


def of_frames():
    return nn.Sequential(nn.Conv2d(1, 6, 3, 2, 1), nn.BatchNorm2d(6), nn.Dropout(0.1))


def to_vectors(description):
    return nn.Sequential(nn.Flatten(), nn.Linear(int(np.prod(description.shape)), 5))


@pytest.mark.parametrize("preset", ["pdvae", "favae"])
@pytest.mark.parametrize(
    ("factory", "data"), [(of_frames, CLIPS), (to_vectors, CLIPS), (to_vectors, SERIES)]
)
def test_an_encoder_from_python_trains_and_is_restored(tmp_path, preset, factory, data):
    run = train(preset, data=data, steps=2, out=tmp_path, encoder=factory)
    with pytest.raises(InputError, match="encoder=factory"):
        load(tmp_path)
    again = load(tmp_path, encoder=factory)
    assert same_weights(run, again)
    np.testing.assert_equal(again.encode().arrays_by_name(), run.encode().arrays_by_name())
    assert Registry.installed().find("encoder", "<python>") is None


@pytest.mark.parametrize("preset", ["tdvae", "favae"])
@pytest.mark.parametrize("frozen", [True, False])
@pytest.mark.filterwarnings("ignore:The encoder is copied")
def test_a_frozen_encoder_keeps_its_weights_and_norms(tmp_path, preset, frozen):
    own = of_frames().requires_grad_(not frozen)
    run = train(preset, data=CLIPS, steps=3, out=tmp_path, encoder=own, device="cpu")
    (trained,) = (part for part in run.model.modules() if str(part) == str(own))
    for name, before in own.state_dict().items():
        assert torch.equal(trained.state_dict()[name], before) == frozen, name


def test_an_encoder_instance_is_copied_with_a_warning_that_says_how_to_train_it(tmp_path):
    own, options = of_frames(), {"data": CLIPS, "steps": 2, "device": "cpu"}
    before = parameters_to_vector(own.parameters())
    with pytest.warns(UserWarning, match="is copied.*encoder=lambda: module"):
        copied = train("tdvae", out=tmp_path / "copied", encoder=own, **options)
    assert torch.equal(parameters_to_vector(own.parameters()), before)
    run = train("tdvae", out=tmp_path / "own", encoder=lambda: own, **options)
    assert not torch.equal(parameters_to_vector(own.parameters()), before)
    assert own in run.model.modules() and same_weights(run, copied)


def test_a_training_with_an_encoder_from_python_resumes(tmp_path):
    options = {"data": CLIPS, "steps": 4, "encoder": of_frames, "device": "cpu"}
    options["settings"] = {"train.checkpoint_every": 2}
    with pytest.raises(KeyboardInterrupt):
        train("tdvae", out=tmp_path / "cut", progress=interrupt_at("train", 3), **options)
    resumed = train("tdvae", out=tmp_path / "cut", resume=True, **options)
    assert same_weights(resumed, train("tdvae", out=tmp_path / "whole", **options))


@pytest.mark.parametrize(
    ("factory", "cause"),
    [(lambda: nn.Linear(3, 3), "fails on steps"), (lambda: "a name", "must be a torch module")],
)
def test_an_encoder_that_does_not_fit_is_refused(tmp_path, factory, cause):
    with pytest.raises(InputError, match=cause):
        train("tdvae", data=CLIPS, out=tmp_path / "run", encoder=factory)


def test_a_config_says_which_plugins_its_run_needs(installed):
    @attrs.frozen(kw_only=True)
    class Twin(ModelConfig):
        backbone: str = "own:small"

        def named_components(self):
            return {"encoder": self.backbone}

    registry = installed.including(Component(kind="encoder", name="own", target=of_frames))
    config = attrs.evolve(resolve({}, registry), model=Twin(name="pdvae"))
    assert [part[:2] for part in plugins_of(config, registry)] == [("encoder", "own")]
