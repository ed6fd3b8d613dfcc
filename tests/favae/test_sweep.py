import csv

import numpy as np
import pytest
from scipy.stats import spearmanr

from seqdis.core import InputError, TrainingError
from seqdis.core.sweep import sweep
from seqdis.core.sweep.results import agreement_with_peers, factor_agreement, policy_agreement

TINY = {"data.length": 8, "model.width": 4, "model.rungs": "2", "train.batch_size": 8}
CODES = np.random.default_rng(0).normal(size=(400, 2))


def small_sweep(out, **options):
    defaults = {"data": "reaching", "steps": 5, "seeds": 2, "device": "cpu", "settings": TINY}
    return sweep("favae", out=out, **defaults | options)


def test_factor_agreement_is_udr_of_rank_correlations():
    other = (CODES @ [[1, 0.5, 0], [0.2, 1, 1]]).round()
    similar = np.abs(spearmanr(CODES, other).statistic[:2, 2:])
    expected = sum(max(line) ** 2 / sum(line) for line in (*similar, *similar.T)) / 5
    assert factor_agreement(CODES, other) == pytest.approx(expected)


def test_the_entangled_run_agrees_least():
    runs = [CODES, -CODES[:, ::-1], CODES**3, CODES @ [[1, 1], [1, -1]]]
    scores = [agreement_with_peers(run, [x for x in runs if x is not run]) for run in runs]
    assert min(scores[:3]) > 0.9
    assert scores[3] < 0.5


def test_policy_agreement_is_the_adjusted_rand_index():
    first, second = np.array([0, 0, 0, 1, 1, 1]), np.array([0, 0, 1, 1, 2, 2])
    # Of 15 pairs, 6 are together in the first, 3 in the second and 2 in both.
    by_chance = 6 * 3 / 15
    assert policy_agreement(first, second) == pytest.approx((2 - by_chance) / (4.5 - by_chance))
    assert policy_agreement(first * 0, second * 0) == 0


def test_a_sweep_survives_a_failed_run_and_resumes(tmp_path):
    grid = {"train.learning_rate": [0.01, 1e20]}
    first = small_sweep(tmp_path, grid=grid)
    good, diverged = first.variants
    assert all("diverged" in run.error for run in diverged.runs)
    assert first.best in good.runs
    with (tmp_path / "sweep.csv").open() as file:
        errors = [row["reconstruction_error"] for row in csv.DictReader(file)]
    assert errors[2:] == ["", ""]
    values = np.array(errors[:2], float)
    expected = {"mean": values.mean(), "std": values.std(ddof=1)}
    assert good.summary()["reconstruction_error"] == pytest.approx(expected)

    weights = good.runs[0].path / "model.safetensors"
    written = weights.stat().st_ino
    second = small_sweep(tmp_path, grid=grid, seeds=3)
    assert weights.stat().st_ino == written
    assert second.runs[0].findings == first.runs[0].findings
    assert len(second.variants[0].finished) == 3
    with pytest.raises(InputError, match=r"train\.max_steps = 5, not 6"):
        small_sweep(tmp_path, grid=grid, steps=6)


def test_processes_give_the_same_runs(tmp_path):
    options = {"data": CODES.reshape(50, 8, 2), "settings": {"model.width": 4, "model.rungs": "2"}}
    here = small_sweep(tmp_path / "here", **options)
    apart = small_sweep(tmp_path / "apart", jobs=2, **options)
    for one, other in zip(here.runs, apart.runs, strict=True):
        assert one.numbers["reconstruction_error"] == pytest.approx(
            other.numbers["reconstruction_error"], rel=1e-3
        )


def test_refusals(tmp_path):
    with pytest.raises(InputError, match=r"Did you mean 'model\.beta'"):
        small_sweep(tmp_path, grid={"model.bta": [1, 2]})
    with pytest.raises(InputError, match="seeds × grid is 0"):
        small_sweep(tmp_path, seeds=0)
    assert not list(tmp_path.iterdir())
    with pytest.raises(TrainingError, match="Every run failed"):
        small_sweep(tmp_path / "failed", settings=TINY | {"train.learning_rate": 1e20})
    with pytest.raises(InputError, match="not a sweep"):
        small_sweep(tmp_path)
