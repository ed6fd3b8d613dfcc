"""The timeline stacks the other levels over the signal."""

import shlex

import numpy as np
from report.reading import saved
from report.stairs import media_of, unpacked

from seqdis import cli
from seqdis.cli.report import timeline
from seqdis.core import load, train, write


def test_each_level_has_a_strip_and_a_command(visit, command, monkeypatch, tmp_path):
    """One channel switches slowly, and the other quickly."""
    random, steps = np.random.default_rng(0), np.arange(3000)
    fast = random.integers(2, size=150).repeat(20)
    series = np.c_[steps // 300 % 2, fast] + 0.1 * random.normal(size=(len(steps), 2))
    np.save("s.npy", series.reshape(2, -1, 2))
    run = train(data="s.npy", generator=False, out="run")
    monkeypatch.setitem(timeline._MAX_LEVEL_STEPS, "series", 2000)
    write(run, file := tmp_path / "page.html")
    strips = media_of(file.read_text("utf-8"))["Timeline"]["levels"]
    assert len(strips) == len(run.levels) - 1 > 0
    for level, strip in enumerate(strips, 1):
        shown, whole = unpacked(strip["values"]).ravel(), run.segment("s.npy", level=level)
        kept = whole.in_bout[:1500]
        assert len(shown) == 2000
        np.testing.assert_array_equal(shown[:1500][kept], whole.policy[:1500][kept])
    page = visit(file, width=1000)
    assert f"level 1: {run.levels[1].policies} polic" in saved(page, ".timeline", "SVG").read_text()
    line = page.locator("[aria-label=Timeline] .commands code").first.inner_text()
    assert command(*shlex.split(line)[1:]).status == 0
    assert load("NEW").levels[0].policies == run.levels[1].policies
    assert (
        "--level 1"
        in (tmp_path / "NEW/report.html").read_text("utf-8").partition("Repeat this run</h2>")[2]
    )
    dots = cli.policy_count_figure(run).axes[0].lines[-1]
    assert list(dots.get_ydata()) == [level.policies for level in run.levels]
