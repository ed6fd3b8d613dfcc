import errno
import json
import shutil

import pytest
import torch
from toys import doubling_series, interrupt_at, line_registry, same_weights

from seqdis.core import InputError, Model, TrainConfig, TrainingError, load, train
from seqdis.core.blocks import Gaussian
from seqdis.core.capacity import CapacityLoss
from seqdis.core.schedules import Piecewise
from seqdis.core.storage.folder import RunFolder


def fit(out, **options):
    options = {"data": doubling_series(), **options}
    return train("line", out=out, registry=line_registry(), **options)


def reopen(path):
    return load(path, registry=line_registry())


def log_of(path):
    return [json.loads(line) for line in (path / "metrics.jsonl").read_text().splitlines()]


def contents(path):
    return {file.name: file.read_bytes() for file in path.iterdir()}


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return fit(tmp_path_factory.mktemp("line") / "run")


def test_every_stage_and_objective_trains(unbroken):
    # Both channels are standardised, so the true slope is 1.
    assert unbroken.model.slope.item() == pytest.approx(1, abs=0.02)
    assert unbroken.model.echo.item() > 0.3
    assert unbroken.model.calls.tolist() == [120, 2]


def test_the_log_has_unweighted_terms_and_validation(unbroken):
    log = log_of(unbroken.path)
    assert [(line["stage"], line["step"]) for line in log] == [
        (stage, step) for stage in ("first", "second") for step in (50, 60)
    ]
    assert log[0]["loss"] == pytest.approx(3 * log[0]["error"])
    assert log[-1]["validation_error"] < 0.01


def test_steps_caps_every_stage(tmp_path):
    assert fit(tmp_path, steps=3).model.calls[0] == 6


def test_gradients_are_clipped(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        options = {"train.clip_norm": 1e-3, "train.checkpoint_every": 1}
        fit(tmp_path / "cut", settings=options, progress=interrupt_at("first", 1))
    tensors, _ = RunFolder(tmp_path / "cut").read_checkpoint()
    # Adam's first moment is a tenth of the first gradient.
    assert tensors["optimizers/0.0.exp_avg"].abs() == pytest.approx(1e-4, rel=1e-3)


def test_the_seed_decides_the_weights_and_leaves_the_callers_generator(tmp_path, unbroken):
    before = torch.get_rng_state()
    assert same_weights(fit(tmp_path / "same"), unbroken)
    assert torch.equal(torch.get_rng_state(), before)
    other = fit(tmp_path / "other", seed=1)
    assert not same_weights(other, unbroken)
    assert other.read().ids.tolist() == unbroken.read().ids.tolist()


@pytest.mark.parametrize("moment", [("first", 3), ("first", 60), ("second", 2), ("second", 31)])
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, unbroken, moment):
    with pytest.raises(KeyboardInterrupt):
        fit(tmp_path, progress=interrupt_at(*moment))
    with pytest.raises(InputError, match="did not finish"):
        reopen(tmp_path)
    assert same_weights(fit(tmp_path, resume=True), unbroken)
    assert log_of(tmp_path) == log_of(unbroken.path)


