"""Wild values, other units and untracked frames, through a model that can be worked out by hand."""

import numpy as np
import polars as pl
import pytest
from attrs import evolve
from toys import TINY

from seqdis.core import DataDescription, Sequences, train

STEPS, BAD = 2000, 1234
STATE = np.arange(STEPS) // 100 % 2
NOISE = np.random.default_rng(0).normal(size=(STEPS, 2))
CLEAN = 0.05 * NOISE + np.c_[np.ones(STEPS), STATE - 0.5]


def changed(rows, value, values=CLEAN):
    values = values.copy()
    values[rows] = value
    return values


def table(values, path="new.csv"):
    pl.DataFrame(values, ["a", "b"]).with_columns(time=np.arange(STEPS)).write_csv(path)
    return path


def described(channel):
    return DataDescription.of(Sequences.from_array(channel[None, :, None]))


def masked_rows(channel):
    return np.flatnonzero(np.isnan(described(channel).store(channel[:, None]))).tolist()


@pytest.fixture
def run(fit):
    return fit(CLEAN[None])


@pytest.mark.parametrize("value", [32767, -9999, 1e37, -1e300, 4321.5])
@pytest.mark.parametrize(("spread", "middle"), [(1, 0), (20, 150), (1e-6, 0)])
def test_a_wild_value_is_masked_and_leaves_the_scaling_alone(value, spread, middle):
    channel = changed(BAD, value, middle + spread * NOISE[:, 0])
    rest, found = np.delete(channel, BAD), described(channel)
    assert masked_rows(channel) == [BAD]
    assert (*found.offset, *found.scale) == pytest.approx((rest.mean(), rest.std()))


def test_fill_codes_are_masked_however_many_and_beside_large_values():
    rows = list(range(100, 700))
    assert masked_rows(changed(rows, -9999, 500 * NOISE[:, 0])) == rows
    assert masked_rows(changed([5, 9], [32767, 1e37], np.zeros(STEPS))) == [5, 9]


@pytest.mark.parametrize(
    "channel",
    [
        changed(slice(None, None, 250), 500, NOISE[:, 0]),
        changed(slice(BAD, BAD + 12), 1000 * (-0.5) ** np.arange(12), NOISE[:, 0]),
        changed(slice(BAD, BAD + 10), 1e4 + NOISE[:10, 1], NOISE[:, 0]),
        changed(BAD, 200, np.zeros(STEPS)),
        changed(slice(None, None, 100), 65535, np.zeros(STEPS)),
        np.random.default_rng(0).standard_t(2, STEPS),
        (15000 * NOISE[:, 0]).clip(-32768, 32767).astype(np.int16),
    ],
    ids=["spikes", "impact", "rare state", "event", "digital", "heavy tails", "saturated"],
)
def test_real_extremes_are_kept(channel):
    assert masked_rows(channel) == []
    assert described(channel).scale == pytest.approx([channel.std()])


@pytest.mark.parametrize("value", [32767, -9999, 1e37])
def test_a_wild_row_is_named_and_changes_no_other_label(fit, run, command, value):
    path = table(changed(BAD, value))
    assert f"The first is {value:.10g}, of 'a' in 'new.csv' at {BAD}" in fit(path, "b").notices[-1]
    for folder in ("b", run.path):
        told = command("segment", folder, "--data", path, "--out", "s.parquet", "--json")
        assert (f"at {BAD}" in told.err, told.json["warnings"]) == (True, [])
        steps = pl.read_parquet("s.parquet")
        assert np.array_equal(np.delete(steps["policy"], BAD), np.delete(STATE, BAD))
        assert steps.filter("unsure").select("time", "p_0").rows() == [(BAD, 0.5)]


@pytest.mark.parametrize("factor", [1000, 9.81, 1 / 9.81, 1e-3])
def test_other_units_get_a_warning_and_no_label(run, command, factor):
    arguments = run.path, "--data", table(factor * CLEAN), "--json", "--out"
    for name in ("segment", "encode"):
        told = command(name, *arguments, f"{name}.parquet")
        assert told.err.count("Warning: 2,000 of 2,000 steps, in 'new.csv', are far outside") == 1
        assert told.json["warnings"][0] in told.err
        assert set(pl.read_parquet(f"{name}.parquet")["p_0"]) == {0.5}
    assert command("segment", "--bouts", *arguments, "bouts.csv").json["bouts"] == 0
    with pytest.warns(UserWarning, match="far outside"):
        assert "far outside" in run.evaluate(factor * CLEAN[None]).warnings[0]


def test_only_the_foreign_stretch_of_a_recording_is_unsure(run, recwarn):
    assert not run.segment(1.2 * changed(BAD, 6)[None]).unsure.any()
    assert not recwarn
    unsure = run.segment(changed(slice(500, 800), 12)[None]).unsure
    assert unsure[500:800].all() and not unsure[:490].any() and not unsure[810:].any()
    assert "far outside" in str(recwarn.pop().message)


def test_untracked_frames_have_no_policy_and_are_in_no_bout(run, command):
    holes = changed([*range(630, 1230), 1420, 1421], np.nan)
    holes[1700, 0] = np.nan
    np.savez("holes.npz", x=holes[None])
    told = command("segment", run.path, "--data", "holes.npz", "--out", "s.parquet", "--json").json
    assert (told["unsure"], told["missing"]) == (602, np.isnan(holes).mean())
    steps = pl.read_parquet("s.parquet")
    assert np.array_equal(steps["missing"], np.isnan(holes).mean(1))
    assert np.array_equal(steps["p_0"] == 0.5, np.isnan(holes).all(1))
    bouts = run.segment(holes[None]).bouts()
    assert np.c_[bouts.start, bouts.end][6:8].tolist() == [[600, 629], [1230, 1299]]
    assert (bouts.start[9], bouts.end[9], bouts.missing[9]) == (1400, 1499, 0.02)


def test_fill_codes_among_pose_points_act_as_missing_points(fit):
    path = 1000 + 40 * np.exp(1j * np.arange(STEPS) / 50)
    points = path[:, None] + np.array([10, 3j, -10]) + 0.2 * NOISE[:, :1] * np.array([1, -1j, 1j])
    values, lost = points.view(float), (slice(50, None, 100), slice(2, 4))
    assert (values.astype(int) == 999).any()

    def poses(code):
        read = Sequences.from_array(changed(lost, code, values)[None])
        return evolve(read, body_parts=("a", "b", "c"), channels=tuple("uvwxyz"))

    coded, blank = fit(poses(-9999), "coded"), fit(poses(np.nan), "blank")
    assert "40 values. The first is -9999, of 'w' in '0' at 50" in coded.notices[0]
    assert coded.description.scale == pytest.approx(blank.description.scale, rel=0.01)
    np.testing.assert_array_equal(blank.read(poses(32767)).values, blank.read(poses(np.nan)).values)


@pytest.mark.parametrize(("preset", "settings"), [("pdvae", TINY), ("favae", {})])
def test_the_real_models_give_no_nan(preset, settings, tmp_path):
    wild = changed(slice(3, None, 37), 1e37)[:400].reshape(10, -1, 2)
    run = train(preset, data=wild, steps=2, device="cpu", out=tmp_path, settings=settings)
    results = [run.segment(wild), run.generate(wild)] if settings else [run.reconstruct(wild)]
    for result in [*results, run.encode(wild)]:
        assert all(np.isfinite(part).all() for part in result.arrays_by_name().values())
    assert np.isfinite(np.hstack([*run.evaluate().metrics.values()])).all()
