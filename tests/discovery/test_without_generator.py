"""Runs that stop once their policies are found, and policy features of the user's own."""

import numpy as np
import pytest
import torch
from sklearn.metrics import adjusted_rand_score
from torch import nn
from toys import TINY, drifting_blobs, interrupt_at, same_weights

from seqdis.core import (
    Component,
    DataDescription,
    InputError,
    Registry,
    RollsOut,
    Sequences,
    load,
    train,
)
from seqdis.core.data.part import Part
from seqdis.core.data.sources import Marked
from seqdis.core.data.whole_sequences import WholeSequences
from seqdis.core.data.windows import Windows

LABELS = np.repeat([0, 1, 2, 1, 0, 2], [70, 50, 90, 60, 80, 50])
LEVELS = LABELS[:, None] + 0.05 * np.random.default_rng(0).normal(size=(len(LABELS), 1))
CPU = torch.device("cpu")


@pytest.mark.parametrize("data", [[LEVELS], drifting_blobs()[0]], ids=["series", "video"])
def test_resuming_adds_the_generator_that_one_go_would_have_trained(tmp_path, data):
    options = {"data": data, "steps": 5, "settings": TINY | {"train.checkpoint_every": 2}}
    first = train(out=tmp_path / "two", generator=False, **options)
    assert not first.generator and not isinstance(first.model, RollsOut)
    with pytest.raises(InputError, match="--resume"):
        first.generate()
    with pytest.raises(KeyboardInterrupt):
        train(out=first.path, resume=True, progress=interrupt_at("generator", 3), **options)
    assert same_weights(load(first.path), first)
    second = train(out=first.path, resume=True, **options)
    assert same_weights(second, train(out=tmp_path / "one", **options))
    np.testing.assert_array_equal(second.segment().probability, first.segment().probability)
    assert len(second.generate(length=2, context=2).values)


def test_the_generators_options_do_not_change_the_policies(tmp_path):
    options = {"data": drifting_blobs()[0], "steps": 5, "generator": False}
    others = {}, {"model.width": 24, "model.levels": 2}
    runs = [
        train(out=tmp_path / f"{n}", settings=TINY | one, **options) for n, one in enumerate(others)
    ]
    assert same_weights(*runs)


def test_the_command_says_how_to_go_on_and_lets_the_generator_be_shortened(command, tmp_path):
    np.savez(file := tmp_path / "x.npz", x=LEVELS[None])
    run = tmp_path / "run"
    printed = command("train", "--data", file, "--no-generator", "--out", run, "--json").json
    assert printed["summary"][0].startswith("It found 3 policies")
    page = (run / "report.html").read_text(encoding="utf-8")
    assert "Add the generator" in page and "could not be made" not in page
    assert command("train", "--out", run, "--resume", "--steps", 2).status == 0
    assert load(run).generator and load(run).config.train.max_steps == 2


def test_a_model_whose_policies_need_its_generator_is_refused(tmp_path):
    with pytest.raises(InputError, match="generator=False does not apply"):
        train("pdvae-hqa", data=drifting_blobs()[0], generator=False, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_steps_for_features_that_do_not_train_are_accepted_with_a_note(tmp_path):
    run = train(data=[LEVELS], generator=False, out=tmp_path, settings={"model.scout_steps": 9})
    assert any("scout_steps did nothing" in sentence for sentence in run.evaluate().summary)


class Features(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, batch):
        return self.function(batch.values)


def with_features(function, out):
    part = Component(kind="policy-features", name="mine", target=lambda _: Features(function))
    registry, settings = Registry.installed().including(part), {"model.policy_features": "mine"}
    return train(data=[LEVELS], generator=False, out=out, registry=registry, settings=settings)


def test_a_users_features_decide_the_grouping(tmp_path):
    run = with_features(lambda values: (values > 0.6).float(), tmp_path)
    assert adjusted_rand_score(LABELS == 2, run.segment([LEVELS]).policy) == 1
    with pytest.raises(InputError, match="policy-features 'mine'"):
        load(tmp_path)


def test_features_of_the_wrong_shape_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"\(B, T, F\)"):
        with_features(lambda values: values.mean(1), tmp_path)


def counted(lengths):
    """Sequences whose value is 1000 times their index, plus the step, and no scaling."""
    parts = [1000.0 * index + np.arange(length)[:, None] for index, length in enumerate(lengths)]
    sequences = Sequences.from_arrays(parts)
    shape = {"shape": (1,), "length": max(lengths), "sequences": len(lengths), "steps": 10**12}
    return sequences, DataDescription(kind="series", offset=(0.0,), scale=(1.0,), **shape)


@pytest.mark.parametrize("most", [10_000, 640])
def test_whole_sequences_place_each_step_and_show_none_twice(most):
    sequences, description = counted([900, 30, 900, 200])
    seen = []
    for batch in WholeSequences(Part.of(sequences), description, CPU).stretches(most):
        assert torch.equal(batch.values[..., 0].long(), 1000 * batch.ids[:, None] + batch.times)
        seen += batch.values.flatten().tolist()
    assert 0.95 * min(most, 2030) <= len(set(seen)) == len(seen) <= most


def test_marks_of_whole_sequences_reach_every_window():
    sequences, description = counted([50, 5, 20])
    source = Marked(
        Windows(sequences, description, CPU), lambda batch: batch.values[..., 0].flip(1)
    )
    batch = source.sample(200, 8)
    last = 1000 * batch.ids + torch.tensor([49, 4, 19])[batch.ids]
    assert torch.equal(
        batch.marks[batch.present].long(), (last[:, None] - batch.times)[batch.present]
    )


def test_features_never_label_in_training_mode(tmp_path):
    modes = []

    class Watched(Features):
        def forward(self, batch):
            modes.append(self.training)
            return batch.values

    part = Component(kind="policy-features", name="mine", target=lambda _: Watched(None))
    options = {"data": [LEVELS], "out": tmp_path, "registry": Registry.installed().including(part)}
    train(**options, generator=False, settings={"model.policy_features": "mine"})
    train(**options, resume=True, steps=2)
    assert len(modes) > 1 and not any(modes)
