from copy import deepcopy
from functools import partial

import pytest
import torch

from seqdis.quantize import Codebook, StochasticQuantizer, VectorQuantizer

KINDS = {
    "stochastic": lambda: StochasticQuantizer(6, 3),
    "straight-through": lambda: VectorQuantizer(6, 3),
    "ema": lambda: VectorQuantizer(6, 3, ema_decay=0.8),
}
every_kind = pytest.mark.parametrize("make", KINDS.values(), ids=KINDS)


def on_a_line():
    """Its squared distances from 0.5 are 0.25, 0.25 and 4.25."""
    quantizer = StochasticQuantizer(3, 2)
    quantizer.codebook.vectors.data = torch.tensor([[0.0, 0], [1, 0], [0, 2]])
    return quantizer


def test_entropy_and_commitment_have_their_worked_values():
    losses = on_a_line()(torch.tensor([0.5, 0])).losses
    assert losses["entropy"].item() == pytest.approx(0.360050, abs=1e-6)
    assert losses["commitment"].item() == pytest.approx(0.286299, abs=1e-6)


def test_the_gradient_of_the_sampled_losses_agrees_with_finite_differences():
    quantizer = StochasticQuantizer(6, 3).double()
    x = torch.randn(2, 4, 3, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda x: tuple(quantizer(x).losses.values()), x)


def test_codes_are_sampled_from_the_posterior():
    indices = on_a_line().eval()(torch.tensor([0.5, 0]).expand(40_000, 2)).indices
    expected = torch.tensor([-0.25, -0.25, -4.25]).softmax(0)
    torch.testing.assert_close(indices.bincount() / 40_000, expected, atol=0.01, rtol=0)


def test_a_cold_soft_sample_is_a_code():
    quantizer = on_a_line()
    result = quantizer(torch.randn(20, 2), torch.tensor(1e-5))
    torch.testing.assert_close(result.values, quantizer.codebook(result.indices))


def test_the_nearest_code_is_taken_and_the_gradient_passes_through():
    quantizer, x = VectorQuantizer(6, 3), torch.randn(30, 3, requires_grad=True)
    result, codes = quantizer(x), quantizer.codebook.vectors
    distances = [[(point - code).square().sum().item() for code in codes] for point in x]
    assert result.indices.tolist() == [row.index(min(row)) for row in distances]
    assert result.losses["commitment"].tolist() == pytest.approx(list(map(min, distances)))
    (2 * result.values).sum().backward()
    assert torch.equal(x.grad, torch.full_like(x, 2))


def test_ema_keeps_each_code_at_its_decayed_mean():
    quantizer = VectorQuantizer(2, 1, ema_decay=0.5)
    quantizer.codebook.vectors.copy_(torch.tensor([[0.0], [100]]))
    quantizer(torch.tensor([[1.0], [3]]))
    quantizer(torch.tensor([[8.0]]))
    assert quantizer.codebook.vectors.flatten().tolist() == [(0.5 * 4 + 8) / (0.5 * 2 + 1), 100]
    assert not list(quantizer.parameters())


@every_kind
def test_indices_decode_to_the_output(make):
    quantizer = make().eval()
    result = quantizer(torch.randn(2, 5, 3))
    assert torch.equal(result.values, quantizer.codebook(result.indices))
    assert not quantizer.codebook.usage.any()


@every_kind
def test_autocast_changes_nothing(make):
    quantizer, x = make().eval(), torch.randn(40, 3).bfloat16()
    torch.manual_seed(1)
    plain = quantizer(x.float())
    torch.manual_seed(1)
    with torch.autocast("cpu", torch.bfloat16):
        cast = quantizer(x)
    torch.testing.assert_close(cast.values, plain.values, rtol=0, atol=0)
    torch.testing.assert_close(cast.losses, plain.losses, rtol=0, atol=0)


def test_only_a_dead_code_moves_beside_the_commonest():
    codebook = Codebook(3, 4)
    before = codebook.vectors.detach().clone()
    codebook.count(torch.tensor([0] * 4 + [1] * 100 + [2] * 2))
    assert codebook.reset_dead_codes(most=3).tolist() == [2]
    assert torch.equal(codebook.vectors[:2], before[:2])
    assert 0 < (codebook.vectors[2] - before[1]).norm() < 0.1
    assert codebook.reset_dead_codes().tolist() == []


@pytest.mark.parametrize(("hosts", "beside"), [(None, [4, 0]), (1, [4])])
def test_each_host_takes_in_one_dead_code(hosts, beside):
    codebook = Codebook(5, 16)
    before = codebook.vectors.detach().clone()
    codebook.count(torch.tensor([0] * 50 + [4] * 100 + [1]))
    dead = codebook.reset_dead_codes(hosts=hosts)
    assert dead.tolist() == [2, 3][: len(beside)]
    assert torch.cdist(codebook.vectors[dead], before).argmin(1).tolist() == beside


