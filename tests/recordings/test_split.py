import json

import numpy as np
import polars as pl
import pytest
import torch
from attrs import evolve

from seqdis.core import DataDescription, InputError, Sequences
from seqdis.core.data.part import Part
from seqdis.core.data.split import split_sequences
from seqdis.core.data.windows import Windows
from seqdis.core.training import plan

CPU = torch.device("cpu")


def counting(lengths, first=0):
    """Sequences whose one channel numbers all of their steps."""
    steps = np.arange(first, first + sum(lengths), dtype=float)[:, None]
    return np.split(steps, np.cumsum(lengths)[:-1])


def table(path, subjects, first=0):
    count = len(subjects)
    columns = {
        "sequence": np.arange(count).repeat(5),
        "person": np.repeat(subjects, 5),
        "a": np.arange(first, first + 5 * count),
    }
    pl.DataFrame(columns).write_csv(path)
    return path


def stretches(run):
    return json.loads((run.path / "run.json").read_text())["stretches"]


@pytest.mark.parametrize("lengths", [[40], [3000], [900, 5200, 10]])
def test_few_long_recordings_are_split_by_time_with_gaps(fit, lengths):
    run = fit(counting(lengths))
    sides = np.full((len(lengths), max(lengths) + 1), "", object)
    for side, spans in stretches(run).items():
        for name, start, stop in spans:
            assert not sides[int(name), start:stop].any()
            sides[int(name), start:stop] = side
    neighbours = set(zip(sides[:, :-1].ravel(), sides[:, 1:].ravel(), strict=True))
    assert all(a == b or "" in (a, b) for a, b in neighbours)
    assert (sides == "test").sum() == pytest.approx(0.15 * sum(lengths), rel=0.05)
    assert (sides == "train").sum() == run.description.steps > 0.65 * sum(lengths)
    held_out = run.read()
    assert held_out.times.tolist() == np.nonzero(sides == "test")[1].tolist()
    assert all((np.diff(piece[:, 0]) == 1).all() for piece in held_out.unbroken().arrays())


def test_discovery_reads_on_through_validation_but_never_near_the_test():
    whole = Sequences.from_arrays(counting([900, 5200, 10]))
    # One gap in a stretch of validation, and one just before another.
    sequences = evolve(whole, gaps=np.isin(np.arange(6110), [700, 900 + 765]))
    parts = split_sequences(sequences, sequences.digests(), "x", validation=True, test=True)
    read = parts.before_test
    assert {*parts.train.rows, *parts.validation.rows} < {*read.rows}
    assert np.abs(read.rows[:, None] - parts.test.rows)[: 900 - 135 - 9, :135].min() == 10
    assert not {*read.rows} & {*parts.test.rows}
    assert len(read) == len(parts.train) + 2 and {700, 900 + 770} <= {*read.starts}


def test_the_split_is_saved_and_depends_on_no_seed(fit):
    data = counting([5] * 30)
    assert stretches(fit(data, "a", seed=0)) == stretches(fit(data, "b", seed=1))


def test_scaling_is_measured_on_the_training_split_alone(fit):
    data = [np.c_[steps * 1e6, steps * 1e-6] for steps in counting([5] * 30)]
    run = fit(data)
    trained = np.concatenate([data[int(name)] for name, _, _ in stretches(run)["train"]])
    assert run.description.offset == pytest.approx(trained.mean(0))
    assert run.description.scale == pytest.approx(trained.std(0))


def test_no_value_of_split_by_is_on_two_sides(fit, tmp_path):
    people = np.array(list("abcdef") * 4)
    run = fit(table(tmp_path / "a.csv", people), split_by="person")
    sides = [{people[int(name)] for name, _, _ in spans} for spans in stretches(run).values()]
    assert sorted(map(len, sides)) == [1, 1, 4]
    assert set.union(*sides) == set("abcdef")
    with pytest.raises(InputError, match="holds only 'a'"):
        fit(table(tmp_path / "one.csv", ["a"] * 4), "other", split_by="person")


