import numpy as np
import pytest
import torch
from torch import distributions, nn
from torch.nn import functional

from seqdis.core.blocks import (
    BernoulliLikelihood,
    ConvLSTM,
    DBlock,
    Gaussian,
    GaussianLikelihood,
    GridConv,
    HBBlock,
    ResBlock,
)
from seqdis.core.schedules import FlatThenCosine, Geometric, Piecewise


def test_gaussian_agrees_with_torch_distributions():
    p, q = (Gaussian(torch.randn(50), torch.randn(50)) for _ in range(2))
    normal_p, normal_q = (distributions.Normal(g.mean, g.log_std.exp()) for g in (p, q))
    x = torch.randn(50)
    torch.testing.assert_close(p.log_prob(x), normal_p.log_prob(x))
    torch.testing.assert_close(p.kl(q), distributions.kl_divergence(normal_p, normal_q))
    standard = distributions.Normal(0.0, 1.0)
    torch.testing.assert_close(p.kl(), distributions.kl_divergence(normal_p, standard))


def test_temperature_scales_the_deviation():
    gaussian = Gaussian(torch.full((20_000,), 3.0), torch.full((20_000,), np.log(2)))
    assert gaussian.sample(0.5).std() == pytest.approx(1, rel=0.03)
    assert torch.equal(gaussian.sample(0), gaussian.mean)


@pytest.mark.parametrize("wrap", [False, True])
@pytest.mark.parametrize("kernel", [1, 3, 5])
def test_grid_conv_is_a_padded_convolution(kernel, wrap):
    ours = GridConv(3, 4, kernel, wrap=wrap)
    mode = "circular" if wrap else "zeros"
    plain = nn.Conv2d(3, 4, kernel, padding=kernel // 2, padding_mode=mode)
    plain.load_state_dict(ours.state_dict())
    x = torch.randn(2, 3, 3, 5, 6, requires_grad=True)
    got, expected = ours(x), plain(x.flatten(0, 1)).unflatten(0, (2, 3))
    torch.testing.assert_close(got, expected)
    gradients = (torch.autograd.grad(y.square().sum(), x) for y in (got, expected))
    torch.testing.assert_close(*gradients)


def test_dense_blocks_follow_their_equation():
    x = torch.randn(5, 3)

    def by_hand(block):
        w = {name: value.numpy() for name, value in block.state_dict().items()}
        value = np.tanh(x.numpy() @ w["value.weight"].T + w["value.bias"])
        gate = 1 / (1 + np.exp(-(x.numpy() @ w["gate.weight"].T + w["gate.bias"])))
        return (value * gate) @ w["head.weight"].T + w["head.bias"]

    hb, d = HBBlock.dense(3, 7, 2), DBlock.dense(3, 7, 2)
    np.testing.assert_allclose(hb(x).detach(), by_hand(hb), atol=1e-6)
    np.testing.assert_allclose(torch.cat(d(x), 1).detach(), by_hand(d), atol=1e-6)


def test_several_biases_share_one_pass():
    block = DBlock.conv(3, 6, 2, wrap=True)
    x, biases = torch.randn(2, 3, 4, 4), torch.randn(5, 6, 1, 1)
    one_by_one = torch.stack([block(x, bias).mean for bias in biases], 1)
    torch.testing.assert_close(block(x[:, None], biases).mean, one_by_one)


def test_res_block_adds_to_its_input():
    block, x = ResBlock(4, 2), torch.randn(2, 4, 5, 5)
    inner = functional.conv2d(functional.mish(x), *block.spread.parameters(), padding=1)
    expected = x + functional.conv2d(functional.mish(inner), *block.project.parameters())
    torch.testing.assert_close(block(x), expected)


def test_conv_lstm_on_one_cell_is_an_lstm():
    ours, theirs = ConvLSTM(3, 5, kernel_size=1), nn.LSTM(3, 5, batch_first=True)
    theirs.load_state_dict(
        {
            "weight_ih_l0": ours.from_input.weight.flatten(1),
            "bias_ih_l0": ours.from_input.bias,
            "weight_hh_l0": ours.from_hidden.weight.flatten(1),
            "bias_hh_l0": torch.zeros(20),
        }
    )
    x = torch.randn(2, 6, 3)
    torch.testing.assert_close(ours(x[..., None, None])[0].flatten(2), theirs(x)[0])


def test_conv_lstm_step_by_step_matches_one_pass():
    lstm, x = ConvLSTM(2, 3, wrap=True), torch.randn(2, 5, 2, 4, 4)
    state, outputs = None, []
    for step in x.split(1, 1):
        output, state = lstm(step, state)
        outputs.append(output)
    torch.testing.assert_close(torch.cat(outputs, 1), lstm(x)[0])


@pytest.mark.parametrize(
    ("likelihood", "oracle"),
    [
        (BernoulliLikelihood(), lambda output: distributions.Bernoulli(logits=output)),
        (GaussianLikelihood(0.3), lambda output: distributions.Normal(output, 0.3)),
    ],
)
def test_likelihoods_sum_over_observed_values(likelihood, oracle):
    output, target = torch.randn(2, 3, 4), torch.rand(2, 3, 4).round()
    mask = torch.rand(2, 3, 4) > 0.3
    expected = -(oracle(output).log_prob(target) * mask).sum(-1)
    torch.testing.assert_close(likelihood(output, target, mask), expected)
    torch.testing.assert_close(likelihood.mean(output), oracle(output).mean)


@pytest.mark.parametrize(
    ("schedule", "values"),
    [
        (Piecewise((0.25, 2), (0.5, 4), (1, 0)), [2, 2, 4, 2, 0]),
        (Geometric(start=100, end=1, until=0.5), [100, 10, 1, 1, 1]),
        (FlatThenCosine(value=2, flat=0.5, floor=0.1), [2, 2, 2, 1.1, 0.2]),
    ],
)
def test_schedules(schedule, values):
    assert schedule(torch.linspace(0, 1, 5)).tolist() == pytest.approx(values, rel=1e-5)
