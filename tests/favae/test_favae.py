import json
from itertools import product

import numpy as np
import pytest
import torch
from attrs import evolve

import seqdis.core as seqdis
from seqdis.core import DataDescription, InputError, Sequences
from seqdis.core.data.windows import Windows
from seqdis.seqvae.papers.favae.resampling import Resampler

CPU = torch.device("cpu")
SMALL = {"model.width": 8, "model.rungs": "3,2", "train.batch_size": 32}


def fit(folder, preset="favae", settings=(), **options):
    return seqdis.train(preset, out=folder, device="cpu", settings=dict(settings), **options)


def ramps(lengths=(12,)):
    """Level and slope, the second channel a thousand times the first."""
    labels = np.array(list(product(range(6), range(6), range(2))))[:, :2]
    rng = np.random.default_rng(0)
    times = [np.linspace(-1, 1, rng.choice(lengths)) for _ in labels]
    parts = [np.c_[a + 0 * t, 1000 * b * t] for (a, b), t in zip(labels, times, strict=True)]
    values = np.concatenate(parts)
    return Sequences(
        values=values + rng.normal(size=values.shape) * (0.01, 10),
        lengths=np.array([len(t) for t in times]),
        ids=np.arange(len(labels)),
        labels=labels,
    )


@pytest.fixture(scope="module")
def wavy(tmp_path_factory):
    return fit(tmp_path_factory.mktemp("wavy"), steps=1500)


def test_wavy_reaching_gets_a_latent_for_each_factor(wavy):
    findings = wavy.evaluate()
    assert findings.metrics["separate_factors"] == 5
    assert findings.metrics["mig"] > 0.67
    assert findings.metrics["reconstruction_error"] < 0.046
    assert not findings.warnings


def test_metrics_equal_what_encode_and_reconstruct_give(wavy):
    metrics, codes, x = wavy.evaluate().metrics, wavy.encode(), np.asarray(wavy.read())
    error = np.square(np.asarray(wavy.reconstruct()) - x).sum((1, 2)).mean()
    kl = (0.5 * (codes.mean**2 + np.exp(2 * codes.log_std) - 1) - codes.log_std).mean(0)
    assert metrics["reconstruction_error"] == pytest.approx(error, rel=1e-4)
    assert 1 - metrics["explained_variance"] == pytest.approx(error / x.var(0).sum(), rel=0.5)
    assert metrics["kl_by_rung"] == pytest.approx(np.add.reduceat(kl, [0, 8, 12]), abs=1e-4)
    assert metrics["active_latents"] == np.count_nonzero(codes.mean.std(0))


def test_traversing_the_goal_latent_alone_moves_the_end_point(wavy):
    traversal = wavy.traverse(sequence=7, points=5)
    ends = np.asarray(traversal.sequences).reshape(-1, 5, 100, 2)[:, :, -1]
    turned = np.ptp(np.degrees(np.arctan2(ends[..., 1], ends[..., 0])), axis=1)
    of_goal = traversal.latents == wavy.evaluate().details["best_latent"][0]
    assert turned[of_goal] == pytest.approx([60], abs=4)
    assert turned[~of_goal].max() < 6


def test_one_sequence_is_encoded_and_traversed_as_among_all(wavy):
    one = wavy.read().select([7])
    assert wavy.encode(one).mean[0] == pytest.approx(wavy.encode().mean[7], abs=1e-4)
    assert wavy.traverse(one).latents.tolist() == wavy.traverse().latents.tolist()
    with pytest.raises(InputError, match="no sequence '8'"):
        wavy.traverse(one, sequence=8)


def test_unequal_lengths_with_gaps_are_learned_in_their_own_units(tmp_path):
    whole = ramps(lengths=range(8, 20))
    gaps = np.random.default_rng(1).random(whole.values.shape) < 0.1
    gapped = evolve(whole, values=np.where(gaps, np.nan, whole.values))
    run = fit(tmp_path, settings=SMALL, data=gapped, steps=300)
    errors = np.abs(run.reconstruct(gapped).values - whole.values).mean(0)
    assert (errors < 0.1 * whole.values.std(0)).all()
    assert run.evaluate(gapped).metrics["separate_factors"] == 2


def test_resampling_equals_numpy_and_never_reads_padding():
    values = np.random.default_rng(0).normal(size=(7, 2))
    values[[0, 3, 4], 0] = values[6, 1] = np.nan
    sequences = Sequences(values=values, lengths=np.array([7]), ids=np.arange(1))
    description = DataDescription(
        kind="series", shape=(2,), length=11, sequences=1, offset=(0, 0), scale=(1, 1)
    )
    batch = Windows(sequences, description, CPU).sample(1, 11)
    batch = evolve(batch, values=batch.values.masked_fill(~batch.mask, 99))
    resampled = Resampler.of(description, None).resample(batch)
    times, steps = np.linspace(0, 6, 11), np.arange(7)
    for channel, seen in enumerate(~np.isnan(values.T)):
        expected = np.interp(times, steps[seen], values[seen, channel])
        assert resampled.values[0, :, channel] == pytest.approx(expected, abs=1e-6)
        assert resampled.observed[0, :, channel] == pytest.approx(np.interp(times, steps, seen))


