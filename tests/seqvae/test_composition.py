"""Parts of one paper inside the other's model, by their registered names alone."""

import shutil

import numpy as np
import torch
from toys import TINY, drifting_blobs

from seqdis.core import load, train
from seqdis.seqvae.papers.hqa.model import find_compressor


def share_of_variance_left(run, data):
    decoded, real = (np.asarray(each, float) for each in (run.reconstruct(data), data))
    return np.square(decoded - real).mean() / real.var(0).mean()


def test_the_ladder_finds_policies_for_the_quantised_route(tmp_path):
    clips, labels = drifting_blobs(120, 8)
    settings = TINY | {"model.sequence_encoder": "ladder", "train.batch_size": 16}
    run = train("pdvae-hqa", data=clips, policies=2, steps=300, out=tmp_path, settings=settings)
    unseen, labels = drifting_blobs(40, 8, seed=1)
    agreement = (run.encode(unseen).policy == labels).mean()
    assert max(agreement, 1 - agreement) > 0.9


def test_favae_learns_on_a_frozen_stack_and_outlives_it(tmp_path):
    clips, common = drifting_blobs(100, 4, (16, 16))[0], {"device": "cpu", "steps": 150}
    settings = {"model.frames": 1, "model.layers": 1, "model.code_size": 8, "model.codes": 32}
    stack = train("hqa", data=clips, out=tmp_path / "stack", settings=settings, **common)
    settings = {"model.encoder": f"hqa:{stack.path}", "train.batch_size": 16}
    train("favae", data=clips, out=tmp_path / "run", settings=settings, **common)
    shutil.rmtree(stack.path)
    run = load(tmp_path / "run")
    assert share_of_variance_left(run, drifting_blobs(20, 4, (16, 16), seed=1)[0]) < 0.25
    lent = find_compressor(stack.model).stack[0].encoder[0].weight
    assert any(torch.equal(lent, each.cpu()) for each in run.model.parameters())


def test_favae_learns_a_series_through_a_registered_encoder(tmp_path):
    pitch = np.random.default_rng(0).uniform(0.1, 0.4, (120, 1, 1))
    waves = np.sin(pitch * np.arange(16)[:, None] + [0, 1])
    settings = {"model.encoder": "dense", "train.batch_size": 32}
    run = train("favae", data=waves[:100], steps=150, out=tmp_path, settings=settings)
    assert share_of_variance_left(run, waves[100:]) < 0.1
