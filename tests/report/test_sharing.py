"""A page that is shared names no folder above the data's own."""

import html
import shutil
from pathlib import Path

import numpy as np
import pytest
from report.stairs import planted_path, stairs_registry, write_study

from seqdis.core import load, train, write
from seqdis.core.sweep import sweep

SECRET = "ann's secret"


@pytest.fixture
def source(tmp_path):
    (folder := tmp_path / SECRET / "data").mkdir(parents=True)
    return write_study(folder / "s.csv", {"a": planted_path(np.random.default_rng(1))})


def private(file, tmp_path):
    page = html.unescape(Path(file).read_text("utf-8"))
    assert "secret" not in page and tmp_path.name not in page
    return page


@pytest.mark.parametrize(
    ("out", "folder", "words"),
    [
        (f"{SECRET}/data/runs/one", "s.csv", "runs/one --data s.csv"),
        (f"{SECRET}/runs/one", "one", "one --data s.csv"),
    ],
)
def test_commands_say_their_folder_and_hold_no_path(out, folder, words, source, tmp_path):
    (labels := tmp_path / SECRET / "labels.csv").write_text("sequence,start,end,name\na,0,9,x")
    options = {"settings": {"data.labels": str(labels)}, "registry": stairs_registry()}
    run = train("stairs", data=source, out=tmp_path / out, **options)
    write(run, tmp_path / "page.html")
    page = private(tmp_path / "page.html", tmp_path)
    assert f"seqdis segment {words} " in page
    assert f"Commands work in the folder that holds {folder}." in page
    assert ("For s.csv, put the full path" in page) == (folder == "one")
    write_study(source, {"a": planted_path(np.random.default_rng(2))})
    with pytest.warns(UserWarning, match="has changed"):
        write(run, tmp_path / "page.html")
    assert "s.csv has changed" in private(tmp_path / "page.html", tmp_path)


def test_nor_does_a_refined_run_with_source_clips(poses, command, tmp_path):
    shutil.copytree(poses.videos, f"{SECRET}/videos")
    shutil.copytree(poses.run.path, f"{SECRET}/run")
    load(f"{SECRET}/run").refine(merge=[(0, 1)], steps=1, out="new")
    assert command("report", "new", "--videos", f"{SECRET}/videos").status == 0
    page = private("new/report.html", tmp_path)
    assert "Source clips" in page and poses.videos.parent.name not in page


def test_nor_does_a_sweep_over_files(source, tmp_path, with_stairs):
    other = shutil.copytree(source.parent, source.parent.with_name("more")) / source.name
    grid = {"data.source": [str(source), str(other)]}
    result = sweep("stairs", seeds=2, grid=grid, out=tmp_path / SECRET / "sweep", jobs=1)
    for file in (result.path / "report.html", tmp_path / "page.html"):
        write(result, file)
        assert "data.source=s.csv (2)" in private(file, tmp_path)
    private(result.runs[0].path / "report.html", tmp_path)
