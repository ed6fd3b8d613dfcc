import json
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import Image
from toys import TINY, drifting_blobs, same_weights

from seqdis.core import load, train

SMALL = [word for key, value in TINY.items() for word in ("--set", f"{key}={value}")]
X, LABELS = drifting_blobs(24)


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "clips.npz"
    np.savez(path, x=X, labels=LABELS)
    return path


@pytest.fixture(scope="module")
def run(tmp_path_factory, clips):
    return train(data=clips, policies=3, out=tmp_path_factory.mktemp("run"), steps=3, settings=TINY)


def assert_refused(outcome, message):
    assert (outcome.status, outcome.out) == (2, "")
    assert outcome.err.count("Error: ") == 1
    assert message in outcome.err


@pytest.mark.parametrize("arguments", [["--help"], ["train", "--help"], ["list"]])
def test_help_and_list_do_not_import_torch(arguments):
    script = (
        "import atexit, sys; from seqdis.cli.app import main; "
        "atexit.register(lambda: print('torch' in sys.modules)); main()"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout.split()[-1]) == (0, "False")


def test_train_says_what_it_found_and_a_second_go_gets_a_new_folder(command, clips, tmp_path):
    arguments = ["train", "--data", clips, "--policies", 2, "--steps", 2, *SMALL]
    told = command(*arguments)
    assert told.status == 0
    assert "It found 2 policies" in told.out and "seqdis generate runs/pdvae-1" in told.out
    assert "generator" in told.err
    lines = [line for line in told.out.splitlines() if not line.startswith("Warning: ")]
    assert len(lines) <= 12 and len(lines[lines.index("Next:") + 1 :]) == 3
    result = command(*arguments, "--json").json
    assert result["run"] == "runs/pdvae-2"
    assert result["steps_per_second"] > 0
    assert any("no better than a constant" in warning for warning in result["warnings"])
    assert all(warning in " ".join(told.out.split()) for warning in result["warnings"])
    assert command("evaluate", result["run"], "--json").json["metrics"] == result["metrics"]
    folder = tmp_path / result["run"]
    assert json.loads((folder / "evaluation.json").read_text())["metrics"] == result["metrics"]
    with Image.open(folder / "preview.gif") as gif:
        assert gif.n_frames > 4


def test_labels_never_reach_training(run, tmp_path):
    assert same_weights(train(data=X, policies=3, out=tmp_path, steps=3, settings=TINY), run)


def test_encode_writes_rows_in_input_order(command, run, clips):
    np.savez("reversed.npz", x=X[::-1])
    assert command("encode", run.path, "--data", clips, "--out", "a.npz").status == 0
    assert command("encode", run.path, "--data", "reversed.npz", "--out", "b.npz").status == 0
    a, b = np.load("a.npz"), np.load("b.npz")
    assert a["probability"].shape == (24, 3)
    np.testing.assert_allclose(a["probability"].sum(1), 1, rtol=1e-5)
    np.testing.assert_allclose(a["probability"], b["probability"][::-1], atol=1e-3)
    np.testing.assert_array_equal(a["policy"], a["probability"].argmax(1))


def test_generate_follows_the_schedule_and_reads_only_the_context(command, run, clips):
    def generated(policy, *more, data=clips):
        arguments = ["--data", data, "--policy", policy, "--out", "new.npz", *more]
        assert command("generate", run.path, *arguments).status == 0
        return np.load("new.npz")["x"]

    steady, switched = (generated(plan, "--temperature", 0) for plan in ("0:6", "0:3,2:3"))
    assert (steady.shape, steady.dtype) == ((24, 6, 12, 12), np.uint8)
    np.testing.assert_array_equal(steady[:, :3], switched[:, :3])
    assert (steady[:, 3:] != switched[:, 3:]).any()
    np.savez("openings.npz", x=X[:, :4])
    np.testing.assert_array_equal(generated("0:6", "--temperature", 0, data="openings.npz"), steady)
    samples = generated("1:2", "--samples", 3, "--context", 1)
    assert len(samples) == 72 and (samples[0] != samples[1]).any()


@pytest.mark.parametrize("suffix", ["gif", "mp4", "png", "svg", "pdf"])
def test_generate_draws_the_held_out_clips(command, run, tmp_path, suffix):
    result = command("generate", run.path, "--length", 3, "--out", f"new.{suffix}", "--json").json
    assert (result["sequences"], result["steps"]) == (len(run.read()), 3)
    magic = {"gif": b"GIF89a", "mp4": b"ftyp", "png": b"PNG", "svg": b"<svg", "pdf": b"%PDF"}
    assert magic[suffix] in (tmp_path / result["out"]).read_bytes()[:300]


def test_export_writes_every_sequence(command):
    command("data", "export", "moving-digits", "--set", "data.length=3", "--out", "all.npz")
    exported = np.load("all.npz")
    assert (exported["x"].shape, exported["labels"].shape) == ((1797, 3, 32, 32), (1797,))


