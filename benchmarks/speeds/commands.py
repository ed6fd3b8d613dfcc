"""Rows that time whole processes: sweeps, and the default recipe against an earlier commit's."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from first_release import COMMIT, REPOSITORY, importing_from, unpacked

from speeds.timing import Row, seconds_of, sides

_SEEDS = 10


def sweep(device: str, target: str, steps: int, rounds: int) -> Row:
    """The runs one after another share a process too, so imports gain us nothing."""
    command = [sys.executable, "-m", "seqdis.cli", "sweep", "favae", "--seeds", str(_SEEDS)]
    command += ["--device", device, "--set", f"train.steps={steps}"]
    weights = []

    def timed(jobs: int) -> float:
        with tempfile.TemporaryDirectory() as out:
            whole = [*command, "--jobs", str(jobs), "--out", out]
            seconds = seconds_of(lambda: subprocess.run(whole, check=True, capture_output=True))
            manifests = sorted(Path(out).rglob("run.json"))
            weights.append([json.loads(each.read_text())["weights_digest"] for each in manifests])
        return seconds

    at_once = 2 if device == "cpu" else _SEEDS
    pairs = [(timed(1), timed(at_once)) for _ in range(rounds)]
    # A GPU does not repeat its sums exactly.
    assert len(weights[1]) == _SEEDS and (device != "cpu" or weights[0] == weights[1])
    work = f"A sweep of {_SEEDS} FAVAE seeds, {steps:,} steps, {at_once} at once"
    return Row(work, "one after another", target, *sides(pairs))


def networks(work: str, *options: object) -> Row:
    """Time the training steps of one default run each way. The first step holds the set-up."""

    def seconds(accelerate: str) -> list[float]:
        with tempfile.TemporaryDirectory() as out:
            command = [sys.executable, "-m", "seqdis.cli", "train", *map(str, options)]
            command += ["--device", "cpu", "--set", f"train.accelerate={accelerate}", "--out", out]
            subprocess.run(command, check=True, capture_output=True)
            log = map(json.loads, Path(out, "metrics.jsonl").read_text().splitlines())
            steps = sum({line["stage"]: line["step"] for line in log}.values())
            return [steps / json.loads(Path(out, "run.json").read_text())["steps_per_second"]]

    return Row(work, "`train.accelerate=false`", "2×", seconds("false"), seconds("true"))


def until_21_db(mnist: Path, seeds: int) -> Row:
    """Each commit is watched by its own script, which knows its modules."""
    script = "benchmarks/speeds/until_21_db.py"

    def seconds(seed: int, tree: Path) -> float:
        settings = {"train.seed": seed} | ({"data.root": str(mnist)} if mnist.is_dir() else {})
        command = [sys.executable, "-P", str(tree / script), json.dumps(settings)]
        return float(subprocess.check_output(command, env=importing_from(tree)))

    with tempfile.TemporaryDirectory() as folder:
        earlier = unpacked(Path(folder))
        pairs = [(seconds(seed, earlier), seconds(seed, REPOSITORY)) for seed in range(seeds)]
    work = "Training to 21 dB on Moving MNIST"
    return Row(work, f"commit {COMMIT}", "2×", *sides(pairs))