def test_given_validation_and_test_data_leave_the_source_whole(fit, tmp_path):
    source = table(tmp_path / "a.csv", list("aabb"))
    given = {
        "val_data": table(tmp_path / "v.csv", ["c"], first=100),
        "test_data": table(tmp_path / "t.csv", ["d", "d"], first=200),
    }
    run = fit(source, split_by="person", **given)
    assert run.description.steps == 20
    assert run.read().values.ravel().tolist() == list(range(200, 210))
    assert "validation_error" in (run.path / "metrics.jsonl").read_text()
    with pytest.raises(InputError, match="both hold the person 'b'"):
        fit(source, "leak", split_by="person", test_data=table(tmp_path / "b.csv", ["b"], 300))


def test_a_sequence_that_is_also_test_data_is_not_trained_on(fit, tmp_path):
    source = table(tmp_path / "a.csv", list("abcd"))
    run = fit(source, test_data=table(tmp_path / "t.csv", ["a"]))
    assert [name for name, _, _ in stretches(run)["train"]] == ["1", "2", "3"]
    assert "also held out: '0'" in run.notices[-1]
    with pytest.raises(InputError, match="nothing to train on"):
        fit(source, "same", test_data=source)


def test_a_resume_refuses_other_test_data(fit, tmp_path):
    source, test = table(tmp_path / "a.csv", list("abcd")), table(tmp_path / "t.csv", ["e"], 100)
    fit(source, test_data=test)
    fit(source, resume=True)
    table(test, ["e"], 200)
    with pytest.raises(InputError, match="is not the data"):
        fit(source, resume=True)


def test_no_window_spans_a_gap_and_a_short_sequence_is_padded():
    sequences = Sequences.from_arrays(counting([30, 3]))
    sequences = evolve(sequences, gaps=np.arange(33) == 12)
    description = evolve(DataDescription.of(sequences), offset=(0,), scale=(1,))
    batch = Windows(sequences, description, CPU).sample(500, 8)
    windows = {
        tuple(row[:n].tolist()) for row, n in zip(batch.values[..., 0], batch.lengths, strict=True)
    }
    starts = [*range(5), *range(12, 23)]
    assert windows == {*(tuple(range(start, start + 8)) for start in starts), (30, 31, 32)}
    assert torch.equal(batch.mask.sum((1, 2)), batch.lengths)


def test_the_run_keeps_an_even_sample_of_large_held_out_data(fit, monkeypatch):
    monkeypatch.setattr(plan, "MAX_HELD_OUT_BYTES", 8 * 160)
    kept = fit(counting([5000])).read()
    assert 140 <= len(kept.values) <= 160
    assert np.array_equal(kept.values[:, 0], kept.times)
    assert set(kept.times // 1000) == set(range(5))


def test_chopping_loses_no_step():
    part = Part.of(Sequences.from_arrays(counting([10, 3, 7]))).chopped(4)
    assert part.lengths.tolist() == [3, 3, 4, 3, 3, 4]
    assert part.rows.tolist() == list(range(20))


def test_a_preset_can_differ_by_the_kind_of_data(fit):
    assert fit(counting([5] * 4)).config.train.log_every == 7
    assert fit(np.arange(64, dtype=np.uint8).reshape(4, 4, 2, 2), "b").config.train.log_every == 50


def test_wild_rows_change_neither_the_split_nor_the_rest_of_a_batch(fit):
    clean = np.random.default_rng(0).normal(size=(30, 50, 2))
    wild = clean.copy()
    wild[:, 7] = 32767
    runs = fit(clean, "clean"), fit(wild, "wild")
    assert stretches(runs[0]) == stretches(runs[1])
    trained = [int(name) for name, _, _ in stretches(runs[0])["train"]]
    rest = np.delete(clean[trained], 7, 1)
    seen = runs[1].description.store(wild[0])
    expected = (clean[0] - rest.mean((0, 1))) / rest.std((0, 1))
    expected[7] = np.nan
    np.testing.assert_allclose(seen, expected, atol=1e-5)


def test_copies_stay_together_and_sequences_that_are_mostly_alike_do_not(fit):
    data = np.zeros((20, 10, 1))
    data[:, 0, 0] = np.arange(20)
    sides = stretches(fit(np.r_[data, data])).values()
    originals = [{int(name) % 20 for name, _, _ in spans} for spans in sides]
    assert sorted(map(len, originals)) == [1, 3, 16]


def test_a_resume_on_fewer_sequences_is_refused(fit):
    fit(counting([5] * 30))
    with pytest.raises(InputError, match="is not the data"):
        fit(counting([5] * 4), resume=True)
