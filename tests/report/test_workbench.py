"""The timeline, the marks and the saved files, as a reader gets them in a browser."""

import re
import shlex
import shutil
from collections import Counter
from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from PIL import Image
from report.reading import bouts_of, fetched, mark, press, rows_of, saved
from report.stairs import HOSTILE, RISES, planted_path, stairs_registry

from seqdis.core import load, train, write
from seqdis.data.readers.interval_labels import names_by_step
from seqdis.data.readers.intervals import read_intervals

PATH = planted_path(np.random.default_rng(3), 40)
FORMULA = "=1+1"


def texts_of(file):
    return [each.text for each in ElementTree.parse(file).iter("{http://www.w3.org/2000/svg}text")]


def test_the_timeline_gives_the_time_of_each_change_down_to_single_steps(table, visit):
    page, path = visit(table.file, width=1000), table.paths["b"]
    page.locator(".recording").select_option(label="b")
    for first, stop in bouts_of(path)[1:4]:
        press(page, ".")
        told = page.locator(".timeline output").inner_text()
        assert told.startswith(f"b at {first}\nPolicy {path[first]} ")
        assert f"Bout {first} to {stop - 1} ({stop - first} steps)" in told
    press(page, *"+" * 8)
    header, *rows = rows_of(saved(page, ".timeline", "CSV"))
    shown = dict(zip(header, zip(*rows, strict=True), strict=True))
    steps = list(map(int, shown["time"]))
    assert first in steps and len(steps) <= 9
    assert list(map(int, shown["policy"])) == path[steps].tolist()
    assert set(shown["probability"]) == {"1"}
    np.testing.assert_allclose(np.float64(shown["height"]), RISES[path].cumsum()[steps], atol=0.1)
    assert set(shown["time"][1:-1]) <= set(texts_of(saved(page, ".timeline", "SVG")))


