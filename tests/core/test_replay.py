"""A replayed function must give what the function itself gives."""

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

from seqdis.core.replay.program import Program
from seqdis.core.replay.rewrites import REWRITES

aten = torch.ops.aten


def test_a_replay_follows_its_inputs_its_weights_and_the_generator():
    network = nn.Sequential(nn.Conv2d(2, 4, 3), nn.BatchNorm2d(4), nn.Tanh(), nn.Dropout(0.3))
    x = torch.randn(5, 2, 6, 6)

    def step():
        table = torch.arange(4.0).mul_(2)[:, None, None]
        loss = (network(x) * table + torch.randn(4, 4)).transpose(1, 2).square().mean()
        return [loss.detach(), *torch.autograd.grad(loss, list(network.parameters()))]

    before = torch.get_rng_state()
    program = Program.of(step, network.buffers())
    assert torch.equal(before, torch.get_rng_state())
    assert network[1].num_batches_tracked == 0 and not network[1].running_mean.any()
    for seed in range(3):
        x.normal_()
        network[0].weight.data.normal_()
        torch.manual_seed(seed)
        replayed = [tensor.clone() for tensor in program()]
        torch.manual_seed(seed)
        torch.testing.assert_close(replayed, step(), atol=1e-5, rtol=1e-4)
    assert network[1].num_batches_tracked == 6


def test_a_constant_that_changes_after_it_was_read_is_made_anew_each_time():
    x = torch.ones(3)

    def function():
        table = torch.ones(3)
        first = x * table
        return [first, x * table.add_(1), torch.zeros(3).add_(x)]

    program = Program.of(function)
    program()
    assert [each.tolist() for each in program()] == [[1] * 3, [2] * 3, [1] * 3]


X = torch.arange(4.0)
CALLS = iter(range(1, 10**6))


@pytest.mark.parametrize(
    "function",
    [
        lambda: [X * X.sum().item()],
        lambda: [X[X > 1]],
        lambda: [X * next(CALLS)],
        lambda: [X * torch.tensor(np.random.default_rng().random(4))],
        lambda: [torch.from_numpy(np.sin(X.numpy()))],
    ],
    ids=["item", "mask", "counter", "numpy noise", "through numpy"],
)
def test_what_python_decides_is_not_replayed(function):
    assert Program.of(function, vary=X.normal_) is None


def test_each_rewrite_equals_its_kernel():
    x = torch.cat([torch.linspace(-12, 12, 999), torch.tensor([-200.0, 0, 60])])
    share = torch.rand_like(x)
    arguments = {
        aten.mish_backward.default: (share, x),
        aten.binary_cross_entropy_with_logits.default: (x, share, None, None, 0),
    }
    for kernel in REWRITES.keys() - {aten.convolution.default, aten.convolution_backward.default}:
        given = arguments.get(kernel, (x,))
        torch.testing.assert_close(REWRITES[kernel](*given), kernel(*given), atol=4e-6, rtol=1e-5)
    mean = REWRITES[aten.binary_cross_entropy_with_logits.default](x, share)
    torch.testing.assert_close(mean, functional.binary_cross_entropy_with_logits(x, share))


@pytest.mark.parametrize(("kernel", "padding"), [((3, 3), [0, 0]), ((3, 5), [1, 2])])
def test_a_convolution_as_a_product_is_the_same(monkeypatch, kernel, padding):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX2")
    x, weight = torch.randn(2, 6, 7, 3).movedim(-1, 1), torch.randn(4, 3, *kernel)
    options = [1, 1], padding, [1, 1], False, [0, 0], 1
    forward = x, weight, torch.randn(4), *options
    backward = torch.randn_like(aten.convolution(*forward)), x, weight, [4], *options, [True] * 3
    for operator, given in ((aten.convolution, forward), (aten.convolution_backward, backward)):
        torch.testing.assert_close(REWRITES[operator.default](*given), operator(*given))
    strided = REWRITES[aten.convolution.default](x, weight, None, [2, 2], *options[1:])
    assert strided is NotImplemented