def test_long_recordings_are_encoded_window_by_window(tmp_path):
    levels = np.random.default_rng(0).normal(size=(4, 5, 1)).repeat(64, 1)[:, :300]
    run = fit(tmp_path, settings=SMALL, data=levels, steps=250)
    assert run.encode(levels[:1]).times.tolist() == [0, 64, 128, 192, 236]
    assert np.square(np.asarray(run.reconstruct(levels)) - levels).mean() < 0.05 * levels.var()


def test_video_of_an_odd_size_is_learned(tmp_path):
    clips = np.zeros((40, 5, 9, 7), np.uint8)
    for clip, (top, bottom) in zip(clips, product(range(8), range(5)), strict=True):
        clip[:, :4], clip[2:, 4:] = 30 * top, 50 * bottom
    run = fit(tmp_path, settings=SMALL, data=clips, steps=250)
    decoded = np.asarray(run.reconstruct(clips))
    assert decoded.dtype == np.uint8
    assert np.square(decoded - clips.astype(float)).mean() < 0.05 * clips.var(0).mean()


def test_kl_follows_the_capacity_of_each_rung(tmp_path):
    settings = SMALL | {"model.capacity": "4,1", "model.beta": 300, "train.learning_rate": 0.005}
    run = fit(tmp_path, "favae-paper", settings, data=ramps(), steps=400)
    assert run.evaluate(ramps()).metrics["kl_by_rung"] == pytest.approx([4, 1], abs=0.4)


def test_the_papers_probe_sets_the_capacity_and_is_then_forgotten(tmp_path):
    settings = SMALL | {"train.log_every": 1, "train.learning_rate": 0.01, "train.steps": 600}
    run = fit(tmp_path, "favae-paper", settings, data=ramps(), steps=150)
    log = [json.loads(line) for line in (tmp_path / "metrics.jsonl").read_text().splitlines()]
    probe, main = log[149], log[150]
    assert (probe["stage"], main["stage"]) == ("probe", "main")
    assert run.model.bottleneck.capacity.sum().item() == pytest.approx(probe["kl"], rel=0.2)
    assert main["squared_error"] > 5 * probe["squared_error"]


@pytest.mark.parametrize("preset", ["favae", "favae-paper"])
@pytest.mark.parametrize("stage", ["probe", "main"])
def test_resume_ends_with_the_same_weights(tmp_path, preset, stage):
    def interrupt(progress):
        if (progress.stage, progress.step) == (stage, 7):
            raise KeyboardInterrupt

    options = {"data": ramps(), "steps": 10, "settings": SMALL | {"train.checkpoint_every": 5}}
    whole = fit(tmp_path / "whole", preset, **options).model.state_dict()
    with pytest.raises(KeyboardInterrupt):
        fit(tmp_path / "broken", preset, progress=interrupt, **options)
    resumed = fit(tmp_path / "broken", preset, resume=True, **options).model.state_dict()
    assert all(torch.equal(whole[name], resumed[name]) for name in whole)


def test_a_collapsed_model_warns(tmp_path):
    settings = SMALL | {"model.beta": 1e6, "model.capacity": "false", "model.noise": 1}
    findings = fit(tmp_path, settings=settings, data=ramps(), steps=60).evaluate(ramps())
    assert findings.metrics["active_latents"] == 0
    assert "Every latent is dead" in findings.warnings[0]
    assert "no better than the average" in findings.warnings[1]


@pytest.mark.parametrize(
    ("preset", "settings"),
    [
        ("time-conv-ae", SMALL | {"train.learning_rate": 0.01}),
        ("fhvae", {"model.width": 24, "train.batch_size": 16, "train.learning_rate": 0.01}),
    ],
)
def test_sequence_baselines_learn(tmp_path, preset, settings):
    run = fit(tmp_path, preset, settings, data=ramps(), steps=250)
    assert run.evaluate(ramps()).metrics["explained_variance"] > 0.8


def test_the_pointwise_baseline_learns_the_level_but_not_the_slope(tmp_path):
    data = ramps()
    decoded = fit(tmp_path, "beta-vae", data=data, steps=300).reconstruct(data)
    errors = np.square(decoded.values - data.values).mean(0) / data.values.var(0)
    assert errors[0] < 0.05
    assert errors[1] > 0.9


@pytest.mark.parametrize(
    ("preset", "settings", "message"),
    [
        ("favae", {"model.capacity": "1,2"}, "3 numbers of nats"),
        ("favae", {"model.rungs": "8,0"}, "such as 8,4,2"),
        ("favae", {"model.encoder": "patch"}, "the data is a series"),
        ("favae", {"model.beta": 0}, "capacity has no effect"),
        ("favae", {"model.noise": 0.1, "model.error_weight": 2}, "set the same thing"),
        ("time-conv-ae", {"model.beta": 2}, "no option 'model.beta'"),
        ("fhvae", {"model.groups": 7}, "equal groups"),
    ],
)
def test_refusals(tmp_path, preset, settings, message):
    with pytest.raises(InputError, match=message):
        fit(tmp_path / "run", preset, settings)
    assert not (tmp_path / "run").exists()
