"""Rows that time whole processes: sweeps, and the default recipe against an earlier commit's."""

import json
import math
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from first_release import COMMIT, REPOSITORY, importing_from, unpacked
from measured import measured_process

from speeds.timing import Row, seconds_of, sides

_SEEDS = 10
_WAVY_STEPS = 375, 750, 1500, 3000
_WAVY_MIG = 0.85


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

    return _against_the_first("Training to 21 dB on Moving MNIST", seconds, seeds)


def until_wavy_parts(seeds: int) -> Row:
    """Double the steps of `favae` until its MIG is reached. Only that last run's time counts."""

    def seconds(seed: int, tree: Path) -> float:
        for steps in _WAVY_STEPS:
            with tempfile.TemporaryDirectory() as out:
                options = "--data", "wavy-reaching", "--seed", seed, "--steps", steps
                command = [sys.executable, "-m", "seqdis.cli", "train", "favae", "--out", out]
                _, cost = measured_process([*command, *map(str, options)], env=importing_from(tree))
                scores = json.loads(Path(out, "evaluation.json").read_text())["metrics"]
            print(f"{tree.name}, {steps} steps: {cost}, MIG {scores['mig']:.2f}", file=sys.stderr)
            if scores["mig"] >= _WAVY_MIG:
                return cost.seconds
        return math.inf

    return _against_the_first(f"`train favae` to a MIG of {_WAVY_MIG} on Wavy", seconds, seeds)


def _against_the_first(work: str, seconds: Callable[[int, Path], float], seeds: int) -> Row:
    with tempfile.TemporaryDirectory() as folder:
        earlier = unpacked(Path(folder))
        pairs = [(seconds(seed, earlier), seconds(seed, REPOSITORY)) for seed in range(seeds)]
    return Row(work, f"commit {COMMIT}", "2×", *sides(pairs))
