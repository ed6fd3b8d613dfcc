"""Merging, splitting and another grain."""

import shutil

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score
from toys import TINY, interrupt_at

from seqdis.core import InputError, load, train
from seqdis.seqvae.policies.edits import same_policies


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.fixture
def named(study, tmp_path):
    run = load(shutil.copytree(study.run.path, tmp_path / "named"))
    run.name_policies(dict(enumerate("abcd")))
    return run


def test_a_merge_adds_probabilities_and_moves_no_step(study, named, tmp_path):
    before, old = contents(named.path), named.segment(study.file)
    run = named.refine(merge=[(0, "c")], out=tmp_path / "new")
    new = load(run.path).segment(study.file)
    assert run.policy_names == ("a+c", "b", "d") and not run.taught
    np.testing.assert_array_equal(new.policy, np.array([0, 1, 0, 2])[old.policy])
    a, b, c, d = old.probability.T
    expected = np.where(old.unsure[:, None], 1 / 3, np.c_[a + c, b, d])
    np.testing.assert_allclose(new.probability, expected, atol=1e-5)
    assert old.unsure.mean() < 0.05
    assert contents(named.path) == before
    (record,) = run.refinements
    assert (record.wish.merge, record.kept, record.run) == (
        ((0, 2),),
        (0, 1, 0, 2),
        str(named.path),
    )
    assert "policies 0, 2 were merged" in run.evaluate().summary[0]


def test_a_split_undoes_a_merge_and_leaves_the_others_their_steps(study, named, tmp_path):
    merged = named.refine(merge=[study.policy_of(0), study.policy_of(1)], out=tmp_path / "merged")
    both = next(name for name in merged.policy_names if "+" in name)
    split = merged.refine(split=both, out=tmp_path / "split")
    old, new = study.names(merged), study.names(split)
    np.testing.assert_array_equal(new[old != both], old[old != both])
    assert set(new[old == both]) == {f"{both} 1", f"{both} 2"}
    assert adjusted_rand_score(study.states, study.policies(split)) > 0.97
    np.testing.assert_allclose(split.segment().probability.sum(1), 1, atol=1e-5)
    assert len(split.refinements) == 2


def test_another_grain_keeps_the_policies_that_it_finds_again(study, named, tmp_path):
    merged = named.refine(merge=[study.policy_of(2), study.policy_of(3)], out=tmp_path / "merged")
    finer = merged.refine(policies=4, out=tmp_path / "finer")
    old, new = study.names(merged), study.names(finer)
    np.testing.assert_array_equal(new, np.where(np.char.find(old, "+") < 0, old, ""))
    assert adjusted_rand_score(study.states, study.policies(finer)) > 0.97
    coarser = finer.refine(policies=2, out=tmp_path / "coarser")
    assert coarser.segment().probability.shape[1] == 2
    whole = [
        np.bincount(study.policies(coarser)[study.states == state]).max() for state in range(4)
    ]
    assert sum(whole) > 0.97 * len(study.states)


def test_a_policy_that_swallowed_another_is_not_the_same():
    old, new = np.repeat([0, 1, 2], [50, 45, 5]), np.repeat([1, 0], [50, 50])
    assert same_policies(old, new, (3, 2), 0.8) == {0: 1}


def test_a_merge_needs_no_recordings_but_examples_do(study, tmp_path):
    values = study.table.select("x", "y").to_numpy()[:300]
    fresh = train(data=[values], policies=3, generator=False, out=tmp_path / "run")
    examples = {"start": [0], "end": [9], "name": ["first"]}
    assert fresh.refine(examples=examples, out=tmp_path / "kept").policy_names[0] == "first"
    assert load(fresh.path).refine(merge="0,1", out=tmp_path / "merged").model.policies == 2
    with pytest.raises(InputError, match="passed from Python"):
        load(fresh.path).refine(examples=examples, out=tmp_path / "new")


def codes_of(run):
    return next(each for name, each in run.model.named_parameters() if name.endswith("codebook"))


@pytest.mark.parametrize("transition", ["sampled", "gaussian"])
def test_a_generator_inherits_its_codes_and_retrains_briefly(study, tmp_path, transition):
    settings = TINY | {"train.steps": 12, "train.learning_rate": 0, "train.checkpoint_every": 1}
    settings["model.transition"] = transition
    whole = train(data=study.file, policies=4, out=tmp_path / "run", settings=settings)
    steps = []
    new = whole.refine(merge=[(0, 1)], out=tmp_path / "new", progress=steps.append)
    assert [(one.stage, one.step) for one in steps] == [("generator", step) for step in (1, 2, 3)]
    old, counts = codes_of(whole).detach().numpy(), np.bincount(study.policies(whole))
    expected = [np.average(old[:2], 0, counts[:2]), old[2], old[3]]
    np.testing.assert_allclose(codes_of(new).detach()[:3], expected, atol=0.02)
    assert np.isfinite(new.generate(policy="0:2,2:2").values).all()
    with pytest.raises(InputError, match="3"):
        new.generate(policy=3)
    with pytest.raises(KeyboardInterrupt, match="--resume"):
        whole.refine(merge=[(0, 1)], out=tmp_path / "cut", progress=interrupt_at("generator", 2))
    resumed = train(out=tmp_path / "cut", resume=True)
    np.testing.assert_array_equal(study.policies(resumed), study.policies(new))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ((), "Say what to change"),
        (("--merge", "1"), "two or more"),
        (("--merge", "1,4"), "no policy '4'"),
        (("--merge", "0,1", "--split", "1"), "Policy 1 is named twice"),
        (("--split", "walk"), "no policy 'walk'"),
        (("--policies", "65"), "from 1 to 64"),
        (("--split", "0", "--proposals", "3"), "only with --examples"),
        (("--examples", "none.csv"), "no file of examples"),
    ],
)
def test_a_wish_that_cannot_be_met_writes_nothing(study, command, tmp_path, options, message):
    outcome = command("refine", study.run.path, *options, "--out", "new")
    assert outcome.status == 2 and message in outcome.err
    assert not (tmp_path / "new").exists()


def test_no_run_is_replaced_by_accident(study, named, tmp_path):
    before = contents(named.path)
    with pytest.raises(InputError, match="leaves"):
        named.refine(merge="0,1", out=named.path, overwrite=True)
    with pytest.raises(InputError, match="overwrite=True"):
        study.run.refine(merge="0,1", out=named.path)
    with pytest.raises(InputError, match="would replace"):
        study.run.refine(examples=named.path / "proposals.csv", out=named.path, overwrite=True)
    assert contents(named.path) == before
