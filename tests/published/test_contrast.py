"""`model.standardise`, which keeps the paper's networks from collapsing on faint video."""

import numpy as np
import pytest
import torch
from toys import drifting_blobs

from seqdis.core import DataDescription, Sequences, train
from seqdis.core.data.windows import Windows
from seqdis.seqvae.papers.pdvae.contrast import QuasiBernoulliLikelihood


@pytest.mark.parametrize(
    ("dark", "light", "dispersion"), [(0, 1, 1), (0.4, 0.6, 0.01 / 0.25), (0.1, 0.3, 0.01 / 0.16)]
)
def test_the_cross_entropy_is_divided_by_the_dispersion(dark, light, dispersion):
    torch.manual_seed(0)
    frames = np.tile(np.float32([dark, light])[:, None, None], (8, 1, 4, 4))
    clips = Sequences.from_array(frames)
    likelihood = QuasiBernoulliLikelihood()
    likelihood.calibrate(
        Windows(clips, DataDescription.of(clips), torch.device("cpu")).sample(8, 2)
    )
    nats = likelihood.nll(torch.zeros(1), torch.ones(1)).item()
    assert nats == pytest.approx(np.log(2) / dispersion, rel=1e-3)


def test_faint_video_is_continued_from_its_context(tmp_path):
    blobs = drifting_blobs(100, 3, (8, 8))[0]
    clips = (0.4 + 0.1 * blobs / blobs.max()).astype(np.float32)
    settings = {
        "model.width": 32,
        "model.belief": 16,
        "model.state": 4,
        "train.learning_rate": 5e-3,
    }
    run = train("tdvae-paper", data=clips, settings=settings, steps=150, out=tmp_path, device="cpu")
    generated = np.asarray(run.generate(clips, context=2, length=1, temperature=0))[:, 0]
    # A collapsed model draws the mean frame, whose error is the variance.
    assert np.square(generated - clips[:, 2]).mean() < 0.8 * clips[:, 2].var(0).mean()
