import math
from itertools import product

import pytest
import torch

from seqdis.core.blocks import Gaussian
from seqdis.seqvae.factors.untangling_search import fit_untangling

FACTORS = torch.tensor(list(product([-2, -1, 0, 1, 2], [-1.5, -0.75, 0.75, 1.5], [-1, 1])) * 8)
GOAL, SIZE, SHAPE = FACTORS.T
TANGLES = {
    "rotated": [0.8 * GOAL + 0.6 * SIZE, 0.8 * SIZE - 0.6 * GOAL, SHAPE],
    "sheared": [GOAL + 0.4 * SIZE, SIZE, SHAPE],
    "multiplied": [GOAL + 0.4 * SIZE, SIZE, SIZE * SHAPE],
    "bent": [GOAL, SIZE + 0.15 * GOAL**2, SHAPE],
}


def posterior_of(latents, std=(0.02, 0.02, 0.2)):
    mean = torch.stack(latents, 1)
    return Gaussian(mean, torch.tensor(std).log().expand_as(mean))


@pytest.mark.parametrize("tangle", TANGLES)
def test_each_factor_comes_out_on_its_own_latent_and_goes_back(tangle):
    posterior = posterior_of(TANGLES[tangle])
    found = fit_untangling(posterior, [0, 1, 2])
    factors = found(posterior.mean)
    correlations = torch.cat([factors, FACTORS], 1).T.corrcoef()[:3, 3:].abs()
    assert correlations.amax(0).min() > 0.998
    torch.testing.assert_close(found.invert(factors), posterior.mean, atol=1e-4, rtol=0)


def test_spread_is_carried_as_samples_are():
    torch.manual_seed(0)
    posterior = posterior_of(TANGLES["multiplied"])
    found = fit_untangling(posterior, [0, 1, 2])
    samples = found(posterior.map(lambda part: part[0].expand(20_000, 3)).sample())
    carried = found.carry(posterior).log_std[0].exp()
    torch.testing.assert_close(carried, samples.std(0), rtol=0.03, atol=0)


def test_latents_that_are_not_active_stay_as_they_are():
    posterior = posterior_of(TANGLES["multiplied"])
    factors = fit_untangling(posterior, [0, 1])(posterior.mean)
    assert torch.equal(factors[:, 2], posterior.mean[:, 2])
    assert not torch.equal(factors[:, 0], posterior.mean[:, 0])


@pytest.mark.parametrize(("count", "latents"), [(50, 3), (500, 5), (500, 14)])
def test_independent_noise_gets_no_curved_move(count, latents):
    mean = torch.randn(count, latents, generator=torch.Generator().manual_seed(0))
    found = fit_untangling(Gaussian(mean, torch.full_like(mean, math.log(0.1))), range(latents))
    torch.testing.assert_close(
        found((mean + mean.flip(0)) / 2), (found(mean) + found(mean.flip(0))) / 2
    )
