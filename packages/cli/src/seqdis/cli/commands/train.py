"""`seqdis train`: training, followed by the evaluation and the report."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from seqdis.cli.options import ExamplesOption, JsonOption, takes_training_settings
from seqdis.cli.progress import logged_to, training_bars, waiting
from seqdis.cli.training_summary import exit_if_interrupted, summarise_run
from seqdis.core.compute.launcher import follows
from seqdis.core.config.settings import Settings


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
    examples: ExamplesOption = None,
    follow: Annotated[
        bool | None,
        Option(
            help="Model the one subject of a still camera in its own moving frame.",
            show_default=False,
        ),
    ] = None,
    ignore: Annotated[
        str | None,
        Option(
            metavar="direction",
            help="Make a motion one policy whichever way it faces. Implies --follow.",
        ),
    ] = None,
    out: Annotated[
        Path | None, Option(help="The run folder.", show_default="a new one under runs/")
    ] = None,
    seed: Annotated[int | None, Option(help="Seeds the training, never the split.")] = None,
    steps: Annotated[int | None, Option(help="Cap every stage at this many steps.")] = None,
    device: Annotated[str | None, Option(help="auto, cpu, cuda, cuda:N or mps.")] = None,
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
    from seqdis.core import train

    with exit_if_interrupted():
        with (
            training_bars() as bars,
            logged_to(None if follows() else tensorboard, bars) as logged,
            waiting(logged) as (progress, notify),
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
                examples=examples,
                follow=follow,
                ignore=ignore,
            )
        if not follows():
            summarise_run(run, data, as_json)
