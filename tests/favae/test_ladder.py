import math

import pytest
import torch
from torch.distributions import MultivariateNormal, Normal, kl_divergence
from torch.nn import functional

from seqdis.core.blocks import Gaussian, LadderDecoder, LadderEncoder, TimeConv, TimeDeconv
from seqdis.core.capacity import CapacityLoss, kl_by_rung, total_correlation
from seqdis.core.schedules import Piecewise

SHAPES = [(3, 2, 9), (3, 2, 10), (3, 2, 1), (5, 1, 7), (4, 4, 8), (4, 4, 10), (6, 2, 5)]


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize(("kernel", "stride", "length"), SHAPES)
def test_time_conv_equals_conv1d(kernel, stride, length):
    block, x = TimeConv(3, 5, kernel, stride), torch.randn(2, length, 3)
    weight = block.linear.weight.view(5, kernel, 3).mT
    padded = functional.pad(x.mT, ((kernel - stride) // 2, kernel))
    expected = functional.conv1d(padded, weight, block.linear.bias, stride).mT
    torch.testing.assert_close(block(x), expected[:, : math.ceil(length / stride)])


@pytest.mark.parametrize(("kernel", "stride", "length"), SHAPES)
def test_time_deconv_equals_conv_transpose1d(kernel, stride, length):
    block, x = TimeDeconv(3, 5, kernel, stride), torch.randn(2, math.ceil(length / stride), 3)
    torch.nn.init.normal_(block.bias)
    weight = block.linear.weight.view(kernel, 5, 3).permute(2, 1, 0)
    expected = functional.conv_transpose1d(x.mT, weight, block.bias, stride).mT
    torch.testing.assert_close(block(x, length), expected[:, (kernel - stride) // 2 :][:, :length])


@pytest.mark.parametrize("rungs", [(3,), (8, 4, 2), (0, 0, 5), (1, 0, 2, 1, 1, 1)])
@pytest.mark.parametrize(("length", "patch"), [(2, 1), (3, 1), (101, 7), (10_000, 625)])
def test_ladder_trains_every_weight_at_any_length(rungs, length, patch):
    encoder = LadderEncoder(3, length, rungs, width=4, patch=patch)
    decoder = LadderDecoder(3, length, rungs, width=4, patch=patch)
    posterior = encoder(torch.randn(2, length, 3))
    decoded = decoder(posterior.sample())
    assert posterior.mean.shape == (2, sum(rungs))
    assert decoded.shape == (2, length, 3)
    decoded.square().sum().backward()
    assert all(weight.grad.any() for weight in (*encoder.parameters(), *decoder.parameters()))


def test_a_closed_gate_shuts_out_its_rung_alone():
    decoder, z = LadderDecoder(2, 12, (2, 1), width=4), torch.randn(1, 3)
    torch.nn.init.zeros_(decoder.entries["0"].gate)
    assert torch.equal(decoder(z), decoder(z + torch.tensor([1.0, 1, 0])))
    assert not torch.equal(decoder(z), decoder(z + torch.tensor([0.0, 0, 1])))


def test_kl_by_rung_equals_torch_distributions():
    mean, log_std = torch.randn(2, 6, 5)
    each = kl_divergence(Normal(mean, log_std.exp()), Normal(0, 1)).mean(0)
    expected = torch.stack([each[:3].sum(), each[3:].sum()])
    torch.testing.assert_close(kl_by_rung(Gaussian(mean, log_std), (3, 2)), expected)


@pytest.mark.parametrize(("progress", "expected"), [(0, 10 * 2.5), (0.5, 6 * 2.5), (1, 2 * 3.5)])
def test_capacity_loss_by_hand(progress, expected):
    """The rungs carry 2 and 0.5 nats, against C of (0, 0), (0.5, 1.5) and (1, 3)."""
    loss = CapacityLoss(
        (1, 1), beta=Piecewise((0, 10), (1, 2)), share=Piecewise((0, 0), (1, 1)), capacity=(1, 3)
    )
    posterior = Gaussian(torch.tensor([[2.0, 1.0]]), torch.zeros(1, 2))
    assert loss(posterior, torch.tensor(float(progress))).total.item() == pytest.approx(expected)


@pytest.mark.parametrize("correlation", [0.0, 0.9])
def test_total_correlation_of_a_gaussian(correlation):
    means = MultivariateNormal(torch.zeros(2), torch.tensor([[1, correlation], [correlation, 1]]))
    posterior = Gaussian(means.sample((1500,)), torch.full((1500, 2), math.log(0.5)))
    expected = -0.5 * math.log(1 - (correlation / 1.25) ** 2)
    estimate = total_correlation(posterior, posterior.sample(), 1500)
    assert estimate.item() == pytest.approx(expected, abs=0.04)
