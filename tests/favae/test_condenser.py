from itertools import product

import numpy as np
import pytest
import torch
from scipy.stats import spearmanr
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel

import seqdis.core as seqdis
from seqdis.seqvae.factors.independence.condenser import fit_condenser
from seqdis.seqvae.factors.independence.interpolant import regress
from seqdis.seqvae.factors.independence.tuning import AxesTuning

QUICK = AxesTuning(rounds=1, steps=60)


def bumps():
    """Return rows with a bump at a place and a level beside it, and those two factors."""
    factors = torch.tensor(list(product(range(9), range(6)))).float()
    bump = (-(((torch.arange(40) - 10 - 2.5 * factors[:, :1]) / 6) ** 2)).exp()
    return torch.cat([bump, 0.1 * factors[:, 1:].expand(-1, 30)], 1), factors


def condensed(values, latents):
    """Condense the leading principal components, as a linear autoencoder's code."""
    torch.manual_seed(0)
    centred = values - values.mean(0)
    directions = torch.linalg.svd(centred, full_matrices=False).Vh[:latents]
    code = centred @ directions.T

    def error(latents):
        return ((latents @ directions - centred).square().sum() / centred.square().sum()).item()

    return code, fit_condenser(code, values, error, 2e-3, QUICK)


def test_a_factor_that_takes_several_latents_gets_one():
    values, factors = bumps()
    code, condenser = condensed(values, 5)
    latents = condenser.encode(code, values).mean
    assert latents.shape[1] == 2
    ranks = np.abs(spearmanr(factors, latents).statistic[:2, 2:])
    assert ranks.max(1).min() > 0.97
    assert ranks.min(1).max() < 0.15
    assert (condenser.decode(latents) - code).square().sum() < 0.01 * code.square().sum()


def test_a_code_that_no_few_axes_hold_is_left_alone():
    torch.manual_seed(0)
    assert condensed(torch.randn(50, 11), 11)[1] is None


@pytest.mark.parametrize("rank", [1, 2])
def test_values_with_no_more_directions_than_factors_keep_them(rank):
    factors = torch.tensor(list(product(range(7), range(6)))).float()[:, :rank]
    values = factors @ torch.eye(2, 5)[:rank]
    code = torch.cat([factors, 2 * factors], 1)
    condenser = fit_condenser(code, values, lambda _: 0.0, 2e-3, QUICK)
    latents = condenser.encode(code, values).mean
    torch.testing.assert_close(condenser.decode(latents), code, atol=0.1, rtol=0)


def test_regression_from_one_latent_is_that_of_a_gaussian_process():
    torch.manual_seed(0)
    latents, new = torch.randn(20, 1), torch.randn(5, 1).double()
    targets = latents.sin() + 0.1 * torch.randn(20, 2)
    _, fitted, foretold = regress(latents, targets)
    kernel = ConstantKernel(1 - fitted.joint) + fitted.joint * RBF(fitted.length)

    def oracles(rows, at):
        for noise in (0.001, 0.01, 0.1):
            oracle = GaussianProcessRegressor(kernel, alpha=noise * fitted.joint, optimizer=None)
            yield oracle.fit(latents[rows].double(), targets[rows].double()).predict(at)

    same = [np.allclose(each, fitted(new), atol=1e-6) for each in oracles(slice(None), new)]
    left_out = list(oracles(slice(1, None), latents[:1].double()))[same.index(True)]
    assert foretold[0].numpy() == pytest.approx(left_out[0], abs=1e-6)


def test_a_run_on_clips_stores_its_axes(tmp_path):
    values, factors = bumps()
    clips = (255 * values).byte().view(-1, 1, 7, 10).expand(-1, 3, -1, -1).numpy()
    settings = {"model.width": 8, "model.rungs": "4,2", "train.device": "cpu"}
    run = seqdis.train("favae", data=clips, settings=settings, steps=400, out=tmp_path)
    codes, again = run.encode(clips), seqdis.load(tmp_path, device="cpu")
    assert np.flatnonzero(codes.active).tolist() == [6, 7]
    assert np.abs(spearmanr(factors, codes.mean[:, 6:]).statistic[:2, 2:]).max(1).min() > 0.95
    np.testing.assert_array_equal(again.encode(clips).mean, codes.mean)
    decoded = np.asarray(again.reconstruct(clips)).astype(float)
    assert np.square(decoded - clips).mean() < 0.08 * clips.var(0).mean()
