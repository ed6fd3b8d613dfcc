"""`seqdis data`: inspecting how an input is read, and exporting a dataset."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from seqdis.cli.options import (
    JsonOption,
    OutOption,
    check_out,
    takes_plugins,
    takes_settings,
    takes_training_settings,
    tell,
)
from seqdis.cli.output import console, print_json, print_written
from seqdis.cli.result_files import OverwriteOption, check_replaceable, save
from seqdis.core import Registry
from seqdis.core.config.resolve import data_provider, only_data, resolve_data
from seqdis.core.config.settings import Settings
from seqdis.core.registry.listing import suffix_of

command = Typer(help="Work with data, without training.", no_args_is_help=True)

_TABLES = (".csv", ".tsv", ".parquet", ".xlsx")
DataArgument = Annotated[str, Argument(help="A registered dataset or a path.")]


@command.command()
@takes_plugins
@takes_training_settings
def inspect(
    data: DataArgument,
    as_json: JsonOption = False,
    crops: Annotated[
        Path | None,
        Option(help="Draw what train --follow would see into this .png. Takes a minute or two."),
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace --crops.")] = False,
    *,
    settings: Settings,
) -> None:
    """Show how an input is understood, and how train would split it."""
    from seqdis.cli.inspection import facts_of, print_facts
    from seqdis.core.reading.training_data import prepare

    registry = Registry.installed()
    config = resolve_data({**only_data(settings), "data.source": data}, registry)
    provider = data_provider(data, registry, settings.get("data.reader"))
    with console(stderr=True).status("Reading"):
        facts = facts_of(prepare(config, registry), f"the {provider.kind} {provider.name}")
    if crops:
        from seqdis.cli.crops import draw_crops

        draw_crops(data, settings, crops, overwrite)
    if as_json:
        print_json(facts)
    else:
        print_facts(facts)


@command.command()
@takes_plugins
@takes_settings
def export(
    data: DataArgument,
    out: OutOption,
    overwrite: OverwriteOption = False,
    as_json: JsonOption = False,
    *,
    settings: Settings,
) -> None:
    """Write every sequence of a dataset, with its labels, to a file."""
    from seqdis.core.data.tabular import with_seconds
    from seqdis.core.reading.dataset import open_dataset

    check_out(out, data, settings=settings)
    check_replaceable(out, overwrite)
    registry = Registry.installed()
    config = resolve_data({**only_data(settings), "data.source": data}, registry)
    sequences = open_dataset(config, registry).sequences
    for notice in sequences.notices:
        tell(notice)
    save(with_seconds(sequences) if suffix_of(out) in _TABLES else sequences, out, registry)
    print_written(out, f"{len(sequences)} sequences", as_json, sequences=len(sequences))
