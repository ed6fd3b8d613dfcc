import base64
import html
import io
import re
import shlex
import shutil
import sys
from importlib.metadata import version
from itertools import groupby
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from PIL import Image
from report.stairs import (
    HOSTILE,
    RISES,
    media_of,
    planted_path,
    stairs_registry,
    titles,
    unpacked,
    write_study,
)
from toys import drifting_blobs

from seqdis.cli import methods_paragraph
from seqdis.cli.films.footage import video_of
from seqdis.cli.report import player
from seqdis.cli.report.page import _warn_of_failure, run_page, subject_page
from seqdis.cli.report.recordings import bounded, subject_of
from seqdis.cli.stored import findings_of
from seqdis.core import Component, Findings, InputError, Section, Sequences, load, train, write
from seqdis.core.storage.folder import RunFolder

OF_POLICIES = ["Policies", "Timeline", "Your changes"]
ALWAYS = ["Data", "Training", "Metrics", "Methods", "Repeat this run"]


def frames_of(media, clip):
    sheet = Image.open(io.BytesIO(base64.b64decode(media["picture"].partition(",")[2])))
    pixels, first = np.asarray(sheet.convert("RGB")).astype(int), sum(media["lengths"][:clip])
    for frame in range(first, first + media["lengths"][clip]):
        row, column = divmod(frame, media["across"])
        yield pixels[row * media["height"] :, column * media["width"] :][
            : media["height"], : media["width"]
        ]


def test_sections_follow_from_what_a_model_can_do(table, factors):
    policies = [*OF_POLICIES, "Player", "Roll-outs", "Transitions and labels"]
    assert titles(table.page) == ["Summary", *policies, *ALWAYS]
    assert titles(factors.page) == ["Summary", "Factors", "Reconstructions", "Codes", *ALWAYS]


def test_cards_give_the_planted_shares_and_bouts(table):
    steps = np.concatenate(list(table.paths.values()))
    bouts = [(k, len(list(run))) for path in table.paths.values() for k, run in groupby(path)]
    shares = re.findall(r'class="share">(\d+)%', table.page)
    facts = re.findall(r"(\d+) bouts, median ([\d.]+) steps\.", table.page)
    assert len(shares) == len(facts) == 3
    for policy in range(3):
        own = [length for k, length in bouts if k == policy]
        assert int(shares[policy]) == round(100 * np.mean(steps == policy))
        assert tuple(map(float, facts[policy])) == (len(own), np.median(own))


def test_examples_are_real_stretches_of_their_policy(table, video):
    found = re.findall(r'example of policy (\d): (.*?) at (\d+)"', table.page)
    assert [policy for policy, _, _ in found] == list("000111222")
    assert len({(policy, name) for policy, name, _ in found}) == 9
    media = media_of(table.page)["Policies"]
    curves = np.split(unpacked(media["values"]).ravel(), np.cumsum(media["lengths"])[:-1])
    for (policy, name, start), (first, stop), curve in zip(
        found, media["spans"], curves, strict=True
    ):
        path = table.paths[html.unescape(name)][int(start) - first :][: len(curve)]
        assert set(path[first:stop]) == {int(policy)}
        np.testing.assert_array_equal(np.sign(np.diff(curve)), np.sign(RISES[path[1:]]))
    media = media_of(video.page)["Policies"]
    shown = re.findall(r'example of policy (\d):[^"]*" data-clip="(\d+)"', video.page)
    assert shown
    for policy, clip in shown:
        greys = [frame[0, 0, 0] for frame in frames_of(media, int(clip))]
        assert set(np.diff(greys)) == {RISES[int(policy)]}


def test_the_summary_repeats_every_warning_and_admits_what_it_cannot_know(factors):
    stored = findings_of(factors.run)
    text = html.unescape(factors.page)
    assert stored.summary
    assert all(sentence in text for sentence in stored.summary + stored.warnings)
    assert ("No check raised a warning" in text) == (not stored.warnings)
    assert "Training was cut short, at 60 of" in text
    assert "Nothing is held out" in text


def test_a_metric_and_a_warning_that_the_page_does_not_know_are_shown(table):
    extra = Findings(metrics={"novel": 0.625}, warnings=("Novel <doubt>.",))
    page = subject_page(subject_of(table.run, findings_of(table.run) | extra))
    assert "<dt>novel</dt><dd>0.625</dd>" in page
    assert "<b>Warning.</b> Novel &lt;doubt&gt;." in page


def test_refine_is_offered_only_where_it_works(table, poses):
    assert "Teach it your behaviours" in poses.page and "cannot be refined" not in poses.page
    assert "Teach it your behaviours" not in table.page and "cannot be refined" in table.page


