"""Apple's GPU, faked by tensors that refuse float64 as it does."""

from pathlib import Path

import numpy as np
import pytest
import torch
from torch.utils._pytree import tree_leaves

from seqdis.core import InputError, RollsOut, SegmentsPolicies, load, train
from seqdis.core.compute import ranks
from seqdis.core.compute.devices import choose_device, seeded
from seqdis.core.data.windows import Windows
from seqdis.core.inference.factors import EncodesFactors
from seqdis.core.training.checkpoint import random_state, set_random_state
from seqdis.quantize.running_norm import RunningNorm

STORED = Path(__file__).parents[1] / "released/format-1"
MPS = torch.device("mps:0")


class OnMps(torch.Tensor):
    """Whatever is computed from one is another, until it is fetched."""

    is_mps = True

    @classmethod
    def __torch_function__(cls, function, types, arguments=(), options=None):
        result = super().__torch_function__(function, types, arguments, options)
        if function is torch.Tensor.cpu:
            return result.as_subclass(torch.Tensor)
        with torch._C.DisableTorchFunctionSubclass():
            if any(getattr(one, "dtype", None) is torch.float64 for one in tree_leaves(result)):
                raise TypeError(f"The MPS framework doesn't support float64: {function}")
        return result


def on_mps(tensor):
    return tensor.as_subclass(OnMps).clone()


def move_batches(monkeypatch):
    cut = Windows.cut

    def moved(*arguments):
        batch = cut(*arguments)
        return batch.with_tensors(map(on_mps, batch.tensors().values()))

    monkeypatch.setattr(Windows, "cut", moved)


def results(run):
    clips = run.read().select([0])
    if isinstance(run.model, EncodesFactors):
        return run.encode(clips).mean, run.reconstruct(clips).values
    assert isinstance(run.model, SegmentsPolicies)
    rolls = run.generator and isinstance(run.model, RollsOut)
    new = [run.generate(clips, policy="0:2", temperature=0).values] if rolls else []
    return run.encode(clips).probability, run.segment(clips).probability, *new


@pytest.mark.parametrize(
    "name",
    [
        *("favae-series", "favae-video", "pdvae-series", "pdvae-paper-video", "pdvae-hqa-video"),
        *("discovered-camera", "discovered-followed", "discovered-tiles", "refined-taught"),
    ],
)
def test_a_run_gives_its_results_without_float64(name, monkeypatch):
    run = load(STORED / name)
    expected = results(run)
    move_batches(monkeypatch)
    for found, wanted in zip(results(run), expected, strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-3)


@pytest.mark.parametrize("preset", ["favae", "pdvae"])
def test_training_needs_no_float64(preset, monkeypatch, tmp_path):
    move_batches(monkeypatch)
    random = np.random.default_rng(0)
    series = [random.normal(size=(20 + index, 2)) for index in range(12)]
    run = train(preset, data=series, steps=2, out=tmp_path)
    assert all(one.dtype != torch.float64 for one in run.model.buffers())


def test_a_running_norm_keeps_its_sums_on_the_cpu():
    norm, x = RunningNorm(2)._apply(on_mps), 1000 + torch.randn(50, 2, 3, 3)
    norm.observe(on_mps(x))
    assert (norm.moments.dtype, norm.moments.is_mps) == (torch.float64, False)
    std, mean = torch.std_mean(x, (0, 2, 3), correction=0, keepdim=True)
    torch.testing.assert_close(norm(on_mps(x)).cpu(), (x - mean) / std, atol=1e-3, rtol=0)


def test_mps_is_used_only_if_asked_for_and_by_one_rank(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert choose_device("mps") == choose_device(str(MPS)) == MPS
    assert choose_device("auto").type == "cpu"
    monkeypatch.setattr(ranks, "count", lambda: 2)
    with pytest.raises(InputError, match="cannot train on mps"):
        ranks.check_own_cards(MPS)


def test_its_generator_is_seeded_saved_and_put_back(monkeypatch):
    generator = torch.Generator().manual_seed(5)
    monkeypatch.setattr(torch.mps, "_get_default_mps_generator", lambda: generator)
    monkeypatch.setattr(torch._C, "_has_mps", True)
    with seeded(7, MPS):
        inside = random_state(MPS)
    assert generator.initial_seed() == 5
    set_random_state(inside, MPS)
    assert generator.initial_seed() == 7
