"""The guide from tracks to a figure runs as it is written."""

import re
import runpy
import shlex
from pathlib import Path

import av
import pytest

ROOT = Path(__file__).parents[2]
GUIDE = ROOT / "docs" / "guide-figure.md"


def test_tracks_become_a_film_a_figure_and_an_nwb_file(command):
    pynwb = pytest.importorskip("pynwb")
    said = {}
    runpy.run_path(str(ROOT / "examples" / "synthetic_mice.py"))
    for text in re.findall(r"```sh\n(.*?)```", GUIDE.read_text("utf-8"), re.S):
        for _, *arguments in map(shlex.split, text.splitlines()):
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
