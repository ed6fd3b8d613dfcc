"""`seqdis sweep`: a grid search over options and seeds."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from rich.padding import Padding
from rich.table import Table
from typer import Argument, Exit, Option

from seqdis.cli.options import JsonOption, takes_training_settings
from seqdis.cli.output import console, print_json
from seqdis.core import InputError
from seqdis.core.compute.launcher import follows
from seqdis.core.compute.threads import cores
from seqdis.core.config.settings import Settings, parse_assignments

if TYPE_CHECKING:
    from seqdis.core.sweep import Sweep

_INTERRUPTED = 130
_COMMA_OUTSIDE_BRACKETS = re.compile(r",(?![^\[]*\])")


@takes_training_settings
def command(
    preset: Annotated[str | None, Argument(help="See seqdis list.", show_default="pdvae")] = None,
    seeds: Annotated[int, Option(help="Train each variant with this many seeds, from 0.")] = 3,
    grid: Annotated[
        list[str] | None,
        Option(metavar="KEY=A,B", help="Values to try; put a list in brackets. Repeatable."),
    ] = None,
    data: Annotated[
        str | None, Option(help="A registered dataset or a path.", show_default="the preset's")
    ] = None,
    policies: Annotated[str | None, Option(help="How many policies to look for, or auto.")] = None,
    out: Annotated[
        Path | None, Option(help="The sweep's folder.", show_default="a new one under runs/")
    ] = None,
    jobs: Annotated[
        int | None, Option(help="Runs at once.", show_default="one a core, or 10 on a GPU")
    ] = None,
    steps: Annotated[int | None, Option(help="Cap every stage at this many steps.")] = None,
    device: Annotated[str | None, Option(help="auto, cpu, cuda, cuda:N or mps.")] = None,
    config: Annotated[Path | None, Option(help="A TOML file of options.")] = None,
    resume: Annotated[
        bool, Option("--resume", help="Continue the sweep in --out, which is also the default.")
    ] = False,
    as_json: JsonOption = False,
    *,
    settings: Settings,
) -> None:
    """Train over seeds and a grid, give mean ± deviation, and pick the best without labels."""
    from seqdis.cli.conclusion import conclude_sweep
    from seqdis.core.compute.devices import choose_device
    from seqdis.core.sweep import sweep

    if resume and out is None:
        raise InputError("--resume needs --out, the folder of the sweep to continue.")
    values = {
        key: [value.strip() for value in _COMMA_OUTSIDE_BRACKETS.split(listed)]
        for key, listed in parse_assignments(grid or []).items()
    }
    if len(values) < len(grid or []):
        raise InputError("--grid names a key twice. List all its values at once, as KEY=A,B.")
    # The command computes on one of two cores, so `sweep` would count only that one.
    if jobs is None and cores() == 2 and choose_device(device or "auto").type != "cuda":
        jobs = 2
    try:
        with console(stderr=True).status("Training"):
            result = sweep(
                preset,
                seeds=seeds,
                grid=values,
                data=data,
                policies=policies,
                out=out,
                steps=steps,
                device=device,
                config=config,
                settings=settings,
                jobs=jobs,
                progress=_announce,
            )
    except KeyboardInterrupt:
        console(stderr=True).print("Interrupted. Repeat the command with its --out to continue.")
        raise Exit(_INTERRUPTED) from None
    if follows():
        return
    files = list(map(str, conclude_sweep(result.path)))
    if as_json:
        print_json(result.as_json() | {"files": files})
        return
    _print_summary(result)
    for file in files:
        console().print(f"Look at {file}", soft_wrap=True)


def _announce(run: Path, error: str | None, remaining: int) -> None:
    state = f"failed: {error}" if error else "is done."
    console(stderr=True).print(f"{run} {state} {remaining} to go.", soft_wrap=True)


def _print_summary(result: "Sweep") -> None:
    out = console()
    for variant in result.variants:
        name = ", ".join(f"{key}={value}" for key, value in variant.settings.items())
        warned = sum(bool(run.findings.warnings) for run in variant.runs)
        count = f"{len(variant.finished)} of {len(variant.runs)} runs finished"
        out.print(f"{name}{': ' * bool(name)}{count}, {warned} with warnings", style="bold")
        table = Table.grid(padding=(0, 2))
        for metric, of in variant.summary().items():
            spread = "" if of["std"] is None else f" ± {of['std']:.2g}"
            table.add_row(metric, f"{of['mean']:.4g}{spread}")
        out.print(Padding(table, (0, 2, 1, 2), expand=False))
    best = result.best
    finding = (
        f"The best run, by its agreement of {best.agreement:.2f} with the others, is {best.path}\n"
        "Agreement is 1 if the seeds find the same, and near 0 by chance. It uses no labels."
        if best
        else "No best run is chosen: that takes two runs with policies or factors."
    )
    out.print(f"{finding}\nEvery run is listed in {result.as_json()['csv']}", soft_wrap=True)
