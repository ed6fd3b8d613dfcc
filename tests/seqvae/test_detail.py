import math

import pytest
import torch
from torch.nn.functional import avg_pool2d

from seqdis.seqvae.papers.tdvae.moved_detail import keep_moved_parts, still_parts


def as_decoded(frames):
    return avg_pool2d(frames.flatten(0, 1), 3, 1, 1).view_as(frames)


def scene(places, size=(32, 32), colours=1, side=8, gain=1.0):
    """Textured squares, each with a texture of its own, as one frame (1, 1, C, H, W)."""
    frame = torch.zeros(1, 1, colours, *size)
    for seed, (top, left) in enumerate(places):
        texture = torch.rand(colours, side, side, generator=torch.Generator().manual_seed(seed))
        frame[..., top : top + side, left : left + side] = gain * (0.3 + 0.7 * texture)
    return frame


def error(frames, truth):
    return (frames - truth).square().mean()


def test_the_real_frame_is_kept_only_where_nothing_moves():
    decoded = torch.zeros(1, 1, 1, 9, 9)
    generated = decoded.clone()
    generated[..., :3] = 1
    still = still_parts(generated, decoded)
    assert (still[..., :4] < math.exp(-20)).all()
    assert (still[..., 4:] == 1).all()


@pytest.mark.parametrize(("size", "colours"), [((32, 32), 1), ((31, 45), 3)])
def test_two_things_that_move_apart_keep_their_textures(size, colours):
    last = scene([(2, 3), (20, 21)], size, colours)
    truth = scene([(3, 20), (21, 2)], size, colours)
    kept = keep_moved_parts(as_decoded(truth), as_decoded(last), last, wraps=False)
    assert error(kept, truth) < error(as_decoded(truth), truth) / 10


def test_a_large_frame_keeps_the_texture_of_what_moves():
    last, truth = (scene([place], (96, 128), side=30) for place in ((10, 12), (50, 80)))
    kept = keep_moved_parts(as_decoded(truth), as_decoded(last), last, wraps=False)
    assert error(kept, truth) < error(as_decoded(truth), truth) / 20


def test_what_crosses_a_side_is_found_only_in_frames_that_wrap():
    last = scene([(12, 12)])
    truth, generated = (each.roll((15, 17), (-2, -1)) for each in (last, as_decoded(last)))
    wrapped, plain = (
        error(keep_moved_parts(generated, as_decoded(last), last, wraps=wraps), truth)
        for wraps in (True, False)
    )
    assert wrapped < 1e-6 < plain


def test_what_has_faded_is_not_replaced_by_its_bright_past():
    last, faded = scene([(12, 12)]), as_decoded(scene([(12, 12)], gain=0.3))
    kept = keep_moved_parts(faded, as_decoded(last), last, wraps=False)
    assert kept.max() < 0.4
    assert kept.sum().item() == pytest.approx(faded.sum().item(), rel=0.2)


@pytest.mark.parametrize("size", [(1, 1), (2, 40), (5, 3)])
@pytest.mark.parametrize("wraps", [True, False])
def test_a_frame_of_any_size_that_is_drawn_exactly_stays_as_it_is(size, wraps):
    last = torch.rand(2, 1, 3, *size)
    kept = keep_moved_parts(last.expand(-1, 3, -1, -1, -1), last, last, wraps=wraps)
    torch.testing.assert_close(kept, last.expand_as(kept), atol=1e-3, rtol=0)
