"""`seqdis traverse`: latent traversals of factors or style."""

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
    origin: Annotated[
        str | None,
        Option(
            "--from",
            metavar="ID",
            help="The sequence to start from.",
            show_default="the most typical",
        ),
    ] = None,
    policy: Annotated[
        str | None,
        Option(help="Vary the style under this policy.", show_default="the commonest, if any"),
    ] = None,
    points: Annotated[int, Option(help="Values that each factor takes.")] = 7,
    overwrite: OverwriteOption = False,
    device: options.DeviceOption = "auto",
    as_json: options.JsonOption = False,
    *,
    settings: Settings,
) -> None:
    """Show what each factor or style means, by varying one at a time across its range."""

    run = open_run(folder, out, data, overwrite, device, settings)
    given = options.read_with_notes(run, data, settings)
    traversal = run.traverse(given, sequence=origin, points=points, policy=policy)
    save(traversal, out, run.registry)
    latents = traversal.latents.tolist()
    what = f"sequence {traversal.origin} with each of {len(latents)} factors varied"
    facts = {"sequence": traversal.origin, "latents": latents, "points": points}
    if traversal.policy is not None:
        what += f" under policy {traversal.policy} ({', '.join(traversal.names)})"
        facts |= {"policy": traversal.policy, "names": traversal.names}
    print_written(out, what, as_json, **facts, **remarks(run, given))
