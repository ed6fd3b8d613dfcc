"""`seqdis film`: a video of each policy's examples, or of one labelled recording."""

from pathlib import Path
from typing import Annotated

from typer import Option

from seqdis.cli import options
from seqdis.cli.output import print_written, tell
from seqdis.cli.progress import working
from seqdis.cli.result_files import OverwriteOption, open_run, remarks, save
from seqdis.core import InputError
from seqdis.core.config.settings import Settings


@options.takes_settings
def command(
    folder: options.RunArgument,
    out: Annotated[Path, Option("--out", help="The .mp4 or .gif to write.")],
    data: Annotated[
        str | None, Option(help="A registered dataset or a path.", show_default="the run's own")
    ] = None,
    videos: Annotated[
        Path | None, Option(metavar="DIR", help="The videos that the data was recorded with.")
    ] = None,
    sequence: Annotated[
        str | None, Option("--from", metavar="ID", help="Show this recording whole instead.")
    ] = None,
    policy: Annotated[
        list[str] | None,
        Option(help="A policy to show, by number or name. Repeatable.", show_default="all"),
    ] = None,
    examples: Annotated[int, Option(help="The most bouts in a grid.")] = 24,
    width: Annotated[int, Option(help="In pixels.")] = 960,
    overwrite: OverwriteOption = False,
    device: options.DeviceOption = "auto",
    as_json: options.JsonOption = False,
    *,
    settings: Settings,
) -> None:
    """Film examples of each policy side by side, or one recording with its policies."""
    from seqdis.cli.films.film import film_of
    from seqdis.cli.stored import source_files

    if out.suffix.lower() not in (".mp4", ".gif"):
        raise InputError(f"--out {out} must end in .mp4 or .gif.")
    run = open_run(folder, out, data, overwrite, device, settings)
    data = data or source_files(run)
    sequences = options.read_with_notes(run, data, settings)
    with working("Labelling"):
        film = film_of(run, sequences, data, videos, sequence, policy, examples, width)
    if any(out.exists() and out.samefile(video) for video in film.sources):
        raise InputError(f"--out {out} is an input of this command. Choose another name.")
    for notice in film.notices:
        tell(notice)
    with working("Filming"):
        save(film, out, run.registry)
    seconds, facts = film.length / film.rate, remarks(run, sequences.noting(*film.notices))
    what = f"a film of {seconds:,.1f} s"
    print_written(out, what, as_json, frames=film.length, seconds=seconds, **facts)
