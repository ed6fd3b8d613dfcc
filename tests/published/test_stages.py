"""The paper's route: its stages in one training, resumed, or on a stack that was trained before."""

import shutil

import numpy as np
import pytest
import torch
from toys import drifting_blobs, interrupt_at, same_weights, shrunk

from seqdis.core import InputError, Sequences, load, train
from seqdis.core.storage.folder import RunFolder
from seqdis.seqvae.papers.hqa.model import find_compressor

CLIPS = Sequences.from_array(*drifting_blobs(20, 5, (8, 8)))


def fit(preset, out, settings=None, **options):
    small = shrunk(preset) | {"train.batch_size": 4, "train.checkpoint_every": 2}
    settings = small | (settings or {})
    return train(preset, data=CLIPS, out=out, steps=5, device="cpu", settings=settings, **options)


def layers_of(run):
    return [layer.state_dict() for layer in find_compressor(run.model).stack]


def equal(first, second):
    return all(torch.equal(first[name], second[name]) for name in first)


LABELLED = {"model.pseudo_label_weight": 1, "model.differences": True}


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return fit("pdvae-paper", tmp_path_factory.mktemp("paper"), LABELLED)


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    return fit("hqa", tmp_path_factory.mktemp("stack"))


def test_one_training_runs_every_stage(unbroken):
    log = RunFolder(unbroken.path).read_log()
    assert [line["stage"] for line in log] == ["layer 1", "layer 2", "policy layer", "joint"]
    assert {"pseudo_label", "siamese", "distortion"} <= set(log[-1])


@pytest.mark.parametrize("stage", ["layer 2", "policy layer", "joint"])
def test_it_resumes_within_any_stage(tmp_path, unbroken, stage):
    with pytest.raises(KeyboardInterrupt):
        fit("pdvae-paper", tmp_path, LABELLED, progress=interrupt_at(stage, 3))
    assert same_weights(fit("pdvae-paper", tmp_path, LABELLED, resume=True), unbroken)


def test_joint_training_moves_the_policy_layer_away_from_its_labeller(unbroken):
    labeller = unbroken.model.route.coder.labeller.state_dict()
    assert not equal(layers_of(unbroken)[-1], labeller)


def test_a_trained_stack_is_taken_over_and_stays_frozen(tmp_path, stack):
    lender = shutil.copytree(stack.path, tmp_path / "lender")
    run = fit("pdvae-paper", tmp_path / "run", {"model.stack": lender})
    shutil.rmtree(lender)
    assert all(map(equal, layers_of(stack), layers_of(load(run.path, device="cpu"))))
    assert [line["stage"] for line in RunFolder(run.path).read_log()] == ["policy layer", "joint"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"model.code_size": 5}, "other sizes"), ({"model.differences": True}, "differences=false")],
)
def test_a_stack_that_does_not_fit_is_refused(tmp_path, stack, settings, cause):
    with pytest.raises(InputError, match=cause):
        fit("pdvae-paper", tmp_path / "run", {"model.stack": stack.path, **settings})
    assert not (tmp_path / "run").exists()


def test_hqa_reports_each_layers_distortion_and_codes(stack):
    metrics, held_out = stack.evaluate().metrics, stack.read()
    decoded = np.asarray(stack.reconstruct()) / 255
    error = np.square(decoded - np.asarray(held_out) / 255).mean()
    assert metrics["distortion_by_layer"][-1] == pytest.approx(error, rel=0.02)
    assert len(metrics["codes_used_by_layer"]) == 2
