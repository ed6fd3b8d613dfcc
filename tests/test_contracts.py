"""What every registered preset must do, on video and on series."""

import shutil

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from toys import drifting_blobs

from seqdis.core import (
    EncodesFactors,
    InfersPolicies,
    InputError,
    Registry,
    RollsOut,
    Sequences,
    load,
    train,
)
from seqdis.core.windows import Windows

PRESETS = [preset.name for preset in Registry.installed().of_kind("preset")]
VIDEO, LABELS = drifting_blobs(12, 10, (9, 14))
DATA = {
    "colour": np.stack([VIDEO / 255] * 3, -1).astype(np.float32),
    "series": 100 + VIDEO.mean(2)[..., ::5],
}
# Each reads a value back from the device, or has a shape that depends on one.
SYNCS = {"_local_scalar_dense", "nonzero", "masked_select", "is_nonzero", "_unique2", "equal"}


class NoSync(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        name = function.overloadpacket.__name__
        assert name not in SYNCS
        if name in ("index", "index_put", "index_put_"):
            assert all(index is None or index.dtype != torch.bool for index in args[1])
        return function(*args, **(kwargs or {}))


@pytest.fixture(scope="module", params=[(p, kind) for p in PRESETS for kind in DATA], ids="-".join)
def trained(request, tmp_path_factory):
    preset, kind = request.param
    data = Sequences.from_array(DATA[kind], LABELS)
    options = {"steps": 2, "device": "cpu", "settings": {"train.batch_size": 16}}
    try:
        return train(preset, data=data, out=tmp_path_factory.mktemp("run"), **options), DATA[kind]
    except InputError as refusal:
        # Only the settings of one experiment, and baselines, may insist on their kind of data.
        assert preset not in ("pdvae", "pdvae-large", "tdvae", "favae", "favae-paper")
        pytest.skip(str(refusal))


def test_a_moved_run_gives_the_same_results_in_the_layout_of_the_input(trained, tmp_path):
    run, x = trained
    moved = load(shutil.copytree(run.path, tmp_path / "moved"), device="cpu")
    assert isinstance(run.model, RollsOut | EncodesFactors)
    if isinstance(run.model, RollsOut):
        made, again = (np.asarray(each.generate(x, length=10)) for each in (run, moved))
    else:
        made, again = (np.asarray(each.reconstruct(x)) for each in (run, moved))
    assert (made.shape, made.dtype) == (x.shape, x.dtype)
    assert np.isfinite(made).all()
    np.testing.assert_array_equal(made, again)
    if isinstance(run.model, InfersPolicies | EncodesFactors):
        alone, together = (moved.encode(part).arrays_by_name() for part in (x[3:4], x))
        for name, value in alone.items():
            np.testing.assert_allclose(value[0], together[name][3], atol=2e-3, rtol=2e-3)


def test_no_step_syncs_with_the_host_and_every_parameter_trains(trained, monkeypatch):
    # A model may take a short cut on the CPU, where reading a value is free.
    monkeypatch.setattr(torch.Tensor, "is_cpu", False)
    run, x = trained
    model = load(run.path, device="cpu").model.train()
    source = Windows(run.read(x), run.description, run.device)
    trained_somewhere = set()
    for stage in model.stages(run.config.train):
        for objective in stage.objectives:
            with NoSync():
                batch, progress = source.sample(4, stage.window), torch.tensor(0.5)
                objective.learning_rate(progress)
                total = objective.loss(batch, progress).total
                gradients = torch.autograd.grad(total, objective.parameters)
            assert all(gradient.isfinite().all() for gradient in gradients)
            trained_somewhere |= set(objective.parameters)
    assert trained_somewhere == {each for each in model.parameters() if each.requires_grad}


def test_the_losses_hold_under_bfloat16(trained):
    run, x = trained
    source = Windows(run.read(x), run.description, run.device)
    for stage in run.model.stages(run.config.train):
        for objective in stage.objectives:
            with torch.autocast("cpu", torch.bfloat16):
                total = objective.loss(source.sample(4, stage.window), torch.tensor(0.5)).total
            assert total.dtype == torch.float32 and total.isfinite()
