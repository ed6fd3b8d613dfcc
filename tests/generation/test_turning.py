"""A subject that is seen from above is turned to one heading."""

import numpy as np
import pytest
import torch
from sklearn.metrics import adjusted_mutual_info_score

from seqdis.core import train
from seqdis.seqvae.generators.followed_subject.blobs import Blobs
from seqdis.seqvae.generators.followed_subject.pictures import cut_out, put_back
from seqdis.seqvae.generators.followed_subject.turning import Body, Cues

SIDE, LENGTH = 56, 20
# Pixels and radians a frame: slow, fast, and round a bend to either side.
GAITS = np.array([(0.6, 0), (1.5, 0), (1.0, 0.2)])


def masks(places, angles, *, tail=True, length=6):
    rows, columns = np.indices((SIDE, SIDE)) + 0.5
    local = (columns + 1j * rows - places[:, None, None]) * np.exp(-1j * angles)[:, None, None]
    body = (3 - 3 * np.hypot(local.real / length, local.imag / 3) + 0.5).clip(0, 1)
    behind = (1.4 - abs(local.imag)).clip(0, 1) * (local.real < 0) * (local.real > -11)
    return np.maximum(body, behind * tail)


def walk(gait, random):
    speed, turn = GAITS[gait]
    angles = random.uniform(0, 7) + random.choice([-1, 1]) * turn * np.arange(LENGTH)
    places = speed * np.exp(1j * angles).cumsum()
    return places - places.mean() + SIDE * (0.5 + 0.5j), angles


def cues_of(alpha):
    return Cues.of(Blobs.of(alpha), np.ones(len(alpha), bool), 12.0)


@pytest.mark.parametrize(("tail", "length"), [(True, 6), (False, 6), (False, 3)])
def test_the_front_is_found_by_the_mask_or_else_by_the_travel(tail, length):
    random = np.random.default_rng(0)
    walks = [walk(n % 3, random) for n in range(18)]
    cues = [cues_of(masks(*one, tail=tail, length=length)) for one in walks]
    body = Body.of(Cues(*np.hstack(cues)))
    errors = [np.cos(body.angles(own) - true) for own, (_, true) in zip(cues, walks, strict=True)]
    assert np.min(errors) > 0.9


def test_a_subject_that_is_carried_backwards_keeps_its_front():
    carried = cues_of(masks(40 + 28j - np.arange(LENGTH), np.zeros(LENGTH)))
    assert np.cos(Body(skew=-1).angles(carried)).min() > 0.99


def test_an_upright_subject_is_not_turned_wherever_it_goes():
    random, upright = np.random.default_rng(0), np.full(LENGTH, np.pi / 2)
    cues = [cues_of(masks(walk(n % 3, random)[0], upright)) for n in range(9)]
    assert not Body.of(Cues(*np.hstack(cues))).skew


def test_a_square_is_cut_out_turned_and_put_back():
    frames, centre, side = torch.rand(1, 1, 10, 14), torch.tensor([[6.0, 5]]), torch.full((1, 2), 4)
    angle, expected = torch.tensor([np.pi / 2]), torch.zeros_like(frames)
    square, expected[..., 3:7, 4:8] = cut_out(frames, centre, side, 4, angle), frames[..., 3:7, 4:8]
    torch.testing.assert_close(square, frames[..., 3:7, 4:8].rot90(1, (2, 3)))
    torch.testing.assert_close(put_back(square, centre, side, (10, 14), angle), expected)


def test_gaits_are_found_and_drawn_at_any_heading(tmp_path):
    random, gaits = np.random.default_rng(0), np.arange(36) % 3
    walks = [walk(gait, random) for gait in gaits]
    x = np.stack([0.8 - 0.6 * masks(*one) for one in walks]).astype(np.float32)
    settings = {"model.scout_steps": 1, "model.transition_width": 32}
    run = train(data=x, ignore="direction", policies=3, steps=60, out=tmp_path, settings=settings)
    policy = run.encode(x).policy
    assert adjusted_mutual_info_score(gaits, policy) > 0.9
    fast = x[gaits == 1]
    made = np.asarray(run.generate(fast, policy=policy[1], length=4, context=14, temperature=0))
    steps = np.array([np.diff(Blobs.of(1.0 * (one < 0.4)).centre @ [1, 1j]).sum() for one in made])
    headings = np.array([angles[0] for _, angles in walks])[gaits == 1]
    assert np.median(np.cos(np.angle(steps) - headings)) > 0.9
