import numpy as np
import polars as pl
import pytest
from scipy import signal
from scipy.stats import spearmanr
from sklearn.metrics import adjusted_rand_score
from toys import shrunk

import seqdis.core as seqdis
from seqdis.cli import compare
from seqdis.core import InputError, Sequences
from seqdis.core.inference.styles import StyleRuns
from seqdis.seqvae.policies.scaling import Weighting
from seqdis.seqvae.policies.style.fitting import fit_style
from seqdis.seqvae.policies.style.summaries import summarise

STEPS = 80
SHAPES = np.sin, signal.square


def rhythms(count, seed, shapes=SHAPES, tempos=(0.05, 0.12)):
    """Return series, their kinds, and the tempo, size and level of each."""
    random = np.random.default_rng(seed)
    kinds = random.integers(len(shapes), size=count)
    style = random.uniform([tempos[0], 0.5, -1], [tempos[1], 2, 1], (count, 3))
    phases = 2 * np.pi * (style[:, :1] * np.arange(STEPS) + random.random((count, 1)))
    waves = np.stack([shapes[kind](phase) for kind, phase in zip(kinds, phases, strict=True)])
    series = style[:, 1:2] * waves + style[:, 2:] + random.normal(0, 0.05, waves.shape)
    return series[..., None].astype(np.float32), kinds, style


def measured(series):
    series = np.asarray(series)[:, 12:, 0]
    spectrum = abs(np.fft.rfft(series - series.mean(1, keepdims=True), 2048))
    return np.c_[spectrum.argmax(1), series.std(1), series.mean(1)]


def ranks(one, other):
    return spearmanr(one, other).statistic[: one.shape[1], one.shape[1] :]


def labelled(folder, series, **options):
    return seqdis.train(data=series, out=folder, generator=False, device="cpu", **options)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    settings = {"model.transition_width": 48, "train.learning_rate": 0.01}
    out = tmp_path_factory.mktemp("styled")
    return seqdis.train(data=rhythms(160, 0)[0], out=out, device="cpu", settings=settings)


def test_traits_equal_their_formulas():
    times = np.arange(200)
    windows = np.stack([3 + 2 * np.sin(0.5 * times), -1 + np.sin(0.5 * times + 1)])[None]
    traits = summarise(windows)
    assert np.exp(traits.tempo) == pytest.approx(0.5 / (2 * np.pi), rel=0.01)
    assert np.exp(traits.size) == pytest.approx(1.25**0.5, rel=0.01)
    assert np.exp(traits.proportion[0]) == pytest.approx(np.sqrt([1.6, 0.4]), rel=0.02)
    assert traits.level[0] == pytest.approx([3, -1], abs=0.01)


def test_kinds_are_policies_and_each_property_has_a_latent(run):
    series, kinds, style = rhythms(120, 1)
    codes = run.encode(series)
    assert adjusted_rand_score(kinds, codes.policy) == 1
    assert run.style_names == ("tempo", "size", "level", "", "", "")
    assert ranks(style, codes.mean[:, :3]).diagonal().min() > 0.95
    assert abs(ranks(kinds[:, None], codes.mean[:, :3])).max() < 0.3
    assert not codes.mean[:, 3:].any() and not codes.log_std[:, 3:].any()


def test_a_glimpse_is_about_as_unsure_as_it_is_wrong(run):
    series = rhythms(200, 1)[0]
    whole, glimpse = run.encode(series), run.encode(series[:, :10])
    missed = (glimpse.mean - whole.mean)[:, :3].std(0)
    assert np.exp(glimpse.log_std[:, :3]).mean(0) == pytest.approx(missed, rel=0.35)
    assert (glimpse.log_std[:, :3].mean(0) > whole.log_std[:, :3].mean(0) + 0.5).all()