def test_the_player_offers_every_policy_or_says_why_not(table, monkeypatch):
    assert re.findall(r'name="stretch-0"[^>]*data-policy="(\d)"', table.page) == ["0", "1", "2"]
    assert "commonest policies only" not in table.page
    monkeypatch.setitem(player._MAX_CLIPS, "series", 4)
    page = run_page(table.run)
    assert re.findall(r'name="stretch-0"[^>]*data-policy="(\d)"', page) == ["0", "1"]
    assert page.count("the 2 commonest policies only. For 2, use seqdis generate") == 2


def test_the_printed_command_repeats_the_run(command, with_stairs, tmp_path):
    write_study(tmp_path / "my study.csv", {"a": planted_path(np.random.default_rng(1))})
    options = ["--seed", 7, "--fps", 2.5, "--channels", "height", "--set", "train.accelerate=false"]
    first = command("train", "stairs", "--data", "my study.csv", *options, "--json").json
    page = (tmp_path / first["files"][-1]).read_text(encoding="utf-8")
    words = shlex.split(html.unescape(re.search(r"<pre><code>(seqdis .*?)<", page)[1]))
    second = command(*words[1:], "--json").json
    configs = [(tmp_path / each["run"] / "config.toml").read_text() for each in (first, second)]
    assert first["run"] != second["run"]
    assert configs[0] == configs[1]


def test_a_source_that_changed_is_not_passed_off_as_the_training_data(command, with_stairs):
    def report_on(seed):
        write_study(Path("s.csv"), {"a": planted_path(np.random.default_rng(seed))})
        told = command("report", "run", "--json")
        page = Path("run/report.html").read_text(encoding="utf-8")
        said = [told.err, "".join(told.json["warnings"]), page]
        return ["s.csv has changed" in text for text in said], "from all the data" in page

    source = write_study(Path("s.csv"), {"a": planted_path(np.random.default_rng(1))})
    train("stairs", data=source, out="run")
    assert report_on(1) == ([False] * 3, True)
    assert report_on(2) == ([True] * 3, False)


def test_a_moved_run_needs_no_data(command, with_stairs, tmp_path):
    source = write_study(tmp_path / "s.csv", {"a": planted_path(np.random.default_rng(1))})
    train("stairs", data=source, out="first")
    source.unlink()
    shutil.move("first", "moved")
    result = command("report", "moved", "--json").json
    page = (tmp_path / "moved/report.html").read_text(encoding="utf-8")
    assert result["bytes"] == len(page.encode())
    assert "Timeline" in titles(page)
    assert "from the held-out data" in page
    assert "--config moved/config.toml" in page


def holed_series():
    values = np.random.default_rng(0).normal(size=(12, 30, 9)).cumsum(1)
    values[::2, :10], values[:, :, 1] = np.nan, 5
    return values


@pytest.mark.parametrize(
    ("preset", "data", "options", "expected"),
    [
        ("pdvae", drifting_blobs(12, 2)[0], {"policies": 1}, [*OF_POLICIES, "Roll-outs"]),
        ("pdvae", holed_series(), {"policies": 13}, [*OF_POLICIES, "Player", "Roll-outs"]),
        ("tdvae", drifting_blobs(3)[0] / 255, {}, ["Roll-outs", "Data"]),
        ("favae", drifting_blobs(3, 2)[0], {}, ["Factors", "Reconstructions", "Codes"]),
        ("fhvae", "reaching", {}, ["Factors", "Reconstructions", "Codes"]),
        ("time-conv-ae", holed_series(), {}, ["Factors", "Reconstructions", "Codes"]),
    ],
    ids=["one policy", "missing values", "no policies", "three clips", "fhvae", "autoencoder"],
)
def test_odd_runs_get_a_whole_report(preset, data, options, expected, tmp_path):
    run = train(preset, data=data, steps=1, out=tmp_path, **options)
    assert titles(run_page(run))[1 : 1 + len(expected)] == expected


def test_a_sample_of_much_video_keeps_its_clips_whole():
    clips = Sequences.from_array(np.zeros((100, 150, 2, 2), np.uint8), np.arange(100) % 10)
    sample = bounded(clips)
    assert sample.lengths.tolist() == [150] * 10
    assert len(set(sample.labels)) > 1


def test_large_frames_cost_the_player_its_changes_of_policy_before_its_length(
    tmp_path, monkeypatch
):
    clips = np.random.default_rng(0).integers(0, 256, (30, 52, 4, 4), np.uint8)
    run = train("stairs", data=clips, out=tmp_path, registry=stairs_registry())
    # Enough for 4 films of 48 frames, where 3 contexts under 3 policies need 9.
    monkeypatch.setitem(player._MAX_VALUES, "video", 4 * 48 * 16)
    RunFolder(tmp_path).write_evaluation(Findings())
    assert media_of(run_page(run))["Player"]["lengths"] == [52] * 9