def test_the_pointer_selects_the_steps_under_it(table, visit):
    page, path = visit(table.file, width=1000), table.paths["c"]
    page.locator(".recording").select_option(label="c")
    page.locator(".plot").scroll_into_view_if_needed()
    box, status = page.locator(".plot").bounding_box(), page.locator(".marking .status")

    def at(step, down):
        return box["x"] + 150 + (box["width"] - 150) * (step + 0.5) / len(path), box["y"] + down

    first, stop = bouts_of(path)[20]
    page.mouse.click(*at((first + stop) // 2, 75))
    assert status.inner_text().startswith(f"Selected: {first} to {stop - 1} ")
    page.mouse.move(*at(300, 45))
    page.mouse.down()
    page.mouse.move(*at(100, 45))
    page.mouse.up()
    assert status.inner_text() == "Selected: 100 to 300 (201 steps)"


@pytest.mark.parametrize(
    "times",
    [
        1_700_000_000 + np.arange(len(PATH)) / 30,
        (np.datetime64("2024-02-28T23:58") + np.arange(len(PATH)) * np.timedelta64(1500, "ms")),
    ],
    ids=["thirtieths", "dates"],
)
def test_a_mark_survives_a_reload_and_is_read_back_as_the_same_steps(times, visit, tmp_path):
    frame = pl.DataFrame({"time": times, "height": RISES[PATH].cumsum()})
    frame.with_columns(sequence=pl.lit(FORMULA)).write_csv(source := tmp_path / "s.csv")
    run = train("stairs", data=source, out=tmp_path / "run", registry=stairs_registry())
    write(run, tmp_path / "page.html")
    page, bouts = visit(tmp_path / "page.html"), bouts_of(PATH)
    press(page, ".", "b")
    mark(page, '@"odd" one')
    press(page, ".", "ArrowRight", "[", "ArrowRight", "]")
    mark(page, "brief")
    press(page, "b")
    mark(page, "clash")
    assert 'overlaps the mark "brief"' in page.locator(".marking .status").inner_text()
    page.reload()
    file = fetched(page, page.locator(".download")).rename(tmp_path / "examples.csv")
    assert [row[::3] for row in rows_of(file)[:2]] == [
        ["sequence", "name"],
        [f"'{FORMULA}", '\'@"odd" one'],
    ]
    expected = np.full(len(PATH), "", "U20")
    expected[slice(*bouts[1])], expected[bouts[2][0] + 1 :][:2] = '@"odd" one', "brief"
    names, notices = names_by_step(read_intervals(file), run.read(source))
    assert (names.tolist(), notices) == (expected.tolist(), [])


@pytest.mark.parametrize("between", "T ")
def test_an_axis_of_dates_has_round_times_and_the_reader_can_type_one(between, visit, tmp_path):
    times = np.datetime64("2024-02-28T23:57:10") + np.arange(len(PATH)) * np.timedelta64(1500, "ms")
    frame = pl.DataFrame({"time": times, "height": RISES[PATH].cumsum()})
    frame.write_csv(source := tmp_path / "s.csv", datetime_format=f"%F{between}%T%.3f")
    run = train("stairs", data=source, out=tmp_path / "run", registry=stairs_registry())
    write(run, tmp_path / "page.html")
    page = visit(tmp_path / "page.html", width=1000)
    texts = set(texts_of(saved(page, ".timeline", "SVG")))
    assert {"s.csv, 2024-02-28", "23:58", "2024-02-29", "00:02"} <= texts
    for typed, found in [("23:59", "28T23:59:01"), ("2024-02-29 0:01", "29T00:01:01")]:
        page.locator(".go input").fill(typed)
        page.locator(".go input").press("Enter")
        told = page.locator(".timeline output").inner_text()
        assert told.startswith(f"s.csv at 2024-02-{found.replace('T', between)}")
    page.locator(".go input").fill("2024-02-27")
    page.locator(".go input").press("Enter")
    assert "runs from 2024-02-28" in page.locator(".marking .status").inner_text()


def test_names_and_merges_become_examples_and_commands(table, visit):
    page = visit(table.file)
    cards = [page.locator(f".cards [data-policy='{policy}']") for policy in range(3)]
    for name in ("a, b", "it's <on>"):
        cards[1].locator(".name").fill(name)
        cards[1].locator(".name").press("Enter")
        assert ("no comma" in cards[1].locator(".status").inner_text()) == ("," in name)
    cards[2].locator(".merge").select_option("1")
    cards[2].locator(".confirm").click()
    page.reload()
    file = fetched(page, page.locator(".download"))
    assert page.locator("[data-title='2']").all_inner_texts()[-1] == "it's <on>"
    policies = Counter()
    for sequence, start, end, name in rows_of(file)[1:]:
        policies[*set(table.paths[sequence][int(start) : int(end) + 1]), name] += 1
    assert policies == {(1, "it's <on>"): 3, (2, "it's <on>"): 3}
    run = "run"
    assert list(map(shlex.split, page.locator(".command code").all_inner_texts())) == [
        ["seqdis", "refine", run, "--examples", "examples.csv", "--out", f"{run}-refined"],
        ["seqdis", "name", run, "1=it's <on> 1", "2=it's <on> 2"],
        [
            *["seqdis", "refine", run, "--merge", "1,2", "--out", f"{run}-refined", "&&"],
            *["seqdis", "name", f"{run}-refined", "1=it's <on>"],
        ],
    ]
    cards[2].locator(".undo").click()
    assert page.locator(".command:visible").count() == 2
    assert cards[2].locator(".name").input_value() == ""


def test_the_commands_of_the_page_teach_a_run_and_repeat_it(visit, command, tmp_path):
    heights = PATH + 0.05 * np.random.default_rng(0).normal(size=len(PATH))
    frame = pl.DataFrame({"time": np.arange(len(PATH)) / 30, "height": heights})
    frame.with_columns(sequence=pl.lit(FORMULA)).write_csv("s.csv")
    run = train(data="s.csv", policies=3, generator=False, out=tmp_path / "run", device="cpu")
    write(run, tmp_path / "page.html")
    page, names = visit(tmp_path / "page.html"), ("=low", "it's mid", "high")
    found = run.segment("s.csv").policy
    for state, name in enumerate(names):
        field = page.locator(f".cards [data-policy='{np.median(found[state == PATH]):.0f}'] .name")
        field.fill(name)
        field.press("Enter")
    shutil.copy(fetched(page, page.locator(".download")), "examples.csv")
    assert command(*shlex.split(page.locator(".command code").first.inner_text())[1:]).status == 0
    taught = load("run-refined").segment("s.csv")
    assert np.mean(taught.columns()["name"] == np.array(names)[PATH]) > 0.9
    shutil.copy("run-refined/report.html", "page.html")
    page.reload()
    assert "Taught from 9 examples" in page.locator("[aria-label=Summary]").text_content()
    again = page.locator("[aria-label='Repeat this run'] code").first.inner_text()
    assert command(*shlex.split(again)[1:], "--out", "again").status == 0
    np.testing.assert_array_equal(load("again").segment("s.csv").policy, taught.policy)


def test_figures_are_saved_with_their_numbers(table, visit):
    page = visit(table.file)
    changes = Counter(pair for path in table.paths.values() for pair in pairwise(path))
    counts = [[str(changes[a, b] * (a != b)) for b in range(3)] for a in range(3)]
    assert [row[1:] for row in rows_of(saved(page, ".matrix", "CSV"))[1:]] == counts
    texts = texts_of(saved(page, ".matrix", "SVG"))
    assert set(np.ravel(counts)) - {"0"} <= set(texts)
    assert any(HOSTILE in text for text in texts)
    with Image.open(saved(page, ".cards [data-policy='1']", "PNG")) as picture:
        assert (np.asarray(picture.convert("RGB")) == (0xE6, 0x9F, 0)).all(-1).any()
    losses = re.findall(r'"loss": ([\d.]+)', (table.run.path / "metrics.jsonl").read_text())
    figure = "[aria-label=Training] figure"
    drawn = [row[-1] for row in rows_of(saved(page, figure, "CSV")) if "training" in row]
    assert list(map(float, drawn)) == list(map(float, losses))
    assert "validation" in texts_of(saved(page, figure, "SVG"))


def test_names_stay_in_view_when_a_table_scrolls_sideways(table, visit):
    page = visit(table.file)
    table, name = page.locator(".grid .scrolls"), page.locator(".grid tbody th").last
    before = name.bounding_box()["x"]
    assert table.evaluate("box => (box.scrollLeft = 200, box.scrollLeft)") == 200
    assert name.bounding_box()["x"] == before


def test_the_viewer_shows_the_frame_under_the_cursor(video, visit):
    page, frames = visit(video.file), video.run.read().values
    for step in range(1, 12):
        press(page, "ArrowRight")
        grey = page.locator(".viewer").evaluate(
            """async (canvas) => {
                await new Promise(requestAnimationFrame);
                return canvas.getContext('2d').getImageData(40, 40, 1, 1).data[0];
            }"""
        )
        assert grey == frames[step, 0, 0]
