import pytest
import torch
from toys import drifting_blobs

from seqdis.quantize import HQALayer, HQAStack
from seqdis.quantize.running_norm import RunningNorm


def small_stack(channels=4):
    widths = {"encoder_widths": [16, 16], "decoder_widths": [16, 16]}
    return HQAStack(channels, **widths, codes=[32, 32], dim=8)


def test_a_layers_loss_is_the_papers_sum_over_the_size_of_its_input():
    layer = HQALayer(2, encoder_width=4, decoder_width=4, dim=3, codes=5, bottom=True).eval()
    x = torch.rand(3, 2, 6, 6)
    quantized, losses = layer(x)
    vectors = layer.quantizer.codebook.vectors
    squared = (layer.encode(x).movedim(1, -1)[..., None, :] - vectors).square().sum(-1)
    q = (-squared).softmax(-1)
    error = (layer.decode(quantized.indices, (6, 6)) - x).square().sum()
    expected = error + 0.001 * (q * (5 * q).log()).sum() + 0.001 * (q * squared).sum()
    assert losses.total.item() == pytest.approx(expected.item() / x.numel(), rel=1e-5)


def test_the_running_norm_has_the_moments_of_all_that_it_saw():
    norm, batches = RunningNorm(3), [5 * torch.randn(size, 3, 2, 2) + 7 for size in (2, 9)]
    for batch in batches:
        norm.observe(batch)
    seen = torch.cat(batches)
    std, mean = torch.std_mean(seen, (0, 2, 3), correction=0, keepdim=True)
    torch.testing.assert_close(norm(seen), (seen - mean) / std)
    torch.testing.assert_close(norm.invert(norm(seen)), seen)


@pytest.mark.parametrize("size", [(8, 8), (7, 10), (1, 1)])
def test_codes_of_any_layer_decode_to_the_size_of_the_input(size):
    stack, x = small_stack().eval(), torch.rand(2, 4, *size)
    for level in range(2):
        codes = stack.encode(x, level)
        assert codes.shape[1:] == tuple(-(-side // 2 ** (level + 1)) for side in size)
        assert stack.decode(codes, size, level).shape == x.shape


def test_a_layers_loss_reaches_no_layer_below():
    stack = small_stack()
    stack.loss(torch.rand(2, 4, 8, 8), 1).total.backward()
    assert all(each.grad is None for each in stack[0].parameters())
    assert all(each.grad is not None for each in stack[1].parameters())


def test_a_greedy_stack_learns_video_and_is_rebuilt_from_its_weights():
    clips = torch.tensor(drifting_blobs(64, 4, (8, 8))[0]) / 255
    seen, held_out, stack = clips[:48], clips[48:], small_stack()
    for level, layer in enumerate(stack):
        layer.start_at(stack.input_of(seen, level))
        optimizer = torch.optim.Adam(layer.parameters(), 3e-3)
        for step in range(200):
            optimizer.zero_grad()
            stack.loss(seen, level, 0.667 * (1 - step / 200)).total.backward()
            optimizer.step()
            if step % 20 == 19:
                layer.quantizer.codebook.reset_dead_codes()
    rebuilt = HQAStack.from_weights(stack.state_dict())
    decoded = rebuilt.decode(stack.encode(held_out), (8, 8))
    assert (decoded - held_out).square().mean() < 0.5 * (seen.mean(0) - held_out).square().mean()


def test_the_running_norm_survives_a_nan_and_a_cast_to_half():
    norm, x = RunningNorm(1), 300 + torch.randn(100, 1, 30, 30)
    x[0, 0, 0, 0] = torch.nan
    norm.observe(x)
    seen = x[~x.isnan()]
    torch.testing.assert_close(
        norm.half()(x[1:]), (x[1:] - seen.mean()) / seen.std(correction=0), atol=1e-3, rtol=0
    )


@pytest.mark.parametrize("dtype", [torch.half, torch.bfloat16, torch.double])
def test_a_cast_stack_trains_and_decodes_like_the_original(dtype):
    stack = HQAStack(1, encoder_widths=[4, 4], decoder_widths=[4, 4], codes=[4, 4], dim=2)
    x = torch.rand(3, 1, 8, 8)
    indices = stack.encode(x, 0)
    expected = stack.decode(indices, (8, 8), 0)
    stack, x = stack.to(dtype), x.to(dtype)
    torch.testing.assert_close(
        stack.decode(indices, (8, 8), 0).float(), expected, atol=0.02, rtol=0
    )
    for level, layer in enumerate(stack):
        layer.start_at(stack.input_of(x, level))
        stack.loss(x, level).total.backward()
        assert all(each.grad.isfinite().all() for each in layer.parameters())
    assert stack.decode(stack.encode(x), (8, 8)).shape == x.shape
