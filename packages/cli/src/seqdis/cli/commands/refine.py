"""`seqdis refine`: a new run with merged, split, rediscovered or taught policies."""

from pathlib import Path
from typing import Annotated

from typer import Option

from seqdis.cli import options
from seqdis.cli.progress import training_bars, waiting
from seqdis.cli.training_summary import exit_if_interrupted, summarise_run
from seqdis.core.config.settings import Settings


@options.takes_settings
def command(
    folder: options.RunArgument,
    out: Annotated[
        Path | None, Option(help="The new run folder.", show_default="a new one under runs/")
    ] = None,
    examples: options.ExamplesOption = None,
    policies: Annotated[
        str | None, Option(metavar="K", help="Discover again, with K policies.")
    ] = None,
    level: Annotated[
        int | None, Option(metavar="N", help="Make this one of the run's levels its own.")
    ] = None,
    merge: Annotated[
        list[str] | None,
        Option(metavar="A,B,…", help="Join these policies, by number or name. Repeatable."),
    ] = None,
    split: Annotated[
        list[str] | None, Option(metavar="POLICY", help="Part this policy in two. Repeatable.")
    ] = None,
    forget: Annotated[
        bool, Option("--forget", help="Teach from --examples alone, not from earlier ones too.")
    ] = False,
    proposals: Annotated[
        int | None, Option(help="With --examples, how many bouts to propose.", show_default="30")
    ] = None,
    data: Annotated[
        str | None, Option(help="The recordings.", show_default="all that the run was given")
    ] = None,
    steps: Annotated[
        int | None,
        Option(help="Retrain the generator for so many steps.", show_default="a quarter as many"),
    ] = None,
    seed: Annotated[int | None, Option(help="Seeds the work.", show_default="the run's")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the run in --out.")] = False,
    device: options.DeviceOption = "auto",
    as_json: options.JsonOption = False,
    *,
    settings: Settings,
) -> None:
    """Make a new run with merged, split, finer or coarser policies, or those of your examples."""
    from seqdis.core import load

    with exit_if_interrupted():
        with training_bars() as bars, waiting(bars) as (progress, notify):
            run = load(folder, device=device).refine(
                data,
                out=out,
                policies=policies,
                level=level,
                forget=forget,
                merge=merge or (),
                split=split or (),
                examples=examples,
                proposals=proposals,
                steps=steps,
                seed=seed,
                settings=settings,
                overwrite=overwrite,
                progress=progress,
                notify=notify,
            )
        summarise_run(run, run.refinements[-1].data, as_json)
