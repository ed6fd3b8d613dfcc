import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from toys import doubling_series, line_registry

from seqdis.core import InputError, load, train
from seqdis.core.config.resolve import resolve
from seqdis.core.config.settings import parse_assignments
from seqdis.core.inference.policy_schedule import expand

quick = settings(derandomize=True, deadline=None, max_examples=60, database=None)


def resolved(*assignments):
    return resolve({"preset": "line", **parse_assignments(assignments)}, line_registry())


def test_later_sources_win(tmp_path):
    file = tmp_path / "mine.toml"
    text = "[train]\r\nsteps = 2\r\nseed = 1\r\nbatch_size = 3\r\n[model]\r\nnote = 'none'\r\n"
    file.write_text(text, encoding="utf-8-sig")
    options = {"settings": {"train.seed": 2, "train.batch_size": 5}, "seed": 3, "config": file}
    train("line", data=doubling_series(), out=tmp_path / "run", registry=line_registry(), **options)
    config = load(tmp_path / "run", registry=line_registry()).config
    assert config.train.learning_rate == 0.1
    assert (config.train.steps, config.train.batch_size, config.train.seed) == (2, 5, 3)
    assert config.model.note is None


def test_text_takes_the_type_of_its_key():
    config = resolved(
        "train.accelerate=False", "model.noise=1e-3", "model.sizes=[3, 4]", "model.note=007"
    )
    assert config.train.accelerate is False
    assert (config.model.noise, config.model.sizes, config.model.note) == (0.001, (3, 4), "007")


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("train.batchsize=4", "Did you mean 'train.batch_size'"),
        ("batch_size=4", "Did you mean 'train.batch_size'"),
        ("model.policies=3", "The model line has no option 'model.policies'"),
        ("train.steps=1.5", "train.steps takes a whole number, not '1.5'"),
        ("train.max_steps=many", "train.max_steps takes a whole number"),
        ("train.steps=0", "train.steps must be at least 1, not 0"),
        ("train.learning_rate=nan", "train.learning_rate must be at least 0"),
        ("train.accelerate=maybe", "takes true or false"),
        ("train.steps", "is not KEY=VALUE"),
        ("preset=lime", "no preset 'lime'"),
    ],
)
def test_a_bad_option_is_named(assignment, message):
    with pytest.raises(InputError, match=message):
        resolved(assignment)


@quick
@given(
    st.sampled_from(["train.steps", "train.accelerate", "model.sizes", "model.noise"]), st.text()
)
def test_any_text_is_taken_or_refused_by_key(key, text):
    try:
        resolved(f"{key}={text}")
    except InputError as error:
        assert key in str(error)


@quick
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(1, 9)), min_size=1, max_size=5))
def test_a_policy_schedule_expands_to_its_stretches(stretches):
    text = ", ".join(f"{policy}:{steps}" for policy, steps in stretches)
    expected = [policy for policy, steps in stretches for _ in range(steps)]
    assert expand(text, 4, None).tolist() == expected


@pytest.mark.parametrize("text", ["", "4:2", "-1:2", "0:0", "0:8,", "0:8,1", "0:x", "0:999999999"])
def test_a_bad_policy_schedule_is_refused(text):
    with pytest.raises(InputError):
        expand(text, 4, None)