def test_list_names_each_component_and_its_plugin(command):
    listing = command("list", "--json").json
    assert {"name": "moving-mnist", "plugin": "seqdis-data"}.items() <= listing["datasets"][
        1
    ].items()
    assert "pdvae-large" in command("list").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["pdvea"], "Did you mean 'pdvae'"),
        (["tdvae", "--policies", 3], "has no option 'model.policies'"),
        (["--policies", 0], "between 1 and 64"),
        (["--policies", 50], "50 policies cannot be found in"),
        (["--device", "abacus"], "no device 'abacus'"),
        (["--set", "data.root=x"], "has no option 'data.root'"),
        (["--set", "model.encoder=dense"], "takes series"),
        (["--config", "absent.toml"], "absent.toml"),
        (["--resume"], "needs --out"),
        (["--data", "absent.npz"], "absent.npz"),
    ],
)
def test_train_refuses_bad_options_and_writes_nothing(command, clips, tmp_path, arguments, message):
    assert_refused(command("train", "--data", clips, *arguments), message)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"video": X}, "no entry 'x', only: video"),
        ({"x": X[None, None]}, "has shape (1, 1, 24, 8, 12, 12)"),
        ({"x": X[:0]}, "is empty"),
        ({"x": X[:, :1]}, "one step"),
        ({"x": X.astype(float)}, "floats in [0, 1]"),
        ({"x": np.where(X > 250, np.nan, 0.5)}, "holds NaN"),
        ({"x": X[:, :, None].repeat(3, 2)}, "Move the channels last"),
        ({"x": np.zeros((2, 2, 300, 300), np.uint8)}, "past the limit"),
        ({"x": X, "labels": LABELS[1:]}, "labels has shape (23,)"),
        ({"x": np.array([X[0], None], object)}, "pickles are never opened"),
    ],
)
def test_a_bad_npz_is_refused(command, entries, message):
    np.savez("bad.npz", **entries)
    assert_refused(command("train", "--data", "bad.npz"), message)


def test_a_cut_off_npz_is_refused(command, clips, tmp_path):
    (tmp_path / "cut.npz").write_bytes(clips.read_bytes()[:-200])
    assert_refused(command("train", "--data", "cut.npz"), "cut.npz is cut off")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--policy", "3:4"], "no policy 3"),
        (["--context", 9], "longer than sequence"),
        (["--temperature", -1], "temperature"),
        (["--samples", 10**9], "past the limit"),
        (["--data", "moving-digits"], "trained on 12×12 grey video"),
        (["--set", "train.seed=1"], "no effect"),
        (["--out", "new.doc"], "no writer for '.doc'"),
    ],
)
def test_generate_refuses_bad_options(command, run, arguments, message):
    assert_refused(command("generate", run.path, "--out", "new.npz", *arguments), message)


def test_an_input_is_never_overwritten(command, run, clips):
    for out in (clips, run.path / "held_out.npz"):
        assert_refused(command("encode", run.path, "--data", clips, "--out", out), "is an input")


def test_divergence_exits_with_1(command, clips):
    outcome = command("train", "--data", clips, *SMALL, "--set", "train.learning_rate=1e30")
    assert outcome.status == 1
    assert "diverged" in outcome.err and "learning_rate" in outcome.err


@pytest.mark.parametrize(
    "x",
    [
        X[:, :2],
        X[:3],
        np.zeros_like(X) + np.arange(24, dtype=np.uint8)[:, None, None, None],
        X > 99,
    ],
    ids=["two-frames", "three-clips", "still", "boolean"],
)
def test_odd_but_valid_video_trains(command, x):
    np.savez("odd.npz", x=x)
    result = command("train", "--data", "odd.npz", "--policies", 2, "--steps", 2, *SMALL, "--json")
    assert sum(result.json["metrics"]["policy_shares"]) == pytest.approx(1)


def test_a_batch_larger_than_the_data_trains(command, clips):
    options = "--policies", 2, "--steps", 1, *SMALL, "--set", "train.batch_size=100"
    assert command("train", "--data", clips, *options, "--json").json["steps_per_second"] > 0


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill"])
def test_a_stopped_process_resumes_to_the_unbroken_weights(seqdis_process, clips, tmp_path, how):
    options = ["--data", clips, "--policies", "2", "--steps", "30", "--out", tmp_path / "cut"]
    process = subprocess.Popen(
        [*seqdis_process, "train", *options, *SMALL, "--set", "train.checkpoint_every=1"],
        stderr=subprocess.PIPE,
        # A test run in the background would otherwise pass on its indifference to Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while process.poll() is None and not (tmp_path / "cut/resume.safetensors").exists():
        time.sleep(0.01)
    process.send_signal(how)
    said = process.communicate()[1].decode()
    assert "Traceback" not in said and ("--resume" in said) == (how == signal.SIGINT)
    assert not (tmp_path / "cut/model.safetensors").exists()
    train(out=tmp_path / "cut", resume=True, settings={"train.checkpoint_every": 100})
    whole = train(data=clips, policies=2, steps=30, out=tmp_path / "whole", settings=TINY)
    assert same_weights(load(tmp_path / "cut"), whole)