def test_large_noisy_frames_still_fit_a_mail(tmp_path):
    clips = np.random.default_rng(0).integers(0, 256, (4, 12, 256, 256, 3), np.uint8)
    run = train("stairs", data=clips, out=tmp_path, registry=stairs_registry())
    RunFolder(tmp_path).write_evaluation(Findings())
    page = run_page(run)
    assert "Player" in titles(page)
    assert page.count('name="context"') == min(2, len(run.read()))
    assert len(page.encode()) < 15e6


def test_a_plugin_adds_a_section_and_a_faulty_one_costs_no_other(video, monkeypatch):
    def extra(subject):
        rows = [{"<what>": "clips", "count": len(subject.sequences)}]
        return Section(title="<Extra>", parts=["1 < 2", rows, Figure(figsize=(1, 1))])

    monkeypatch.setattr("seqdis.cli.report.page._warn_of_failure", _warn_of_failure)
    registry = stairs_registry()
    registry.add(Component(kind="section", name="faulty", target=lambda _: 1 / 0))
    registry.add(Component(kind="section", name="extra", target=extra))
    run = load(video.run.path, registry=registry)
    with pytest.warns(UserWarning, match="'faulty' could not be made: ZeroDivisionError"):
        before, _, added = run_page(run).partition("<h2>&lt;Extra&gt;</h2>")
    assert "<h2>Player</h2>" in before
    assert "<b>Warning.</b> The section &#39;faulty&#39;" in before.partition("</section>")[0]
    assert "No check raised a warning" not in before
    for piece in ("<p>1 &lt; 2</p>", "&lt;what&gt;", f"<td>{len(run.read())}</td>", "<img"):
        assert piece in added


def test_a_report_that_fails_does_not_fail_the_training(command, with_stairs, tmp_path):
    write_study(tmp_path / "s.csv", {"a": planted_path(np.random.default_rng(1))})
    train("stairs", data="s.csv", out="run")
    (tmp_path / "run/report.html").mkdir()
    outcome = command("train", "--out", "run", "--resume", "--json")
    assert outcome.json["files"] == []
    assert "seqdis report run" in outcome.err


def test_source_clips_are_the_very_frames_of_the_poses(poses, command, tmp_path):
    assert (
        command("report", poses.run.path, "--videos", poses.videos, "--out", "a.html").status == 0
    )
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    shown = re.findall(r'mouse1.mp4 at (\d+)" data-clip="(\d+)"', page)
    starts = [start for start, _ in sorted(shown, key=lambda pair: int(pair[1]))]
    media = media_of(page)["Source clips"]
    assert len(starts) == len(media["lengths"]) > 0
    for clip, start in enumerate(map(int, starts)):
        greys = [np.median(frame) for frame in frames_of(media, clip)]
        assert greys == list(range(start, start + len(greys)))
    shutil.copytree(poses.run.path, "copy")
    shutil.copy("a.html", "copy/report.html")
    assert command("name", "copy", "0=circling").status == 0
    renewed = Path("copy/report.html").read_text(encoding="utf-8")
    assert "Source clips" in titles(renewed) and "circling" in renewed


@pytest.mark.parametrize(
    ("sequence", "source", "video"),
    [
        ("a.csv.gz", "tracks", "a.mp4"),
        ("a.csv.gz/mouse1", "tracks", "a.mp4"),
        ("day2/aDLC_net.csv", "tracks", "day2/a.mp4"),
        ("a.2.csv", "tracks", "a.2.mp4"),
        ("mouse1", "a.csv.gz", "a.mp4"),
    ],
)
def test_a_video_is_found_by_the_name_of_the_poses(sequence, source, video):
    videos = list(map(Path, ["tracks.mp4", "a.mp4", "a.2.mp4", "day2/a.mp4"]))
    assert video_of(sequence, source, videos) == Path(video)


def test_bad_options_are_refused_and_the_old_report_stays(poses, factors, command, tmp_path):
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken/mouse1.avi").write_text("not a video")
    (tmp_path / "empty").mkdir()
    for arguments, cause in [
        ((poses.run.path, "--videos", "nowhere"), "no folder or file 'nowhere'"),
        ((poses.run.path, "--videos", "empty"), "no video for 'mouse1DLC_net.csv'"),
        ((poses.run.path, "--videos", "broken"), "mouse1.avi is cut off"),
        ((factors.run.path, "--videos", "empty"), "has none"),
        ((poses.run.path, "--out", poses.run.path / "config.toml"), "must end in .html"),
        (("empty",), "not a run folder"),
    ]:
        outcome = command("report", *arguments)
        assert (outcome.status, cause in outcome.err) == (2, True), outcome.err
    assert poses.file.read_text(encoding="utf-8") == poses.page
    with pytest.raises(InputError, match="only a run or a sweep"):
        write(poses.run.read(), "a.html")


