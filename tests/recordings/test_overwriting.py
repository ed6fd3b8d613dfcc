import multiprocessing
import os
import resource
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from toys import same_weights

from seqdis.cli.result_files import save
from seqdis.core import InputError, train, write
from seqdis.core.storage.files import atomic, result_file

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


@pytest.mark.parametrize("arguments", WRITING.values(), ids=WRITING)
def test_a_result_with_one_byte_changed_is_kept(run, command, arguments):
    out = Path(arguments[-1])
    assert command(*arguments).status == 0
    edited = bytearray(out.read_bytes())
    edited[-3] ^= 1
    out.write_bytes(edited)
    assert (command(*arguments).status, out.read_bytes()) == (2, edited)


def test_an_edited_file_whose_name_is_fixed_is_moved_aside(tmp_path):
    def written(text):
        with result_file(tmp_path / "runs.csv", keep_edited=True) as temporary:
            temporary.write_text(text)
        return {path.name: path.read_text() for path in tmp_path.iterdir()}

    written("first")
    assert written("second") == {"runs.csv": "second"}
    (tmp_path / "runs.csv").write_text("my notes")
    with pytest.warns(UserWarning, match="runs-kept-1.csv"):
        assert written("third") == {"runs.csv": "third", "runs-kept-1.csv": "my notes"}


def in_child(work):
    (child := multiprocessing.get_context("fork").Process(target=work)).start()
    child.join()
    return child.exitcode


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_killed_command_leaves_the_old_result_and_no_partial_file(tmp_path, installed, how):
    class Dying:
        def arrays_by_name(self):
            next(tmp_path.glob(".partial-*.lock")).with_suffix("").write_text("half")
            os.kill(os.getpid(), how)

        columns = arrays_by_name

    (out := tmp_path / "a.npz").write_text("old")
    assert in_child(lambda: save(Dying(), out, installed)) in (128 + how, -how)
    if how == signal.SIGKILL:
        with atomic(tmp_path / "b") as temporary:
            temporary.touch()
        (tmp_path / "b").unlink()
    assert (list(tmp_path.iterdir()), out.read_text()) == ([out], "old")


def test_the_partial_file_of_a_living_writer_is_left_alone(tmp_path):
    with atomic(tmp_path / "a") as first:
        first.write_text("a")
        with atomic(tmp_path / "b") as second:
            second.write_text("b")
    assert sorted(path.read_text() for path in tmp_path.iterdir()) == ["a", "b"]


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet", "npz"])
def test_a_full_disk_is_one_message_and_loses_nothing(run, suffix):
    segments, limits = run.segment(X), resource.getrlimit(resource.RLIMIT_FSIZE)
    (out := Path(f"a.{suffix}")).write_text("old")
    before = set(Path().iterdir())
    resource.setrlimit(resource.RLIMIT_FSIZE, (500, limits[1]))
    try:
        with pytest.raises(InputError, match=f"{out} cannot be written: File too large"):
            write(segments, out)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (set(Path().iterdir()), out.read_text()) == (before, "old")


@pytest.mark.parametrize("preset", [[], ["threshold"]])
def test_resume_without_a_run_trains_no_demo(run, command, preset):
    told = command("train", *preset, "--out", "typo", "--resume")
    assert (told.status, "no run to resume" in told.err, Path("typo").exists()) == (2, True, False)


def test_resume_with_only_a_stored_config_trains_by_that_config(run):
    Path("half").mkdir()
    shutil.copy("run/config.toml", "half")
    with pytest.raises(InputError, match="seed = 0"):
        train(out="half", resume=True, seed=1)
    resumed = train(out="half", resume=True)
    assert resumed.config == run.config and same_weights(resumed, run)


@pytest.mark.parametrize("name", ["config.toml", "metrics.jsonl"])
def test_resume_spares_the_users_own_files(run, command, name):
    Path("mine").mkdir()
    (file := Path("mine", name)).write_text(
        text := "# Mine\n" + Path("run/config.toml").read_text()
    )
    told = command("train", "threshold", "--data", "x.npz", "--out", "mine", "--resume")
    assert (told.status, name in told.err, file.read_text()) == (2, True, text)


def test_an_input_is_spared_even_with_overwrite(run, command):
    assert command("encode", "run", "--data", "x.npz", "--out", "x.npz", "--overwrite").status == 2
    assert np.array_equal(np.load("x.npz")["x"], X)