@every_kind
def test_a_codebook_learns_far_clusters_with_resets(make):
    quantizer, centres = make(), torch.tensor([[6.0, 0, 0], [6, 4, 0], [6, 0, 4]])
    optimizer = torch.optim.Adam([*quantizer.parameters(), torch.zeros(1)], 0.1)
    for step in range(1, 301):
        result = quantizer(centres.repeat(10, 1) + 0.05 * torch.randn(30, 3))
        if (loss := sum(result.losses.values()).mean()).requires_grad:
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        if step % 20 == 0:
            quantizer.codebook.reset_dead_codes()
    assert torch.cdist(centres, quantizer.codebook.vectors).amin(1).max() < 0.3


@every_kind
@pytest.mark.parametrize("dtype", [torch.half, torch.bfloat16, torch.double])
def test_a_cast_quantiser_answers_in_its_type_and_counts_exactly(make, dtype):
    quantizer, x = make().to(dtype), torch.randn(9001, 3, dtype=dtype, requires_grad=True)
    result = quantizer(x)
    (result.values.mean() + sum(result.losses.values()).mean()).backward()
    assert (result.values.dtype, x.grad.isfinite().all()) == (dtype, True)
    assert quantizer.codebook.usage.tolist() == result.indices.bincount(minlength=6).tolist()
    nearest = torch.cdist(x.double(), quantizer.codebook.vectors.double()).argmin(1)
    assert torch.equal(quantizer.codebook.nearest(x), nearest)
    result = quantizer.eval()(x)
    assert torch.equal(result.values, quantizer.codebook(result.indices))


def test_a_slow_running_mean_does_not_stall_in_bfloat16():
    quantizer = VectorQuantizer(1, 1, ema_decay=0.99).bfloat16()
    for value in [10] * 200 + [10.5] * 400:
        result = quantizer(torch.tensor([[value]], dtype=torch.bfloat16))
    assert result.values.item() == 10.5


@pytest.mark.parametrize("bad", [torch.nan, torch.inf])
def test_a_vector_that_is_not_finite_leaves_no_trace_in_the_running_mean(bad):
    quantizer, x = KINDS["ema"](), torch.randn(20, 3)
    spared = deepcopy(quantizer)
    assert quantizer(torch.cat([x, torch.tensor([[0, bad, 0]])])).values[-1].isnan().any()
    spared(x)
    torch.testing.assert_close(quantizer.state_dict(), spared.state_dict())


@every_kind
def test_padding_enters_no_loss_count_or_gradient(make):
    def step(quantizer, x, **options):
        options |= {"sample": False} if isinstance(quantizer, StochasticQuantizer) else {}
        result = quantizer(x := x.clone().requires_grad_(), **options)
        total = result.values.square().sum() + sum(result.losses.values()).sum()
        total.backward()
        return x.grad, (total, quantizer.state_dict(), [p.grad for p in quantizer.parameters()])

    quantizer, x, mask = make(), torch.randn(2, 9, 3), torch.arange(9) < torch.tensor([[9], [4]])
    short, expected = step(deepcopy(quantizer), x[mask])
    padded, found = step(quantizer, x.where(mask[..., None], torch.nan), mask=mask)
    torch.testing.assert_close((padded[mask], found), (short, expected))
    assert not padded[~mask].any()
    with pytest.raises(ValueError, match="bool of shape"):
        quantizer(x, mask=mask[0])


@pytest.mark.parametrize(
    ("decay", "dtype"),
    [(None, torch.float), (0.99, torch.float), (None, torch.bfloat16), ("stochastic", torch.float)],
)
def test_a_large_codebook_comes_into_use_on_far_clusters(decay, dtype):
    stochastic, centres = decay == "stochastic", 10 + 3 * torch.randn(256, 8)
    make = StochasticQuantizer if stochastic else partial(VectorQuantizer, ema_decay=decay)
    quantizer = make(256, 8).to(dtype)
    optimizer = torch.optim.Adam([*quantizer.parameters(), torch.zeros(1)], 0.05)
    for step in range(1, 401):
        result = quantizer(centres + 0.05 * torch.randn_like(centres))
        if (loss := sum(result.losses.values()).mean()).requires_grad:
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        if step % 20 == 0 and step < 400:
            quantizer.codebook.reset_dead_codes()
    assert len(quantizer.codebook.nearest(centres).unique()) > 128


@every_kind
def test_a_reset_onto_inputs_reaches_clusters_that_no_gradient_would(make):
    quantizer, centres = make(), 1000 + 30 * torch.randn(40, 3)
    for _ in range(10):
        quantizer(centres)
        quantizer.codebook.reset_dead_codes(inputs=centres)
    used = quantizer.codebook.nearest(centres).unique()
    assert 2 * len(used) > len(quantizer.codebook.vectors)


def test_many_vectors_get_the_values_and_gradients_that_few_do():
    quantizer, x = StochasticQuantizer(6, 3), torch.randn(4, 256, 3, requires_grad=True)

    def results(parts):
        found = [quantizer(part, sample=False) for part in x.chunk(parts)]
        total = sum(one.values.square().sum() + one.losses["commitment"].sum() for one in found)
        gradients = torch.autograd.grad(total / 1024, [x, quantizer.codebook.vectors])
        return torch.cat([one.values for one in found]), *gradients

    torch.testing.assert_close(results(1), results(4))
