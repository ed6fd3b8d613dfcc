import numpy as np
import pytest
import torch
from toys import drifting_blobs

from seqdis.core import InputError, Sequences, train
from seqdis.seqvae.papers.mocogan.model import mode_seeking_loss, r1_penalty

CLIPS, LABELS = drifting_blobs(60, 4, (8, 8))


def fit(preset, out, data, steps):
    settings = {"model.width": 8, "model.content": 4, "train.learning_rate": 2e-3}
    policies = 2 if preset.endswith("unlabelled") else None
    options = {"steps": steps, "policies": policies, "device": "cpu", "settings": settings}
    return train(preset, data=data, out=out, **options)


def test_with_labels_it_learns_the_classes_and_draws_each(tmp_path):
    run = fit("mocogan", tmp_path, Sequences.from_array(CLIPS, LABELS), 400)
    assert (run.encode(CLIPS).policy == LABELS).mean() > 0.9
    means = [CLIPS[label == LABELS].mean(0) for label in (0, 1)]
    for label in (0, 1):
        drawn = np.asarray(run.generate(CLIPS, policy=label, length=4, context=1)).mean(0)
        assert np.argmin([np.square(drawn - mean).mean() for mean in means]) == label


def test_without_labels_its_class_head_learns_its_own_categories(tmp_path):
    run = fit("mocogan-unlabelled", tmp_path, CLIPS, 300)
    for category in (0, 1):
        drawn = run.generate(CLIPS, policy=category, length=4, context=1)
        assert (run.encode(drawn).policy == category).mean() > 0.8


def test_the_labelled_one_refuses_data_without_labels(tmp_path):
    with pytest.raises(InputError, match="mocogan-unlabelled"):
        fit("mocogan", tmp_path, CLIPS, 1)


def test_only_clips_that_are_more_alike_than_real_ones_are_penalised():
    real = torch.rand(5, 4, 1, 8, 8, generator=torch.Generator().manual_seed(0))
    assert (
        0
        == mode_seeking_loss(real, real)
        < mode_seeking_loss(real / 2, real)
        < mode_seeking_loss(real * 0, real)
    )
    assert mode_seeking_loss(real[:1], real[:1]) == 0


def test_the_penalty_is_the_squared_gradient_of_each_inputs_mean_logit():
    x = torch.tensor([[1.0, 2.0], [0.0, 3.0]], requires_grad=True)
    # The mean of two squares has the gradient x.
    assert r1_penalty(x.square(), x).item() == (5 + 9) / 2
