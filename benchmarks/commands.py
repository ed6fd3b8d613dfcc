"""CPU time and peak memory of each command and its Python twin, on a small input and a large one.

Commands are timed whole. A twin is timed in a process that has loaded the run and made the same
call on the small input, so start-up does not hide its growth. Each checkout uses its own run.

    a week of rows:  --kinds series --files 1 --times 30000 --only find segment --no-python
    HD video:        --kinds video --height 1080 --times 15 --only segment film
    the release:     --against 3feb8f6
"""

import argparse
import json
import multiprocessing
import os
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import NamedTuple

from first_release import REPOSITORY, importing_from, unpacked
from measured import Cost, measured_process, print_header, print_row
from speeds.inputs import RATE, write_codes, write_poses, write_series, write_video

SMALL = {"series": 2000, "poses": 2000, "video": 200}
_SMALL_CODES = 200


class Job(NamedTuple):
    """In the command, {data} is the input, and {meta}, {events} and {codes} are files beside it."""

    command: str
    twin: str = ""
    kinds: tuple[str, ...] = tuple(SMALL)


_APPLY = "run --data {data} --overwrite --out"
_DECODE, _SERIES = "factors --data {data} --overwrite --out", ("series",)
_TRAIN = "train --data {data} --out new --overwrite"
_NEW = "out='new', overwrite=True"
# The runs `new` and `factors` are those that `find` and `favae` made of the same input.
JOBS = {
    "inspect": Job("data inspect {data}", "run.read(data)"),
    "export": Job("data export {data} --overwrite --out o.npz", "write(run.read(data), 'o.npz')"),
    "train": Job(f"{_TRAIN} --steps 20", f"train(data=data, steps=20, {_NEW})"),
    "find": Job(f"{_TRAIN} --no-generator", f"train(data=data, generator=False, {_NEW})"),
    "evaluate": Job("evaluate new --data {data}", "load('new').evaluate(data)"),
    "report": Job("report new", "write(load('new'), 'o.html')"),
    "name": Job("name new 0=rest", "load('new').name_policies({0: 'rest'})"),
    "segment": Job(f"segment {_APPLY} o.csv", "run.segment(data, styles=False)"),
    "live": Job("segment run --live", "[*map(run.live().push, steps(data))]", ("series", "poses")),
    "encode": Job(f"encode {_APPLY} o.csv", "run.encode(data)"),
    "generate": Job(f"generate {_APPLY} o.npz", "run.generate(data)"),
    "refine": Job(
        f"refine {_APPLY} refined --merge 0,1 --steps 1",
        "run.refine(data, merge='0,1', steps=1, out='refined', overwrite=True)",
    ),
    "compare": Job(
        f"compare {_APPLY} o.csv --meta {{meta}} --by group --unit animal",
        "cli.compare(run, data, meta='meta.csv', by='group', unit='animal')",
    ),
    "events": Job(
        f"events {_APPLY} o.csv --events {{events}} --before 0.4s --after 0.4s",
        "cli.events(run, data, events='events.csv', before='0.4s', after='0.4s')",
    ),
    "film": Job(f"film {_APPLY} o.mp4", "write(cli.film(run, data), 'o.mp4')"),
    "favae": Job(
        "train favae --data {data} --out factors --overwrite --steps 20",
        "train('favae', data=data, steps=20, out='factors', overwrite=True)",
    ),
    "reconstruct": Job(f"reconstruct {_DECODE} o.npz", "load('factors').reconstruct(data)"),
    "traverse": Job(f"traverse {_DECODE} o.npz", "load('factors').traverse(data)"),
    "sweep": Job("sweep favae --data {data} --seeds 2 --steps 20 --out {data}-sweep", "", _SERIES),
    "score": Job("score {codes}", "", _SERIES),
    "crops": Job("data inspect {data} --overwrite --crops o.png", kinds=("video",)),
}
_TWIN = """
import os, sys, time
from seqdis import cli
from seqdis.core import load, train, write
run = load("run")
def steps(data):
    given, body = run.read(data), run.description.body
    return (body.to_points(given) if body else given).arrays()[0]
for data in "small", sys.argv[1]:
    os.environ["XDG_CACHE_HOME"] += "+"
    started = time.process_time()
    {}
print(time.process_time() - started)
"""


