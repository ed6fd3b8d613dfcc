"""Rows that time whole processes: sweeps, and the default recipe against an earlier commit's."""

import json
import os
import subprocess
import sys
import tarfile
import tempfile
from io import BytesIO
from pathlib import Path

from speeds.timing import Row, seconds_of, sides

# The last commit before the CPU step was replayed, and the default recipe shortened.
EARLIER = "786d5ce"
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


def until_21_db(mnist: Path, seeds: int) -> Row:
    here = Path(__file__).parent
    archive = subprocess.check_output(["git", "archive", EARLIER, "packages"], cwd=here.parents[1])

    def seconds(seed: int, sources: list[str]) -> float:
        settings = {"train.seed": seed} | ({"data.root": str(mnist)} if mnist.is_dir() else {})
        command = [sys.executable, "-P", str(here / "until_21_db.py"), json.dumps(settings)]
        path = {"PYTHONPATH": os.pathsep.join(sources)} if sources else {}
        return float(subprocess.check_output(command, env=os.environ | path))

    with tempfile.TemporaryDirectory() as folder, tarfile.open(fileobj=BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
        earlier = list(map(str, Path(folder).glob("packages/*/src")))
        pairs = [(seconds(seed, earlier), seconds(seed, [])) for seed in range(seeds)]
    work = "Training to 21 dB on Moving MNIST"
    return Row(work, f"commit {EARLIER}", "2×", *sides(pairs))