@pytest.mark.parametrize("good_writes", [0, 1, 2, 3, 8, 38, 39, 40, 41])
def test_a_full_disk_loses_nothing(tmp_path, unbroken, monkeypatch, good_writes):
    writes = iter(range(good_writes))

    def sync(_):
        if next(writes, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", sync)
        with pytest.raises(TrainingError, match="No space left"):
            fit(tmp_path)
    assert not list(tmp_path.glob(".partial*"))
    assert same_weights(fit(tmp_path, resume=True), unbroken)


def test_divergence_stops_at_once_and_keeps_the_last_good_checkpoint(tmp_path):
    with pytest.raises(TrainingError, match=r"nan at step 31 of .*'first'.*learning_rate"):
        fit(tmp_path, settings={"model.breaks_at": 0.5})
    tensors, position = RunFolder(tmp_path).read_checkpoint()
    assert position["step"] == 28
    assert tensors["model/slope"].isfinite()


def test_an_earlier_run_is_replaced_only_when_asked(tmp_path):
    first = fit(tmp_path, steps=2)
    (tmp_path / "notes.txt").write_text("mine")
    before = contents(tmp_path)
    refused = {
        "already holds a run": {},
        "train.seed = 0": {"resume": True, "seed": 5},
        "not the data": {"resume": True, "data": doubling_series(seed=1)},
        "at least 1": {"overwrite": True, "steps": 0},
    }
    for message, options in refused.items():
        with pytest.raises(InputError, match=message):
            fit(tmp_path, **options)
    assert contents(tmp_path) == before
    assert not same_weights(fit(tmp_path, overwrite=True), first)
    assert (tmp_path / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("name", ["model.safetensors", "run.json", "config.toml"])
@pytest.mark.parametrize("damage", ["missing", "cut"])
def test_a_damaged_file_is_refused_by_name(tmp_path, unbroken, name, damage):
    file = shutil.copytree(unbroken.path, tmp_path / "copy") / name
    file.unlink() if damage == "missing" else file.write_bytes(file.read_bytes()[:13])
    with pytest.raises(InputError, match=name):
        reopen(file.parent)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("config.toml", "noise = 0.01", "noise = 0.02"),
        ("run.json", '"notices": []', '"notices": ["new"]'),
        ("metrics.jsonl", '"step": 50', '"step": 51'),
    ],
)
def test_an_edit_that_still_parses_is_refused_by_name(tmp_path, unbroken, name, old, new):
    file = shutil.copytree(unbroken.path, tmp_path / "copy") / name
    file.write_text(file.read_text().replace(old, new))
    with pytest.raises(InputError, match=f"{name} is damaged.*edited"):
        RunFolder(reopen(file.parent).path).read_log()


def test_other_line_endings_are_no_edit(tmp_path, unbroken):
    copy = shutil.copytree(unbroken.path, tmp_path / "copy")
    for name in ("config.toml", "run.json", "metrics.jsonl"):
        (copy / name).write_bytes((copy / name).read_bytes().replace(b"\n", b"\r\n"))
    assert same_weights(reopen(copy), unbroken)
    assert RunFolder(copy).read_log() == log_of(unbroken.path)


@pytest.mark.parametrize("name", ["model.safetensors", "resume.safetensors", "held_out.npz"])
def test_one_changed_byte_is_refused_by_name(tmp_path, unbroken, name):
    file = shutil.copytree(unbroken.path, tmp_path / "copy") / name
    content = bytearray(file.read_bytes())
    content[-1] ^= 1
    file.write_bytes(content)
    with pytest.raises(InputError, match=name):
        reopen(file.parent).read()
        RunFolder(file.parent).read_checkpoint()


def test_lost_weights_come_back_from_the_checkpoint(tmp_path, unbroken):
    copy = shutil.copytree(unbroken.path, tmp_path / "copy")
    (copy / "model.safetensors").unlink()
    assert same_weights(fit(copy, resume=True), unbroken)


def test_a_later_format_is_refused(tmp_path, unbroken):
    file = shutil.copytree(unbroken.path, tmp_path / "copy") / "run.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"format": 99}))
    with pytest.raises(InputError, match="format 99"):
        reopen(file.parent)


def test_a_plain_stage_passes_its_progress_to_a_loss_that_takes_it():
    class Bottleneck(Model):
        def __init__(self):
            super().__init__()
            self.mean = torch.nn.Parameter(torch.zeros(1, 1))
            rising = Piecewise((0, 0), (1, 1))
            self.limit = CapacityLoss([1], beta=Piecewise((0, 1)), share=rising, capacity=[8])

        def loss(self, batch, progress=None):
            return self.limit(Gaussian(self.mean, torch.zeros(1, 1)), progress)

        def stages(self, train):
            return [self.plain_stage(train, 1, Piecewise((0, 0)))]

    model = Bottleneck()
    loss = model.stages(TrainConfig())[0].objectives[0].loss
    assert [loss(None, torch.tensor(0.25)).total, model.loss(None).total] == [2, 8]
