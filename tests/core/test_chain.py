from itertools import product

import numpy as np
import pytest
import torch
from hmmlearn.base import BaseHMM
from torch.overrides import TorchFunctionMode

from seqdis.core.chain import StickyChain

PRIOR, REDRAW = np.array([0.6, 0.3, 0.1]), 0.15
MATRIX = (1 - REDRAW) * np.eye(3) + REDRAW * PRIOR
CHAIN = StickyChain(torch.tensor(np.log(PRIOR)), torch.tensor(np.log(REDRAW)))


class GivenCosts(BaseHMM):
    def _compute_log_likelihood(self, costs):
        return -costs


@pytest.mark.parametrize(
    ("size", "length"), [(2, 1), (2, 2), (2, 7), (2, 128), (2, 129), (2, 1000), (240, 130)]
)
def test_inference_agrees_with_hmmlearn(size, length):
    costs = 3 * torch.rand(size, length, 3, dtype=torch.float64)
    oracle = GivenCosts(3)
    oracle.startprob_, oracle.transmat_ = PRIOR, MATRIX
    results = CHAIN.log_likelihood(costs), CHAIN.marginals(costs)[0], CHAIN.best_path(costs)
    for one, likelihood, posterior, path in zip(costs.numpy(), *results, strict=True):
        assert likelihood.item() == pytest.approx(oracle.score(one))
        np.testing.assert_allclose(posterior, oracle.predict_proba(one), atol=1e-9)
        np.testing.assert_array_equal(path, oracle.predict(one))


def test_the_chance_of_a_fresh_draw_agrees_with_enumeration():
    costs = torch.rand(1, 4, 3, dtype=torch.float64)
    total, fresh = 0, np.zeros(4)
    for path in product(range(3), repeat=4):
        moves = MATRIX[path[:-1], path[1:]]
        chance = PRIOR[path[0]] * moves.prod() * np.exp(-costs[0, range(4), path].sum().item())
        total += chance
        fresh += chance * np.r_[1, REDRAW * PRIOR[list(path[1:])] / moves]
    np.testing.assert_allclose(CHAIN.marginals(costs)[1][0], fresh / total)


def test_many_states_take_no_memory_for_each_pair_of_them():
    costs, sizes = torch.rand(8, 256, 64), []

    class Sizes(TorchFunctionMode):
        def __torch_function__(self, function, types, arguments=(), options=None):
            result = function(*arguments, **options or {})
            sizes.append(result.numel() if torch.is_tensor(result) else 0)
            return result

    with Sizes():
        StickyChain(torch.zeros(64).log_softmax(0), torch.tensor(-3.0)).best_path(costs)
    assert max(sizes) == costs.numel()


def test_padding_changes_no_posterior():
    costs = torch.rand(1, 9, 3)
    padded = torch.cat([costs, torch.zeros(1, 200, 3)], 1)
    torch.testing.assert_close(CHAIN.marginals(padded)[0][:, :9], CHAIN.marginals(costs)[0])
