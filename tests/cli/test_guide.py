"""The guide from tracks to a figure runs as it is written."""

import re
import shlex
from pathlib import Path

import av
import pytest

GUIDE = Path(__file__).parents[2] / "docs" / "guide-figure.md"


def test_tracks_become_a_film_a_figure_and_an_nwb_file(command):
    pynwb = pytest.importorskip("pynwb")
    said = {}
    for language, text in re.findall(r"```(\w+)\n(.*?)```", GUIDE.read_text("utf-8"), re.S):
        if language == "python":
            exec(text, {})
        for _, *arguments in map(shlex.split, text.splitlines() if language == "sh" else ()):
            said[arguments[0]] = command(*arguments, "--json").json
    assert sorted(said["name"]["names"]) == ["freeze", "turn", "walk"]
    with av.open("behaviours.mp4") as film:
        assert film.streams.video[0].frames == said["film"]["frames"] > 0
    rises = [one for one in said["events"]["responses"] if one["share"] > one["shifted"]]
    assert {(one["group"], one["policy_name"]) for one in rises} == {("shocked", "freeze")}
    assert "freeze" in Path("tone.svg").read_text("utf-8")
    assert not pynwb.validate(path="bouts.nwb")
    with pynwb.NWBHDF5IO("bouts.nwb") as file:
        bouts = file.read().intervals["bouts"].to_dataframe()
    assert (bouts["stop_time"] - bouts["start_time"]).sum() == pytest.approx(6 * 2400 / 20)