def write_inputs(kind: str, options: argparse.Namespace) -> None:
    """Write the folders `small` and `large`, and the tables that name their files."""
    video = partial(write_video, height=options.height)
    write = video if kind == "video" else write_poses if kind == "poses" else write_series
    names = [f"{index}.{'mp4' if kind == 'video' else 'csv'}" for index in range(options.files)]
    for size, times in {"small": 1, "large": options.times}.items():
        Path(size).mkdir()
        write_codes(Path(f"{size}.npz"), _SMALL_CODES * times)
        for seed, name in enumerate(names):
            write(Path(size, name), SMALL[kind] * times // len(names), seed)
    meta = [f"{name},{index},{index % 2}" for index, name in enumerate(names)]
    Path("meta.csv").write_text("\n".join(["sequence,animal,group", *meta]))
    tones = {"series": (2, 5), "poses": (2 * RATE, 5 * RATE), "video": (15, 35)}[kind]
    events = [f"{name},{time},tone" for name in names for time in tones]
    Path("events.csv").write_text("\n".join(["sequence,time,name", *events]))


def _environment(tree: Path) -> dict[str, str]:
    """An empty cache keeps one command from decoding video for the next."""
    return importing_from(tree) | {"XDG_CACHE_HOME": tempfile.mkdtemp(dir=Path.cwd())}


def command_cost(command: str, size: str, kind: str, tree: Path) -> Cost:
    """`--live` is given the first file of the input."""
    tables = {"meta": "meta.csv", "events": "events.csv", "codes": f"{size}.npz"}
    words = command.format(data=size, **tables).split()
    words += ["--fps", str(RATE)] * (kind == "poses" and "{data}" in command)
    with min(Path(size).iterdir()).open("rb") as first:
        started = [sys.executable, "-m", "seqdis.cli", *words]
        return measured_process(started, env=_environment(tree), stdin=first)[1]


def twin_cost(twin: str, size: str, tree: Path) -> Cost:
    script = [sys.executable, "-c", _TWIN.format(twin), size]
    printed, cost = measured_process(script, env=_environment(tree))
    return cost._replace(seconds=json.loads(printed.splitlines()[-1]))


def measure(kind: str, tree: Path, options: argparse.Namespace) -> None:
    """Each size goes through all the jobs in turn, for some take the run of an earlier one."""
    jobs = {name: job for name, job in JOBS.items() if name in options.only and kind in job.kinds}
    shutil.rmtree("run", ignore_errors=True)
    command_cost("train --data {data} --policies 3 --steps 2 --out run", "small", kind, tree)
    costs: dict[str, list[Cost]] = {}
    for size in ("small", "large"):
        for name, job in jobs.items():
            costs.setdefault(name, []).append(command_cost(job.command, size, kind, tree))
            if job.twin and options.python:
                costs.setdefault(f"{name}, in Python", []).append(twin_cost(job.twin, size, tree))
    for name, (small, large) in costs.items():
        checkout = "this" if tree == REPOSITORY else tree.name
        print_row(kind, name, checkout, small, large, f"{large.seconds / small.seconds:.1f}×")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--kinds", nargs="+", choices=SMALL, default=list(SMALL))
    parser.add_argument("--only", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--times", type=int, default=100, help="how much larger the large input is")
    parser.add_argument("--files", type=int, default=4, help="among which an input is shared")
    parser.add_argument("--height", type=int, default=180, help="of the video")
    parser.add_argument("--python", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--against", metavar="COMMIT", help="time this commit too")
    options = parser.parse_args()
    print_header("Data", "Work", "Checkout", "Small", f"{options.times:,}× as large", "Growth")
    with tempfile.TemporaryDirectory() as scratch:
        earlier = [unpacked(Path(scratch), options.against)] if options.against else []
        for kind in options.kinds:
            os.chdir(tempfile.mkdtemp(dir=scratch))
            # A child's peak memory counts what its parent held, so the parent stays small.
            with multiprocessing.Pool(1) as pool:
                pool.apply(write_inputs, (kind, options))
            for tree in (REPOSITORY, *earlier):
                measure(kind, tree, options)
        os.chdir(REPOSITORY)


if __name__ == "__main__":
    main()
