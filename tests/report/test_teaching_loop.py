"""Naming, marking and teaching in the page, with its commands run as they stand."""

import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from report.reading import (
    bouts_of,
    columns_of,
    enter,
    fetched,
    mark,
    name_field,
    press,
    reload,
    rows_of,
    saved,
)
from report.stairs import RISES, planted_path, stairs_registry, write_study

from seqdis.core import load, train, write

PATH = planted_path(np.random.default_rng(3), 40, (20, 20, 20))
NAMES = ("low", "mid", "high")


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    """A folder with a series at three levels, a run of it, and that run taught twice of each."""
    folder = tmp_path_factory.mktemp("loop")
    heights = PATH + 0.05 * np.random.default_rng(0).normal(size=len(PATH))
    table = pl.DataFrame({"sequence": "a", "time": np.arange(len(PATH)), "height": heights})
    table.write_csv(folder / "s.csv")
    run = train(data=folder / "s.csv", policies=3, generator=False, out=folder / "run")
    rows = [
        {"sequence": "a", "start": first, "end": stop - 1, "name": NAMES[PATH[first]]}
        for first, stop in bouts_of(PATH)
    ]
    examples = pl.DataFrame(rows).group_by("name", maintain_order=True).head(2)
    for each in (run, run.refine(examples=examples, out=folder / "taught")):
        write(each, each.path / "report.html")
    return folder


@pytest.fixture
def opened(found, visit, command):
    def open_run(name):
        shutil.copytree(found / name, name)
        return visit(Path(name, "report.html").resolve(), width=1000)

    return open_run


def carry_out(page, command, which):
    if which == "examples":
        shutil.copy(fetched(page, page.locator(".download")), "examples.csv")
    for line in page.locator(f"[data-command={which}] code").inner_text().split(" && "):
        outcome = command(*shlex.split(line)[1:])
        assert outcome.status == 0, outcome.err


def listed(page):
    rows = page.locator(".marks tbody tr").all()
    return [row.locator("td").all_inner_texts()[:5] for row in rows]


def test_a_renamed_policy_keeps_its_marks_and_a_removed_mark_is_not_taught(opened, command):
    page = opened("taught")
    policy = load("taught").policy_names.index("low")
    first, _ = [bout for bout in bouts_of(PATH) if PATH[bout[0]] == 0][3]
    enter(page.locator(".go input"), str(first + 2))
    press(page, "[", "ArrowRight", "ArrowRight", "]")
    mark(page, "low")
    enter(name_field(page, policy), "floor")
    page.locator(".marks tr", has_text="mid").first.get_by_text("Remove").click()
    reload(page)
    shown = listed(page)
    assert sorted(row[0] for row in shown) == ["floor"] * 3 + ["high"] * 2 + ["mid"]
    carry_out(page, command, "examples")
    taught = rows_of(Path("taught-refined/taught_examples.csv"))[1:]
    assert sorted(taught) == sorted([*row[1:4], row[0]] for row in shown)
    assert set(load("taught-refined").policy_names) - {""} == {"floor", "mid", "high"}


def test_marks_follow_a_name_that_the_command_line_gave(opened, command):
    page = opened("taught")
    press(page, "End", "[")
    mark(page, "low")
    policy = load("taught").policy_names.index("low")
    assert command("name", "taught", f"{policy}=floor").status == 0
    reload(page)
    assert sorted(row[0] for row in listed(page)) == ["floor"] * 3 + ["high"] * 2 + ["mid"] * 2


def test_the_models_own_examples_are_listed_and_can_be_removed(opened):
    page = opened("run")
    enter(name_field(page, 0), "one")
    assert [row[4] for row in listed(page)] == ["the model's choice"] * 3
    page.locator(".marks").get_by_text("Remove").first.click()
    downloaded = rows_of(fetched(page, page.locator(".download")))[1:]
    assert downloaded == [[*row[1:4], row[0]] for row in listed(page)] and len(downloaded) == 2


def test_one_name_for_three_policies_is_stored_for_each(opened, command):
    page = opened("run")
    for policy in range(3):
        enter(name_field(page, policy), "still")
    page.get_by_text("As a table").click()
    assert columns_of(saved(page, "#section-2 details .saved", "CSV"))["name"] == ["still"] * 3
    carry_out(page, command, "name")
    assert load("run").policy_names == ("still 1", "still 2", "still 3")
    reload(page)
    assert [name_field(page, policy).input_value() for policy in range(3)] == ["still"] * 3
    assert not page.locator("[data-command=name]").is_visible()


