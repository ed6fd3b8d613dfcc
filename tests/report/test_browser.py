from itertools import pairwise
from types import SimpleNamespace

import pytest
from report.reading import columns_of, enter, name_field, rows_of, saved
from report.stairs import HOSTILE, RISES

from seqdis.cli.report import player
from seqdis.core import write

playwright = pytest.importorskip("playwright.sync_api")

GREYS_AT_STEPS = """(steps) => steps.map((step) => {
    const [c, scrubber] = document.querySelectorAll('.player canvas, .player [type=range]');
    scrubber.value = step;
    scrubber.dispatchEvent(new Event('input'));
    return c.getContext('2d').getImageData(c.width / 2, c.height / 2, 1, 1).data[0];
})"""
# Resolves once every canvas has been drawn on.
ALL_DRAWN = """() => new Promise(function check(done) {
    const inked = (c) =>
        c.getContext('2d').getImageData(0, 0, c.width, c.height).data.some(Boolean);
    if ([...document.querySelectorAll('canvas')].every(inked)) done();
    else requestAnimationFrame(() => check(done));
})"""


@pytest.fixture(scope="module")
def sweep(swept):
    write(swept, swept.path / "report.html")
    return SimpleNamespace(file=swept.path / "report.html")


@pytest.mark.parametrize(
    ("name", "control", "screen"),
    [
        ("table", "[name=stretch-0]:checked", ".player canvas"),
        ("video", ".plot", ".plot"),
        ("poses", ".player [type=range]", ".player canvas"),
        ("factors", ".sliders [type=range]", ".sliders canvas"),
        ("sweep", ".sliders [type=range]", ".sliders canvas"),
    ],
)
def test_a_page_fits_a_phone_and_the_keyboard_changes_its_picture(
    name, control, screen, request, visit
):
    page = visit(request.getfixturevalue(name).file)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.evaluate("[...document.images].every((i) => i.naturalWidth > 0 && i.alt)")
    page.evaluate(ALL_DRAWN)
    for _ in range(100):
        page.keyboard.press("Tab")
        if page.evaluate("wanted => document.activeElement.matches(wanted)", control):
            break
    pictures = set()
    for key in ("ArrowLeft", "ArrowRight"):
        page.keyboard.press(key)
        page.evaluate("new Promise(requestAnimationFrame)")
        pictures.add(page.evaluate("s => document.querySelector(s).toDataURL()", screen))
    assert len(pictures) == 2


def test_a_label_that_is_markup_stays_text(table, visit):
    page = visit(table.file)
    playwright.expect(page.locator(".cards h3").nth(1)).to_contain_text(HOSTILE)
    assert page.locator("script:not([type])").count() == 1
    assert page.locator("img[onerror]").count() == 0


def test_the_player_shows_the_chosen_context_under_the_chosen_schedule(video, visit):
    page = visit(video.file)
    starts = set()
    for context, schedule in enumerate([(1, 1, 2), (2, 0, 1)]):
        page.locator("[name=context]").nth(context).check()
        for stretch, policy in enumerate(schedule):
            page.locator(f"[name=stretch-{stretch}][data-policy='{policy}']").check()
        greys = page.evaluate(GREYS_AT_STEPS, [3, 9, 15, 21])
        rises = [after - before for before, after in pairwise(greys)]
        assert rises == [6 * (0, 4, -4)[policy] for policy in schedule]
        flag = ",".join(f"{policy}:6" for policy in schedule)
        assert page.locator(".flag").inner_text().endswith(f" --policy {flag}")
        starts.add(greys[0])
    assert len(starts) == 2


def test_a_context_without_room_for_changes_still_plays_every_policy(
    video, visit, monkeypatch, tmp_path
):
    monkeypatch.setitem(player._MAX_CLIPS, "video", 12)
    write(video.run, tmp_path / "page.html")
    page = visit(tmp_path / "page.html")
    page.locator("[name=context]").last.check()
    assert page.locator(".stretch:visible").count() == 1
    for policy, rise in enumerate(RISES):
        page.locator(f"[name=stretch-0][data-policy='{policy}']").check()
        first, last = page.evaluate(GREYS_AT_STEPS, [3, 21])
        assert last - first == 18 * rise
        assert page.locator(".flag").inner_text().endswith(f" --policy {policy}:18")


@pytest.mark.parametrize("name", ["table", "poses"])
def test_the_player_carries_on_the_recordings_own_time(name, request, visit):
    page = visit(request.getfixturevalue(name).file)
    context = page.locator("label:has([name=context])").last
    context.click()
    origin = context.inner_text().strip()
    first = int(origin.rpartition(" at ")[2])
    page.locator(".player [type=range]").fill("3")
    assert first > 0 and page.locator(".player output").inner_text() == f"At {first + 3}: real"
    assert page.locator(".stretch legend").first.inner_text().split()[2] == str(first + 8)
    assert origin in page.locator(".grid thead th").all_inner_texts()


