import numpy as np
import pytest
import torch
from attrs import evolve
from scipy.stats import spearmanr
from torch.autograd.functional import jacobian as jacobian_of

import seqdis.core as seqdis
from seqdis.core import Sequences
from seqdis.seqvae.factors.template.coder import find_template
from seqdis.seqvae.factors.template.hyperparameters import Hyperparameters
from seqdis.seqvae.factors.template.search import Search
from seqdis.seqvae.factors.template.splines import Splines
from seqdis.seqvae.factors.template.template import Template

SMALL = {"model.width": 8, "model.rungs": "3,2"}


def bumps(count, seed, lengths=(40, 41)):
    """Place and height, and the number of steps."""
    random = np.random.default_rng(seed)
    truth = np.c_[
        random.uniform([0.25, 1], [0.75, 2], (count, 2)), random.integers(*lengths, count)
    ]
    arrays = [
        height * np.exp(-0.5 * ((np.linspace(0, 1, int(steps)) - place) / 0.07) ** 2)[:, None]
        + random.normal(0, 0.02, (int(steps), 1))
        for place, height, steps in truth
    ]
    return Sequences.from_arrays(arrays), truth


def matches(codes, truth):
    """Return (factors, active latents) rank correlations."""
    mean = codes.mean[:, codes.active]
    return abs(spearmanr(truth, mean).statistic[: truth.shape[1], truth.shape[1] :])


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    data, out = bumps(200, 0, (30, 60))[0], tmp_path_factory.mktemp("bumps")
    return seqdis.train("favae", data=data, out=out, steps=200, settings=SMALL, device="cpu")


def test_place_height_and_length_of_new_sequences_get_a_latent_each(run):
    data, truth = bumps(100, 1, (30, 60))
    found = matches(run.encode(data), truth)
    assert found.shape == (3, 3)
    assert sorted(found.argmax(1)) == [0, 1, 2]
    assert found.max(1).min() > 0.95


def test_gaps_are_filled_from_the_template(run):
    whole, _ = bumps(30, 2, (30, 60))
    gaps = np.random.default_rng(0).random(whole.values.shape) < 0.15
    filled = run.reconstruct(evolve(whole, values=np.where(gaps, np.nan, whole.values)))
    assert np.square(filled.values - whole.values)[gaps].mean() < 0.02 * whole.values.var()


def test_one_latent_changes_the_length_and_one_moves_the_peak(run):
    timed = run.traverse(bumps(100, 1, (30, 60))[0], points=5).timed
    lengths = np.ptp(timed.lengths.reshape(3, 5), axis=1)
    peaks = np.reshape([each.argmax() / len(each) for each in timed.arrays()], (3, 5))
    assert np.sort(lengths) == pytest.approx([0, 0, 29], abs=5)
    assert np.sort(np.ptp(peaks, axis=1)) == pytest.approx([0, 0, 0.5], abs=0.1)


def test_the_ladder_models_series_of_which_a_template_leaves_more_than_noise(tmp_path):
    data, truth = bumps(200, 0)
    random = np.random.default_rng(1)
    # The template leaves 3% of the variance. Under 2% it would be kept.
    ripples = 0.06 * random.normal(size=(200, 6)) @ random.normal(size=(6, 40))
    values = np.asarray(data) + ripples[..., None]
    run = seqdis.train("favae", data=values, out=tmp_path, steps=150, device="cpu")
    assert run.model.template is None
    assert np.square(np.asarray(run.reconstruct(values)) - values).mean() < 0.25 * ripples.var()
    assert matches(run.encode(values), truth[:, :1]).max() > 0.8


def test_the_jacobian_equals_autograd():
    torch.manual_seed(0)
    span, times = torch.tensor([-2.0, 2.0]), torch.linspace(-1, 1, 15)
    template = Template(
        sizes=torch.tensor([4, 2, 2, 1, 2, 1, 2]),
        curves=Splines(torch.randn(12, 2, 2), span),
        patterns=Splines(torch.randn(12, 3, 2), span),
    )
    parameters = 0.05 * torch.randn(14)
    expected = jacobian_of(lambda each: template.predict(each[None], times)[0], parameters)
    predicted, jacobian = template.with_jacobian(parameters[None], times)
    torch.testing.assert_close(jacobian[0], expected, atol=1e-4, rtol=1e-3)
    torch.testing.assert_close(predicted, template.predict(parameters[None], times))


@pytest.mark.parametrize("rank", [2, 40])
def test_what_a_linear_model_explains_as_well_gets_no_template(rank):
    torch.manual_seed(0)
    values = (torch.randn(80, rank) @ torch.randn(rank, 40) + 0.01 * torch.randn(80, 40))[..., None]
    assert find_template(values, torch.ones_like(values), Hyperparameters().within(50)) is None


def test_the_search_ends_early_where_a_linear_model_is_far_better(monkeypatch):
    tried, start = [], Search._start
    monkeypatch.setattr(Search, "_start", lambda *given: tried.append(1) or start(*given))
    torch.manual_seed(0)
    values = (torch.randn(80, 2) @ torch.randn(2, 40) + 0.01 * torch.randn(80, 40))[..., None]
    assert find_template(values, torch.ones_like(values), Hyperparameters()) is None
    assert len(tried) == Hyperparameters().first_starts
