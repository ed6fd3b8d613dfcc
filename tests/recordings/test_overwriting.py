import shutil
from pathlib import Path

import numpy as np
import pytest

from seqdis.core import write

X = np.random.default_rng(0).normal(size=(6, 40, 2))
WRITING = {
    "segment": ["segment", "run", "--out", "a.csv"],
    "bouts": ["segment", "run", "--bouts", "--out", "a.parquet"],
    "encode": ["encode", "run", "--out", "a.npz"],
    "generate": ["generate", "run", "--out", "a.csv"],
    "report": ["report", "run", "--out", "a.html"],
    "export": ["data", "export", "x.npz", "--out", "a.npz"],
}


@pytest.fixture
def run(fit, command):
    np.savez("x.npz", x=X)
    return fit("x.npz")


@pytest.mark.parametrize("arguments", WRITING.values(), ids=WRITING)
def test_only_our_own_result_or_an_empty_file_is_replaced_unasked(run, command, arguments):
    out, mine = Path(arguments[-1]), b"sequence,time,x_0,x_1\n0,0,1.5,2.5\n"
    out.write_bytes(mine)
    refused = command(*arguments)
    assert (refused.status, "--overwrite" in refused.err, out.read_bytes()) == (2, True, mine)
    assert command(*arguments, "--overwrite").status == 0
    assert out.read_bytes() != mine
    assert command(*arguments).status == 0
    out.write_bytes(b"")
    assert command(*arguments).status == 0


@pytest.mark.parametrize("name", ["reconstruct", "traverse"])
def test_the_commands_of_factors_spare_a_recording_too(run, command, name):
    shutil.copy("x.npz", "other.npz")
    assert "--overwrite" in command(name, "run", "--out", "other.npz").err


def test_a_result_that_was_written_elsewhere_is_known_until_it_is_annotated(run, command):
    results = {"a.csv": run.segment(), "b.csv": run.segment().bouts(), "c.csv": run.encode()}
    for name, result in (results | {"a.npz": run.segment(), "c.npz": run.encode()}).items():
        write(result, name)
        assert command("generate", "run", "--out", name).status == 0, name
    write(run.segment(), "a.csv")
    Path("a.csv").write_text(Path("a.csv").read_text().replace("\n", ",my note\n"))
    assert command("segment", "run", "--out", "a.csv").status == 2


def test_an_input_is_spared_even_with_overwrite(run, command):
    assert command("encode", "run", "--data", "x.npz", "--out", "x.npz", "--overwrite").status == 2
    assert np.array_equal(np.load("x.npz")["x"], X)