def test_an_example_of_a_pose_rests_on_its_middle(poses, visit):
    drawn = """() => {
        const screen = screens.get(document.querySelector(".cards canvas"));
        const pen = new SvgPen(100, 100), poses = [];
        pen.dot = (x, y, radius) => radius > 2 && poses.at(-1).push([x, y]);
        for (const step of [screen.step, Math.floor(screen.step / 2), screen.step - 1]) {
            screen.step = step;
            poses.push([]);
            painters.pose(screen, pen, 100, 100);
        }
        return poses;
    }"""
    at_rest, middle, late = visit(poses.file).evaluate(drawn)
    assert at_rest == middle != late


@pytest.mark.parametrize(
    ("name", "control", "screen"),
    [
        ("table", "[name=stretch-0]:checked", ".player canvas"),
        ("factors", ".sliders [type=range]", ".sliders canvas"),
    ],
)
def test_after_back_the_picture_is_the_one_that_the_controls_show(
    name, control, screen, request, visit
):
    page = visit(request.getfixturevalue(name).file)

    def state():
        page.evaluate(ALL_DRAWN)
        picture = page.locator(screen).first.evaluate("canvas => canvas.toDataURL()")
        return page.locator(control).first.input_value(), picture

    default = state()
    page.locator(control).first.press("ArrowLeft" if default[0] != "0" else "ArrowRight")
    chosen = state()
    page.goto("about:blank")
    page.go_back()
    page.wait_for_selector("main:not([aria-busy])")
    assert chosen[1] != default[1]
    assert state() == chosen


def test_clips_play_until_they_are_paused(video, visit):
    page = visit(video.file, motion="no-preference")
    step = page.locator(".player output")
    page.locator(".player canvas").scroll_into_view_if_needed()
    playwright.expect(step).not_to_have_text(step.inner_text(), timeout=60_000)
    page.locator("[name=context]").last.check()
    page.locator("#motion").click()
    held = step.inner_text()
    page.evaluate(
        "async () => { for (let i = 0; i < 20; i++) await new Promise(requestAnimationFrame) }"
    )
    assert step.inner_text() == held
    playwright.expect(page.locator(".player .pause")).to_have_text("Play")


@pytest.mark.parametrize("width", [360, 700, 1280])
def test_every_section_can_be_reached_and_what_scrolls_says_so(width, table, visit):
    page = visit(table.file, width=width)
    if width == 360:
        page.get_by_role("button", name="Sections").click()
    for link in page.locator("nav a").all():
        box = link.bounding_box()
        assert box["x"] >= 0 and box["x"] + box["width"] <= width
    page.get_by_role("link", name="Player").click()
    bar, heading = page.locator("nav").bounding_box(), page.locator("h2", has_text="Player")
    assert 0 <= heading.bounding_box()["y"] - bar["height"] < 60
    page.evaluate(
        "async () => { for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame) }"
    )
    marked = """boxes => boxes.filter((box) => box.checkVisibility()).map((box) =>
        [box.scrollWidth > box.clientWidth + 1, box.classList.contains('overflows')])"""
    boxes = page.locator(".scrolls").evaluate_all(marked)
    assert all(wider == said for wider, said in boxes) and (width > 360 or [True, True] in boxes)


def test_back_from_an_example_returns_to_its_card(table, visit):
    page = visit(table.file)
    link = page.locator(".cards a").last
    link.click()
    playwright.expect(link).not_to_be_in_viewport()
    page.go_back()
    playwright.expect(link).to_be_in_viewport()
    playwright.expect(link).to_be_focused()


def test_saved_numbers_name_their_policy_and_the_sliders_value(table, factors, visit):
    page = visit(table.file)
    enter(name_field(page, 2), "down")
    assert rows_of(saved(page, ".matrix", "CSV"))[0][-1] == "2 down"
    grid = columns_of(saved(page, ".grid .saved", "CSV"))
    assert {"Sample 1", "Sample 2"} < set(grid["context"])
    assert set(zip(grid["kind"], grid["policy"], grid["name"], strict=True)) == {
        ("Real", "", ""),
        *(("Generated", str(policy), name) for policy, name in enumerate(["", "", "down"])),
    }
    page = visit(factors.file)
    slider = page.locator(".sliders article").first
    slider.locator("input").fill("0")
    columns = columns_of(saved(page, ".sliders article", "CSV"))
    assert set(map(float, columns["value"])) == {float(slider.locator("output").inner_text())}
    assert set(columns["latent"]) == {slider.locator("input").get_attribute("aria-label")}
