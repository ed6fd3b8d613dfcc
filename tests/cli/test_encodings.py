"""Output and paths that are not UTF-8, and the shells of other systems."""

import io
import os
import shlex
import sys

import numpy as np
import polars as pl
import pytest
from toys import TINY

from seqdis.cli.app import main
from seqdis.core.shell import quoted

SMALL = [word for key, value in TINY.items() for word in ("--set", f"{key}={value}")]
ROWS = np.random.default_rng(0).normal(size=(120, 2))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(["list"], [b"pdvae"]), (["data", "inspect", "角度.csv"], [rb"\u03b8", b"\xe9"])],
)
def test_output_in_a_narrow_encoding_is_escaped(arguments, words, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    pl.DataFrame(ROWS, ["θ", "é"]).write_csv("角度.csv")
    monkeypatch.setattr(sys, "stdout", pipe := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    with pytest.raises(SystemExit) as stop:
        main(arguments)
    pipe.flush()
    assert stop.value.code == 0
    assert all(word in pipe.buffer.getvalue() for word in words)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_paths_that_are_not_unicode_are_read_and_written(command, tmp_path):
    acute, grave = os.fsdecode(b"caf\xe9"), os.fsdecode(b"caf\xe8")
    (tmp_path / acute).mkdir()
    for name, rows in ((acute, ROWS), (grave, ROWS[::-1])):
        with (tmp_path / acute / f"{name}.parquet").open("wb") as file:
            pl.DataFrame(rows, ["a", "b"]).write_parquet(file)
    run, data = f"{acute}-run", ["--data", acute]
    assert command("train", *data, "--out", run, "--policies", 2, "--steps", 1, *SMALL).status == 0
    assert command("train", *data, "--out", run, "--resume").status == 0
    for suffix, read in (("csv", pl.read_csv), ("parquet", pl.read_parquet)):
        assert command("encode", run, *data, "--out", f"{run}/{acute}.{suffix}").status == 0
        ids = read((tmp_path / run / f"{acute}.{suffix}").read_bytes())["sequence"]
        assert ids.to_list() == [r"caf\udce8.parquet", r"caf\udce9.parquet"]


def test_suggested_commands_are_quoted_for_the_shell_of_the_system(monkeypatch):
    words = ["seqdis", r"runs\a-1", r"C:\My data\Tom's", "a&b", "k=1,2", "x"]
    monkeypatch.setattr(sys, "platform", "linux")
    assert shlex.split(quoted(*words)) == words
    monkeypatch.setattr(sys, "platform", "win32")
    assert quoted(*words) == r"""seqdis runs\a-1 "C:\My data\Tom's" "a&b" "k=1,2" x"""
