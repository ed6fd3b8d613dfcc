"""`seqdis data`."""

from typing import Annotated

from typer import Argument, Typer

from seqdis.cli.options import JsonOption, OutOption, check_out, takes_settings
from seqdis.cli.output import print_written
from seqdis.core import Registry
from seqdis.core.resolve import only_data, resolve_data
from seqdis.core.settings import Settings

command = Typer(help="Work with data, without training.", no_args_is_help=True)

DataArgument = Annotated[str, Argument(help="A registered dataset or a path.")]


@command.command()
@takes_settings
def export(
    data: DataArgument, out: OutOption, as_json: JsonOption = False, *, settings: Settings
) -> None:
    """Write every sequence of a dataset, with its labels, to a file."""
    from seqdis.core import write
    from seqdis.core.dataset import open_dataset

    check_out(out, data)
    registry = Registry.installed()
    config = resolve_data({**only_data(settings), "data.source": data}, registry)
    sequences = open_dataset(config, registry).sequences
    write(sequences, out, registry=registry)
    print_written(out, f"{len(sequences)} sequences", as_json, sequences=len(sequences))
