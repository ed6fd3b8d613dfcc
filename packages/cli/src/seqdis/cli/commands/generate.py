"""`seqdis generate`: roll-outs from context steps, under a schedule of policies."""

from typing import Annotated

from typer import Option

from seqdis.cli import options
from seqdis.cli.output import print_written
from seqdis.cli.result_files import OverwriteOption, open_run, remarks, save
from seqdis.core.config.settings import Settings


@options.takes_settings
def command(
    folder: options.RunArgument,
    out: options.OutOption,
    data: options.DataOption = None,
    policy: Annotated[
        str | None,
        Option(
            help="One policy, or a schedule: 0:8,2:8 is 8 steps of policy 0, then 8 of policy 2. "
            "Names work too.",
            show_default="each sequence's own",
        ),
    ] = None,
    length: Annotated[
        int | None, Option(help="Steps to generate, without a schedule.", show_default="16")
    ] = None,
    origin: Annotated[
        str | None,
        Option("--from", metavar="ID", help="The one sequence to continue.", show_default="all"),
    ] = None,
    start: Annotated[
        str | None,
        Option(metavar="TIME", help="Where the context begins.", show_default="the first step"),
    ] = None,
    context: Annotated[int, Option(help="Steps of each sequence that are given.")] = 4,
    style: Annotated[
        list[str] | None,
        Option(
            metavar="LATENT=VALUE",
            help="Set a latent of style, in deviations, such as 0=+1.5 or tempo=-1.",
            show_default="the context's own",
        ),
    ] = None,
    style_from: Annotated[
        str | None, Option(metavar="ID", help="Take the style of this sequence of the data.")
    ] = None,
    samples: Annotated[int, Option(help="Continuations of each sequence.")] = 1,
    temperature: Annotated[float, Option(help="Scales the noise. 0 follows the mean.")] = 1.0,
    seed: Annotated[int, Option(help="Seeds the noise.")] = 0,
    overwrite: OverwriteOption = False,
    device: options.DeviceOption = "auto",
    as_json: options.JsonOption = False,
    *,
    settings: Settings,
) -> None:
    """Continue each sequence under the policies that you choose, and write the new steps."""

    run = open_run(folder, out, data, overwrite, device, settings)
    given = options.read_with_notes(run, data, settings)
    new = run.generate(
        given,
        policy=policy,
        length=length,
        sequence=origin,
        start=start,
        context=context,
        samples=samples,
        temperature=temperature,
        seed=seed,
        style=",".join(style or ()),
        style_from=style_from,
    )
    save(new, out, run.registry)
    steps = int(new.lengths[0])
    what = f"{len(new)} sequences of {steps} steps"
    print_written(out, what, as_json, sequences=len(new), steps=steps, **remarks(run, given))
