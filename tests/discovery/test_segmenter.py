"""`Segmenter`, levels and novelty."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from made_up_states import regimes
from safetensors.numpy import load_file
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_mutual_info_score as ami
from sklearn.metrics import f1_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from seqdis.core import InputError, load, train
from seqdis.seqvae import Segmenter

X, LABELS = regimes("both", 3, 150, 2, seed=0, steps=9000)
KNOWN, NEW = X[:6000], X[6000:]


@pytest.fixture(scope="module")
def fitted():
    return Segmenter(random_state=0).fit(KNOWN)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return train(data=[KNOWN], generator=False, out=tmp_path_factory.mktemp("run"))


def test_it_labels_new_steps_as_a_run_does(fitted, run):
    assert ami(LABELS[6000:], fitted.predict(NEW)) > 0.95
    found = run.segment([NEW])
    np.testing.assert_array_equal(fitted.predict(NEW), found.policy)
    np.testing.assert_allclose(fitted.predict_proba(NEW), found.probability, atol=0.02)


def test_it_follows_the_conventions_of_scikit_learn(fitted):
    with pytest.raises(NotFittedError):
        clone(fitted).predict(NEW)
    pipeline = make_pipeline(StandardScaler(), clone(fitted).set_params(policies=2)).fit(KNOWN)
    assert pipeline.predict_proba(NEW).shape == (len(NEW), 2)
    first, second = fitted.predict([NEW[:500], pl.DataFrame(NEW[500:]).to_numpy()])
    assert first.shape == (500,) and second.tolist() == fitted.predict(NEW[500:].tolist()).tolist()
    with pytest.raises(ValueError, match="expecting 2 features"):
        fitted.predict(NEW[:, 0])


def test_it_needs_no_torch_and_writes_nothing(tmp_path):
    code = (
        "import sys, numpy as np; from seqdis.seqvae import Segmenter;"
        "x = np.repeat([0, 3, 0], 80) + np.random.default_rng(0).normal(0, 0.1, 240);"
        "assert Segmenter().fit_predict(x).max() == 1 and 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True, cwd=tmp_path)
    assert not any(tmp_path.iterdir())


def test_the_stored_classifier_is_small_and_does_not_grow_with_the_data(run):
    tensors = load_file(run.path / "model.safetensors").values()
    assert max(max(own.shape, default=0) for own in tensors) < 300


@pytest.mark.parametrize("fault", ["shuffled", "frozen", "dead", "doubled", "halved"])
def test_what_is_unlike_the_training_data_is_unsure(run, fault):
    x, part = NEW.copy(), slice(1000, 1600)
    x[part] = {
        "shuffled": np.random.default_rng(0).permutation(x[part]),
        "frozen": x[1000],
        "dead": x[part] * [1, 0],
        "doubled": 2 * x[part],
        "halved": x[part] / 2,
    }[fault]
    found = run.segment([x])
    assert found.unsure[part].mean() > 0.9 and np.delete(found.unsure, part).mean() < 0.05
    assert np.median(found.novelty[part]) > 1 > np.median(found.novelty[:1000])
    np.testing.assert_allclose(found.probability[found.unsure], 1 / 3)


def test_a_state_in_a_hundredth_of_long_data_is_found():
    random = np.random.default_rng(0)
    states = random.choice(4, 600, p=[0.5, 0.3, 0.19, 0.01]).repeat(500)
    levels, periods = random.normal(size=(4, 3)), random.uniform(10, 100, (4, 3))
    x = levels[states] + np.sin(2 * np.pi * np.arange(len(states))[:, None] / periods[states])
    found = Segmenter(random_state=0).fit_predict(x + 0.3 * random.normal(size=x.shape))
    assert f1_score(states == 3, found == np.bincount(found[states == 3]).argmax()) > 0.9


@pytest.fixture(scope="module")
def nested(tmp_path_factory):
    random, folder = np.random.default_rng(0), tmp_path_factory.mktemp("nested")
    coarse = np.repeat([0, 1, 0, 1, 1, 0], 600)
    fine = (random.integers(1, 3, 200).cumsum() % 3).repeat(random.integers(15, 30, 200))[:3600]
    x = np.c_[3 * coarse, fine + 0.5 * coarse] + 0.15 * random.normal(size=(3600, 2))
    np.savez(file := folder / "x.npz", x=x[None])
    return train(data=file, generator=False, out=folder / "run"), file, coarse, 3 * coarse + fine


def test_both_levels_of_nested_states_are_on_offer(nested):
    run, file, *truths = nested
    paths = [run.segment(file, level=level).policy for level in range(len(run.levels))]
    assert [level.policies for level in run.levels] == [path.max() + 1 for path in paths]
    for truth in truths:
        best = int(np.argmax([ami(truth, path) for path in paths]))
        assert ami(truth, paths[best]) > 0.95
        bouts = np.count_nonzero(np.diff(truth)) + 1
        assert run.levels[best].bout_steps == pytest.approx(3600 / bouts, rel=0.15)
    assert "level 1: " in " ".join(run.evaluate().summary)


def test_a_level_labels_by_the_command_and_becomes_a_runs_own(nested, command):
    run, file, *_ = nested
    assert command("segment", run.path, "--data", file, "--level", 1, "--out", "s.csv").status == 0
    assert command("refine", run.path, "--level", 1, "--out", "new").status == 0
    new = load("new")
    assert new.levels[0].policies == run.levels[1].policies and new.levels[1] == run.levels[0]
    assert new.segment(file).policy.tolist() == pl.read_csv("s.csv")["policy"].to_list()
    with pytest.raises(InputError, match="offers levels 0 to"):
        run.segment(file, level=5)
    with pytest.raises(InputError, match="no other change"):
        run.refine(level=1, merge="0,1")


@pytest.mark.parametrize(("noise", "lost"), [(0, 0), (0.1, 0.6)], ids=["exact", "sparse"])
def test_levels_are_found_with_no_noise_or_with_most_rows_missing(noise, lost):
    random, states = np.random.default_rng(0), np.repeat([0, 1, 0, 2], 100)
    x = 3 * states + noise * random.normal(size=400)
    found = Segmenter(random_state=0).fit_predict(np.where(random.random(400) < lost, np.nan, x))
    assert found.max() == 2 and ami(states, found) > 0.9
