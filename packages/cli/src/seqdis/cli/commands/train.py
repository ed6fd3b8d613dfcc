"""`seqdis train`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import attrs
from typer import Argument, Exit, Option

from seqdis.cli.options import JsonOption, takes_training_settings, tell
from seqdis.cli.output import console, print_findings, print_json
from seqdis.cli.progress import training_bars
from seqdis.cli.tensorboard_log import logged_to
from seqdis.core.compute.launcher import follows
from seqdis.core.config.settings import Settings
from seqdis.core.shell import quoted

if TYPE_CHECKING:
    from seqdis.core import Findings, Progress, Run

_INTERRUPTED = 130


@takes_training_settings
def command(
    preset: Annotated[str | None, Argument(help="See seqdis list.", show_default="pdvae")] = None,
    data: Annotated[
        str | None, Option(help="A registered dataset or a path.", show_default="the preset's")
    ] = None,
    policies: Annotated[
        str | None, Option(metavar="K", help="How many policies to look for, or auto.")
    ] = None,
    duration: Annotated[
        str | None,
        Option(help="How long a policy lasts: steps, or seconds as 0.4s.", show_default="learned"),
    ] = None,
    out: Annotated[
        Path | None, Option(help="The run folder.", show_default="a new one under runs/")
    ] = None,
    seed: Annotated[int | None, Option(help="Seeds the training, never the split.")] = None,
    steps: Annotated[int | None, Option(help="Cap every stage at this many steps.")] = None,
    device: Annotated[str | None, Option(help="auto, cpu, cuda or cuda:N.")] = None,
    config: Annotated[Path | None, Option(help="A TOML file of options.")] = None,
    resume: Annotated[bool, Option("--resume", help="Continue the run in --out.")] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the run in --out.")] = False,
    no_generator: Annotated[
        bool,
        Option("--no-generator", help="Stop once the policies are found. --resume can add it."),
    ] = False,
    tensorboard: Annotated[
        Path | None,
        Option(metavar="DIR", help="Also log the losses to this folder, for TensorBoard."),
    ] = None,
    as_json: JsonOption = False,
    *,
    settings: Settings,
) -> None:
    """Train a model, evaluate it on held-out sequences, and say what it found."""
    from seqdis.cli.conclusion import conclude
    from seqdis.core import train

    try:
        with (
            training_bars() as bars,
            logged_to(None if follows() else tensorboard, bars) as logged,
            _waiting(logged) as (progress, notify),
        ):
            run = train(
                preset,
                data=data,
                policies=policies,
                duration=duration,
                out=out,
                seed=seed,
                steps=steps,
                device=device,
                config=config,
                settings=settings,
                resume=resume,
                overwrite=overwrite,
                progress=progress,
                notify=notify,
                generator=not no_generator,
            )
        if follows():
            return
        with console(stderr=True).status("Evaluating on held-out sequences"):
            findings, files = conclude(run)
    except KeyboardInterrupt as interruption:
        notes = getattr(interruption, "__notes__", [])
        console(stderr=True).print("Interrupted.", *notes, soft_wrap=True)
        raise Exit(_INTERRUPTED) from None
    if as_json:
        facts = {
            "run": str(run.path),
            "steps_per_second": run.steps_per_second,
            "notices": run.notices,
        }
        print_json(facts | attrs.asdict(findings) | {"files": list(map(str, files))})
        return
    console().print()
    print_findings(findings)
    lines = [f"The run is in {run.path}", *(f"Look at {file}" for file in files), "Next:"]
    console().print("\n".join([*lines, *_next_commands(run, data, findings)]), soft_wrap=True)


@contextmanager
def _waiting(
    progress: Callable[["Progress"], None],
) -> Iterator[tuple[Callable[["Progress"], None], Callable[[str], None]]]:
    """Spin until the first step, for decoding video can take minutes. Yield both callbacks."""
    with console(stderr=True).status("Reading and studying the data") as spinner:

        def stepped(state: "Progress") -> None:
            spinner.stop()
            progress(state)

        def notify(notice: str) -> None:
            spinner.stop()
            tell(notice)
            spinner.start()

        yield stepped, notify


def _next_commands(run: "Run", data: str | None, findings: "Findings") -> list[str]:
    from seqdis.core import EncodesFactors, InfersPolicies, RollsOut, SegmentsPolicies

    model, folder = run.model, quoted(run.path)
    own = data is not None and run.registry.find("dataset", data) is None
    on_data = f"{folder} --data {quoted(data)}" if own else folder
    picture = "gif" if run.description.kind == "video" else "png"
    switch = isinstance(model, InfersPolicies) and model.policies > 1
    names = "--from-labels" if findings.details.get("label_of_policy") else "0=NAME"
    offers = {
        f"segment {on_data} --out segments.csv": SegmentsPolicies,
        f"generate {folder} {'--policy 0:8,1:8 ' * switch}--out new.{picture}": RollsOut,
        f"encode {on_data} --out policies.csv": InfersPolicies,
        f"name {folder} {names}": InfersPolicies,
        f"traverse {folder} --out factors.{picture}": EncodesFactors,
        f"encode {on_data} --out factors.csv": EncodesFactors,
    }
    lines = [line for line, ability in offers.items() if isinstance(model, ability)]
    lines += [f"train --out {folder} --resume  # adds the generator"] * (not run.generator)
    return [f"  seqdis {line}" for line in lines]
