"""Every speed figure, as the ratio of two times that are taken in turns. Leave the machine idle.

It needs the peers: uv run --group peers python benchmarks/speed.py
"""

import argparse
import platform
import re
from collections.abc import Callable, Iterable
from pathlib import Path

import torch
from measured import arguments, print_header, print_row
from speeds import commands, compiled, quantisers, steps, trainers
from speeds.timing import Row

from seqdis.cli.process import keep_freed_memory

CPU, GPU = torch.device("cpu"), torch.device("cuda:0")
Rows = Callable[[argparse.Namespace], Iterable[Row]]


def default_steps(device: torch.device, target: str) -> Iterable[Row]:
    for preset, stage in (("pdvae", "generator"), ("favae", "main")):
        setting = steps.Setting({"preset": preset}, stage, device)
        yield steps.compare(f"A `{preset}` step, {stage} stage, {device}", target, setting)


def default_runs(given: argparse.Namespace) -> Iterable[Row]:
    yield commands.networks("The networks of `favae`", "favae")
    yield commands.networks("The networks of `pdvae`, on moving digits", "pdvae")
    series = given.data / "timeseries/basic_motions.csv"
    yield commands.networks("The networks of `pdvae`, on BasicMotions", "--data", series)


def compiled_steps(_: argparse.Namespace) -> Iterable[Row]:
    for preset, stage in (("favae", "main"), ("pdvae", "generator")):
        setting = steps.Setting({"preset": preset}, stage, CPU)
        yield compiled.compare(f"A `{preset}` step, {stage} stage", setting)


def paper_step(_: argparse.Namespace) -> Iterable[Row]:
    # The digits have MNIST's shape, and need no download.
    settings = {"preset": "pdvae-paper-mnist", "data.source": "moving-digits"}
    yield steps.compare(
        "A `pdvae-paper-mnist` step, cuda", "3×", steps.Setting(settings, "joint", GPU)
    )


GROUPS: dict[str, Rows] = {
    "steps": lambda _: default_steps(CPU, "1.5×"),
    "runs": default_runs,
    "compiled": compiled_steps,
    "sweep": lambda given: [commands.sweep("cpu", "1.5×", given.sweep_steps, given.seeds)],
    "quantiser": lambda _: quantisers.rows(CPU),
    "trainer": lambda _: [trainers.row()],
    "21-db": lambda given: [commands.until_21_db(given.data / "mnist_idx", given.seeds)],
    "wavy": lambda given: [commands.until_wavy_parts(given.seeds)],
    "gpu-steps": lambda _: default_steps(GPU, "5×"),
    "gpu-sweep": lambda given: [commands.sweep("cuda", "7×", given.sweep_steps, given.seeds)],
    "gpu-paper-step": paper_step,
    "gpu-quantiser": lambda _: quantisers.rows(GPU),
}


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    card = torch.cuda.get_device_name() if torch.cuda.is_available() else "no GPU"
    processor = named[1] if named else platform.processor()
    return f"{processor}, {torch.get_num_threads()} thread(s); {card}; torch {torch.__version__}"


def main() -> None:
    parser = arguments(__doc__, seeds=2)
    parser.add_argument("--rows", nargs="+", choices=GROUPS, default=list(GROUPS))
    parser.add_argument("--sweep-steps", type=int, default=1000)
    options = parser.parse_args()
    keep_freed_memory()
    print(hardware(), end="\n\n")
    print_header("Work", "Against", "Target", "Ratio (range)", "Theirs / ours", "Note")
    for name in options.rows:
        if name.startswith("gpu") and not torch.cuda.is_available():
            print_row(name, "", "", "not measured: no GPU", "", "")
            continue
        torch.manual_seed(0)
        for row in GROUPS[name](options):
            print_row(*row.cells())


if __name__ == "__main__":
    main()