def test_a_range_of_one_rhythm_is_one_policy_and_a_gap_in_it_makes_two(tmp_path):
    slow = rhythms(60, 0, SHAPES[:1], (0.04, 0.06))[0]
    fast = rhythms(60, 1, SHAPES[:1], (0.1, 0.15))[0]
    assert labelled(tmp_path / "one", rhythms(120, 0, SHAPES[:1])[0]).model.policies == 1
    found = labelled(tmp_path / "two", both := np.r_[slow, fast]).encode(both).policy
    assert adjusted_rand_score(np.arange(120) // 60, found) == 1


def test_bouts_that_differ_only_by_chance_have_no_style():
    random = np.random.default_rng(0)
    features = signal.lfilter([1], [1, -0.6], random.normal(size=(20_000, 12)), 0)
    path = np.arange(20_000) // 100 % 3
    assert fit_style(features + path[:, None], np.array([20_000]), path, 3, 6, Weighting()) is None


def test_each_bout_of_a_recording_gets_its_own_style(run):
    series, kinds, style = rhythms(200, 2)
    chosen = np.flatnonzero(np.diff(kinds, prepend=-1))[:30]
    bouts = run.segment(series[chosen].reshape(1, -1, 1)).bouts()
    middles = np.searchsorted(bouts.first, STEPS * np.arange(30) + STEPS // 2) - 1
    assert ranks(style[chosen], bouts.mean[middles, :3]).diagonal().min() > 0.85
    assert list(bouts.columns())[-6:] == [f"z_{latent}" for latent in range(6)]


def test_labels_are_the_same_without_styles(run):
    series = rhythms(12, 3)[0].reshape(1, -1, 1)
    styled, plain = run.segment(series), run.segment(series, styles=False)
    np.testing.assert_array_equal(plain.policy, styled.policy)
    np.testing.assert_array_equal(plain.probability, styled.probability)
    assert plain.bouts().mean is None


def test_runs_of_style_average_as_their_rows_do():
    rows = np.random.default_rng(0).normal(size=(6, 2, 3)).repeat([3, 1, 4, 2, 5, 1], 0)
    runs = StyleRuns.joined([StyleRuns.of(rows[:6], 0, ()), StyleRuns.of(rows[6:], 6, ())])
    first, stop = np.array([[0, 2, 7, 15], [16, 9, 8, 16]])
    expected = [rows[a:b].mean(0) for a, b in zip(first, stop, strict=True)]
    np.testing.assert_allclose(runs.over(first, stop), expected, atol=1e-6)


@pytest.mark.parametrize("policy", [0, 1])
def test_a_style_is_kept_under_another_policy(run, policy):
    series, _, style = rhythms(120, 1)
    others = run.encode(series).policy != policy
    new = run.generate(series[others], policy=policy, context=32, length=72)
    assert np.mean(run.encode(new).policy == policy) > 0.7
    assert ranks(style[others], measured(new)).diagonal().min() > 0.75


def test_a_style_is_set_by_number_or_name_or_taken_from_a_sequence(run):
    series, _, style = rhythms(40, 1)

    def made(**asked):
        return measured(run.generate(series, context=32, length=72, **asked))

    slow, fast = made(style="0=-1.5"), made(style={"tempo": 1.5})
    assert np.median(fast[:, 0]) > 1.5 * np.median(slow[:, 0])
    assert ranks(style, fast)[2, 2] > 0.8
    lowest, highest = (made(style_from=each)[:, 2] for each in style[:, 2].argsort()[[0, -1]])
    assert np.median(highest) - np.median(lowest) > 1.4


def test_a_traversal_moves_the_property_of_each_latent(run):
    traversal = run.traverse(rhythms(60, 1)[0], policy=1, points=3)
    assert (traversal.policy, traversal.names) == (1, ("tempo", "size", "level"))
    found = measured(traversal.sequences).reshape(3, 3, 3)
    assert (np.diff(found, axis=1)[range(3), :, range(3)] > 0).all()


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"style": "4=1"}, r"no latent of style that is on. This run has 0 \(tempo\), 1 \(size\)"),
        ({"style": "tempo"}, "takes a number of deviations"),
        ({"style": {0: 40}}, "from -6 to 6"),
        ({"style_from": "nobody"}, "no sequence 'nobody'"),
    ],
)
def test_refusals(run, asked, message):
    with pytest.raises(InputError, match=message):
        run.generate(**asked)


def test_a_run_with_no_style_says_so(tmp_path):
    settings = shrunk("pdvae") | {"model.styles": 0}
    plain = seqdis.train(data=rhythms(30, 0)[0], out=tmp_path, steps=2, settings=settings)
    assert list(plain.encode().arrays_by_name()) == ["policy", "probability"]
    with pytest.raises(InputError, match="no latent of style is on"):
        plain.generate(style="0=1")


def test_a_refined_run_tells_styles_given_its_new_policies(run, tmp_path):
    series, _, style = rhythms(120, 1)
    merged = run.refine(rhythms(160, 0)[0], out=tmp_path, merge=[(0, 1)], steps=2)
    assert merged.model.policies == 1
    assert ranks(style, merged.encode(series).mean[:, :3])[0, 0] > 0.9


def test_compare_finds_a_group_that_does_the_same_more_slowly(run, tmp_path):
    series = np.r_[rhythms(60, 3, tempos=(0.05, 0.09))[0], rhythms(60, 4, tempos=(0.08, 0.12))[0]]
    animals = np.arange(120) // 10
    meta = pl.DataFrame({"sequence": range(120), "animal": animals, "group": animals // 6})
    meta.write_csv(tmp_path / "meta.csv")
    result = compare(run, series, meta=tmp_path / "meta.csv", by="group", unit="animal")
    found = pl.DataFrame(result.tests.columns()).filter("significant")
    assert found.select("measure", "policy").rows() == [("style_tempo", 0), ("style_tempo", 1)]
    assert (found["difference"] > 1).all()
    assert result.overall_p < 0.05


def test_the_commands_write_and_take_styles(run, tmp_path, command):
    series, kinds, _ = rhythms(40, 1)
    data = tmp_path / "data.npz"
    seqdis.write(Sequences.from_array(series, kinds), data)

    def written(verb, name, *flags):
        outcome = command(verb, run.path, "--data", data, "--out", tmp_path / name, *flags)
        assert outcome.status == 0, outcome.err
        return tmp_path / name

    codes = np.load(written("encode", "codes.npz"))
    assert codes["mean"].shape == codes["log_std"].shape == (40, 6)
    bouts = pl.read_csv(written("segment", "bouts.csv", "--bouts"))
    assert bouts["z_1"].to_numpy() == pytest.approx(codes["mean"][:, 1], abs=1e-4)
    flags = ["--context", "32", "--length", "40", "--style", "level=+1.5", "--style", "1=-1"]
    assert np.load(written("generate", "new.npz", *flags))["x"][:, 12:].mean() > 0.5
    assert np.load(written("traverse", "row.npz", "--policy", "0"))["x"].shape == (21, 96, 1)
    scored = command("score", tmp_path / "codes.npz", "--labels", data, "--json")
    assert scored.json["policy_accuracy"] == 1
    assert command("report", run.path, "--out", "report.html").status == 0
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.count("z_0 ≈ tempo") == 2
