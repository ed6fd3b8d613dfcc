import shutil

import numpy as np
import polars as pl
import pytest
import torch
from attrs import evolve
from films import ramp, write_video

from seqdis.core import InputError, load, train
from seqdis.core.data import windows
from seqdis.core.storage.folder import CONFIG, RunFolder

IDS = ["007", "7", "<script>", "=1+1"]
LENGTHS = [300, 1, 250, 400]


@pytest.fixture
def frame():
    """The signal is ±100 about 1000, and changes sign at the rows where `state` does."""
    step = np.concatenate([np.arange(length) for length in LENGTHS])
    state = (step // 10) % 2
    return pl.DataFrame(
        {
            "Who": np.repeat(IDS, LENGTHS),
            "tick": 0.5 * step + 3 + 1000 * (step >= 205),
            "noise": np.random.default_rng(0).normal(size=len(step)) * 1e-4,
            "signal": 900 + 200 * state,
            "state": state,
        }
    )


@pytest.fixture
def run(fit, frame, tmp_path):
    frame.write_csv(tmp_path / "mine.csv")
    return fit(tmp_path / "mine.csv", sequence="Who", time="tick", label="state", fps=2)


def test_every_row_gets_its_policy_under_its_own_id_and_time(run, frame, command):
    new = frame.with_columns(extra=pl.lit(1)).drop("state").sample(fraction=1, shuffle=True, seed=0)
    new = new.with_columns(noise=pl.when(pl.col("tick") != 4).then("noise"))
    new.select(reversed(new.columns)).rename({"signal": "Signal "}).write_csv("new.csv")
    told = command("segment", run.path, "--data", "new.csv", "--out", "s.parquet", "--json").json
    written = pl.read_parquet("s.parquet")
    assert written.columns == [
        "sequence",
        "time",
        "policy",
        "p_0",
        "p_1",
        "filled",
        "missing",
        "novelty",
        "unsure",
    ]
    joined = written.join(frame, left_on=["sequence", "time"], right_on=["Who", "tick"])
    assert len(joined) == len(written) == len(frame) == told["steps"]
    assert (joined["policy"] == joined["state"]).all()
    assert np.allclose(written["p_0"] + written["p_1"], 1)
    assert written.filter("filled")["time"].to_list() == [4, 4, 4]


def test_ids_stay_text_in_a_csv(run, command):
    command("segment", run.path, "--data", "mine.csv", "--out", "s.csv")
    ids = pl.read_csv("s.csv", infer_schema=False)["sequence"].unique(maintain_order=True)
    assert ids.to_list() == ["007", "7", "<script>", "'=1+1"]


def test_a_missing_column_is_named_and_nothing_is_written(run, frame, command, tmp_path):
    frame.drop("noise").write_csv("new.csv")
    outcome = command("segment", run.path, "--data", "new.csv", "--out", "s.csv")
    assert (outcome.status, "new.csv has no column 'noise'" in outcome.err) == (2, True)
    assert not (tmp_path / "s.csv").exists()


@pytest.mark.parametrize("extra", [["--align", "a,b"], ["--set", "data.split_by=Who"]])
def test_an_option_that_only_training_uses_is_refused(run, command, extra):
    assert command("segment", run.path, "--data", "mine.csv", "--out", "s.csv", *extra).status == 2


def test_the_training_data_is_never_overwritten(run, command, tmp_path):
    before = (tmp_path / "mine.csv").read_bytes()
    assert command("segment", run.path, "--out", "mine.csv").status == 2
    assert (tmp_path / "mine.csv").read_bytes() == before


def test_bouts_end_where_the_policy_changes_or_the_recording_pauses(run, command):
    command("segment", run.path, "--data", "mine.csv", "--bouts", "--fps", 2, "--out", "b.csv")
    bouts = pl.read_csv("b.csv", schema_overrides={"sequence": pl.String})
    assert bouts.row(1) == ("007", 8, 12.5, 10, 5, 1, 8, 13)
    assert bouts[20:22].rows() == [
        ("007", 103, 105, 5, 2.5, 0, 103, 105.5),
        ("007", 1105.5, 1107.5, 5, 2.5, 0, 1105.5, 1108),
    ]
    assert bouts["duration"].sum() == sum(LENGTHS)


def test_a_result_does_not_depend_on_the_rest_of_the_batch(run, frame, tmp_path):
    everything, alone = run.read(tmp_path / "mine.csv"), frame.filter(pl.col("Who") == "=1+1")
    assert np.array_equal(run.encode(alone).probability, run.encode(everything).probability[3:])
    assert np.array_equal(
        run.segment(alone).probability, run.segment(everything).probability[-400:]
    )
    assert run.encode(everything).ids.tolist() == IDS


def test_a_moved_run_segments_its_held_out_data_without_the_source(run, frame, tmp_path):
    (tmp_path / "mine.csv").unlink()
    moved = load(shutil.move(run.path, tmp_path / "elsewhere"))
    assert moved.segment().policy.astype(str).tolist() == moved.read().step_labels.tolist()


def test_generation_is_in_the_users_columns_units_and_times(run, frame):
    new = run.generate(frame.filter(pl.col("Who") == "007"), policy="0:1,1:1").columns()
    assert list(new) == ["sequence", "time", "noise", "signal"]
    assert new["time"].tolist() == [5, 5.5]
    assert new["signal"] == pytest.approx([900, run.description.offset[1]])


def test_a_sequence_shorter_than_the_context_is_continued_too(run, frame):
    new = run.generate(frame, policy="0:2")
    assert new.ids.tolist() == IDS
    assert new.times.tolist() == [5, 5.5, 3.5, 4, 5, 5.5, 5, 5.5]


def test_policies_can_be_named_and_asked_for_by_name(run, command):
    assert command("generate", run.path, "--policy", "low:2", "--out", "g.csv").status == 2
    assert command("name", run.path, "0=low", "1==high", "--json").json["names"] == ["low", "=high"]
    by_name, by_number = (run.generate(policy=text) for text in ("=high:2, low:3", "1:2,0:3"))
    assert np.array_equal(by_name, by_number)
    for arguments in (["segment"], ["segment", "--bouts"], ["encode"]):
        command(*arguments, run.path, "--out", "n.parquet")
        pairs = pl.read_parquet("n.parquet").select("policy", "name").unique().rows()
        assert pairs and set(pairs) <= {(0, "low"), (1, "=high")}
    with pytest.raises(InputError, match="Did you mean 'low'"):
        run.generate(policy="lows:2")


@pytest.mark.parametrize("name", ["2=a", "0=1", "0=a,b", "1=low", "low"])
def test_a_bad_name_changes_nothing(run, command, name):
    run.name_policies({0: "low"})
    assert command("name", run.path, name).status == 2
    assert run.policy_names == ("low", "")


def test_labels_suggest_names(fit, frame, command):
    frame.drop("state").write_csv("plain.csv")
    plain = fit("plain.csv", out="plain", sequence="Who", time="tick")
    assert command("name", plain.path, "--from-labels").status == 2
    frame.with_columns(pl.col("state").replace_strict({0: "sit, still", 1: "8"})).write_csv("a.csv")
    run = fit("a.csv", sequence="Who", time="tick", label="state")
    command("name", run.path, "--from-labels")
    assert run.policy_names == ("sit  still", "label 8")


def test_every_frame_of_every_rate_gets_a_row_under_its_own_number(fit, tmp_path):
    for name, rate in {"a": 20, "b": 20, "fast": 40, "slow": 10}.items():
        write_video(tmp_path / f"clips/{name}.mkv", ramp(11 + len(name), 8, 8), rate=rate)
    found = fit(tmp_path / "clips").segment(tmp_path / "clips")
    table = pl.DataFrame(found.columns())
    fast, slow = (table.filter(pl.col("sequence") == name) for name in ("fast.mkv", "slow.mkv"))
    assert fast["time"].to_list() == slow["time"].to_list() == list(range(15))
    # Frame 7 is the first bright one, but the fast clip drops it.
    assert slow["policy"].to_list() == [0] * 7 + [1] * 8
    assert fast["policy"].to_list() == [0] * 8 + [1] * 7
    assert fast["filled"].to_list() == [False, True] * 7 + [False]
    assert found.bouts().seconds[[4, 6]] == pytest.approx([8 / 40, 7 / 10])


def test_new_video_is_fitted_to_the_run(fit, tmp_path):
    run = fit(write_video(tmp_path / "long.mkv", ramp(40, 8, 12), rate=20))
    other = write_video(tmp_path / "other.mkv", ramp(6, 30, 30, tint=(1, 0, 2)), rate=40)
    assert run.read(other).values.shape == (3, 8, 12)


def test_streamed_video_trains_to_the_same_weights_and_is_never_read_whole(
    fit, tmp_path, monkeypatch
):
    path = write_video(tmp_path / "long.mkv", ramp(60, 8, 8))
    loaded = fit(path, "loaded")
    shapes, read_rows = [], windows.read_rows
    monkeypatch.setattr(windows, "MAX_LOADED_BYTES", 0)
    monkeypatch.setattr(windows, "read_rows", lambda v, r: shapes.append(len(r)) or read_rows(v, r))
    assert torch.equal(fit(path, "streamed").model.level, loaded.model.level)
    assert shapes and all(size % 64 == 0 for size in shapes)


@pytest.mark.parametrize("preset", ["pdvae", "favae"])
def test_the_real_models_take_a_table_with_gaps_and_holes(frame, tmp_path, preset):
    holes = frame.with_columns(noise=pl.when(pl.col("tick") % 7 > 0).then("noise"))
    holes = holes.rename({"Who": "sequence", "tick": "time", "state": "label"})
    policies = 2 if preset == "pdvae" else None
    run = train(preset, data=holes, policies=policies, steps=2, device="cpu", out=tmp_path / "run")
    result = run.segment(holes).probability if policies else run.reconstruct(holes).values
    assert result.shape == (len(frame), 2)
    assert np.isfinite(result).all()


def test_a_run_that_was_trained_on_a_gpu_loads_on_a_cpu(run):
    folder = RunFolder(run.path)
    manifest, on_gpu = folder.read_manifest(), evolve(run.config.train, device="cuda:7")
    digests = manifest.digests | {CONFIG: folder.write_config(evolve(run.config, train=on_gpu))}
    folder.write_manifest(evolve(manifest, digests=digests))
    loaded = load(run.path, device="cpu")
    assert loaded.config.train.device == "cuda:7"
    assert np.array_equal(loaded.segment().probability, run.segment().probability)