def test_a_moved_sweep_shows_its_numbers_and_its_chosen_run(swept, command, tmp_path):
    shutil.copytree(swept.path, "moved")
    page = (tmp_path / command("report", "moved", "--json").json["out"]).read_text("utf-8")
    assert titles(page)[:6] == ["Sweep", "Variants", "Spread", "Runs", "The chosen run", "Factors"]
    assert f"The chosen run is {swept.best.path.relative_to(swept.path)}." in page
    assert "adjusted Rand index" in page
    assert "seeds, on the training data" in page and "held-out" not in page
    for run in swept.runs:
        name = run.path.relative_to(swept.path).as_posix()
        address = re.search(f'<a href="([^"]*)">{re.escape(name)}', page)[1]
        own = Path("moved", unquote(address)).read_text("utf-8")
        assert f"seed {run.seed}</p>" in own
        assert f"<dd>{run.findings.metrics['reconstruction_error']:.3g}</dd>" in own
    for variant in swept.variants:
        errors = [run.findings.metrics["reconstruction_error"] for run in variant.runs]
        assert f"{np.mean(errors):.3g} ± {np.std(errors, ddof=1):.3g}" in page


def test_a_notebook_gets_the_same_page_in_a_sandbox(table):
    frame = re.fullmatch(
        r'<iframe [^>]*sandbox="allow-scripts" srcdoc="([^"]*)"[^>]*></iframe>',
        table.run._repr_html_(),
    )
    assert html.unescape(frame[1]) == table.page
    assert HOSTILE not in table.page


def test_tensorboard_gets_every_logged_loss(command, with_stairs, tmp_path, monkeypatch):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    write_study(tmp_path / "s.csv", {"a": planted_path(np.random.default_rng(1))})
    run = command("train", "stairs", "--data", "s.csv", "--tensorboard", "log", "--json").json[
        "run"
    ]
    logged = events.EventAccumulator("log").Reload().Scalars("only/loss")
    losses = re.findall(r'"loss": ([\d.]+)', (tmp_path / run / "metrics.jsonl").read_text())
    assert [event.step for event in logged] == [1, 2, 3, 4]
    assert [event.value for event in logged] == pytest.approx(list(map(float, losses)))
    monkeypatch.setitem(sys.modules, "torch.utils.tensorboard", None)
    outcome = command("train", "stairs", "--data", "s.csv", "--tensorboard", "log")
    assert (outcome.status, "pip install tensorboard" in outcome.err) == (2, True)


def test_a_run_of_poses_with_a_style_gets_its_sliders(tmp_path):
    """Each animal walks and waves its paw, at a pace and by an amount of its own."""
    random, steps, tables = np.random.default_rng(0), np.arange(120), []
    for animal in range(24):
        wave = random.uniform(0.5, 4) * np.sin(steps * random.uniform(0.4, 0.9))
        places = {"nose": 6 + 0 * wave, "paw": wave + 3j, "tail": -6 + 0 * wave}
        columns = {"sequence": animal, "time": steps}
        for part, place in places.items():
            point = 50 + 50j + steps + place + random.normal(0, 0.05, len(steps))
            columns |= {f"{part}_x": point.real, f"{part}_y": point.imag}
        tables.append(pl.DataFrame(columns))
    settings = {"data.align": "nose,tail"}
    run = train(data=pl.concat(tables), policies=1, steps=400, settings=settings, out=tmp_path)
    assert any(run.style_names)
    assert media_of(run_page(run))["Style"]["kind"] == "pose"


def test_a_page_opens_with_a_picture(table, video, factors):
    for each in (table, video, factors):
        assert "<canvas" in each.page.partition("<h2>")[0]
    assert "The policy of each recording over time" in table.page.partition("<h2>")[0]


def test_the_methods_paragraph_tells_the_data_the_settings_and_what_was_taught(poses, tmp_path):
    lost = np.loadtxt(poses.run.config.data.source, delimiter=",", skiprows=3)[:, 3::3] == 0
    examples = {"sequence": ["mouse1DLC_net.csv"], "start": [10], "end": [40], "name": ["circling"]}
    text = methods_paragraph(poses.run.refine(examples=examples, steps=1, out=tmp_path / "new"))
    for fact in (
        "1 sequence from mouse1DLC_net.csv: 3 body points in 2D (nose, ear, tail), 240 steps",
        f"masked: {2 * lost.sum()} values",
        f"seqdis {version('seqdis-core').partition('+')[0]}, using the preset pdvae with seed 0",
        "found 2 policies",
        "Taught from 1 example: circling 1.",
        "Policy Disentangled Variational Autoencoder",
    ):
        assert fact in text
    assert "--" not in text
    assert "model.policies = 2" in methods_paragraph(poses.run)
    assert methods_paragraph(poses.run) in html.unescape(poses.page)