def test_the_merge_command_keeps_the_names_of_the_page(opened, command, found):
    page = opened("run")
    for policy, name in enumerate(["both", "both", "other"]):
        enter(name_field(page, policy), name)
    carry_out(page, command, "merge")
    before = load("run").segment(found / "s.csv").policy
    after = load("run-refined").segment(found / "s.csv").columns()["name"]
    assert after.tolist() == np.where(before == 2, "other", "both").tolist()


@pytest.mark.parametrize("opened", [False, True])
def test_escape_cancels_a_merge_and_only_its_button_makes_it(opened, table, visit):
    page = visit(table.file, width=1000)
    merge, status = (page.locator(f".cards {part}").first for part in (".merge", ".status"))
    merge.click() if opened else merge.focus()
    for key in ("ArrowDown", "Escape", "Tab"):
        page.keyboard.press(key)
    assert status.text_content() == ""
    merge.select_option("1")
    page.locator(".cards .confirm").first.press("Enter")
    assert status.text_content() == "Merged with 1."


def test_a_name_that_is_only_typed_is_kept_and_stays_text_in_the_shell(table, visit, tmp_path):
    page, name = visit(table.file), '$(touch x) `y` it\'s "z" !'
    name_field(page, 1).press_sequentially(name)
    reload(page)
    line = page.locator("[data-command=name] code").inner_text()
    script = f'seqdis() {{ printf "%s\\n" "$@"; }}; {line}'
    said = subprocess.run(["sh", "-c", script], capture_output=True, text=True, cwd=tmp_path)
    assert said.stdout.splitlines() == ["name", "run", f"1={name}"]


def test_frames_at_a_known_rate_are_shown_and_typed_as_seconds(visit, tmp_path):
    source = write_study(tmp_path / "s.csv", {"a": planted_path(np.random.default_rng(0), 200)})
    options = {"settings": {"data.fps": 20}, "registry": stairs_registry()}
    write(train("stairs", data=source, out=tmp_path / "run", **options), tmp_path / "page.html")
    page = visit(tmp_path / "page.html", width=1000)
    assert ">20 s<" in saved(page, ".timeline", "SVG").read_text()
    for typed, found in [
        ("26 s", "520 (26 s)"),
        ("1,300", "1300 (65 s)"),
        ("2,5s", "50 (2.5 s)"),
        ("1:05.5", "1310 (65.5 s)"),
        ("0.5 min", "600 (30 s)"),
        ("12 parsecs", "600 (30 s)"),
    ]:
        enter(page.locator(".go input"), typed)
        assert page.locator(".timeline output").inner_text().startswith(f"a at {found}\n")
    assert page.locator(".marking .status").inner_text().startswith("Type a time such as 600")


def test_a_cards_table_holds_its_examples_and_nothing_round_them(table, visit):
    page = visit(table.file)
    enter(name_field(page, 2), "down")
    columns = columns_of(saved(page, ".cards [data-policy='2']", "CSV"))
    assert (set(columns["policy"]), set(columns["name"])) == ({"2"}, {"down"})
    for name, start, step, height in zip(
        *(columns[key] for key in ("sequence", "start", "step", "height")), strict=True
    ):
        path, time = table.paths[name], int(start) + int(step)
        assert path[time] == 2
        assert float(height) == pytest.approx(RISES[path].cumsum()[time], abs=1.5)


def test_the_players_command_writes_the_steps_that_it_shows(table, visit, command, with_stairs):
    page = visit(table.file)
    shutil.copytree(table.run.path, "run")
    for context in page.locator("[name=context]").all():
        context.check()
        shown = columns_of(saved(page, ".player .view", "CSV"))
        assert command(*shlex.split(page.locator(".flag").inner_text())[1:]).status == 0
        written = columns_of(Path("new.csv"))
        given = shown["kind"].count("Real")
        name, _, start = shown["context"][0].rpartition(" at ")
        assert (set(written["sequence"]), written["time"][0]) == ({name}, str(int(start) + given))
        heights = np.float64(shown["height"][given:])
        np.testing.assert_allclose(np.float64(written["height"]), heights, atol=1.5)
        rises = RISES[np.int64(shown["policy"][given + 1 :])]
        np.testing.assert_allclose(np.diff(np.float64(written["height"])), rises, atol=1e-3)
