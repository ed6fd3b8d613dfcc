"""`seqdis segment`: the policy of every step, from files or from a stream."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from seqdis.cli import options
from seqdis.cli.output import print_written, tell
from seqdis.cli.progress import working
from seqdis.cli.result_files import OverwriteOption, open_run, remarks, save
from seqdis.core import InputError
from seqdis.core.config.settings import Settings


class _Layout(StrEnum):
    BORIS = "boris"


@options.takes_settings
def command(
    folder: options.RunArgument,
    out: Annotated[
        Path | None, Option("--out", help="The file to write. Its suffix picks the format.")
    ] = None,
    data: options.DataOption = None,
    bouts: Annotated[
        bool, Option("--bouts", help="Write one row for each stretch of one policy instead.")
    ] = False,
    layout: Annotated[
        _Layout | None,
        Option("--format", help="With --bouts: starts and stops, for BORIS to import from .xlsx."),
    ] = None,
    level: Annotated[
        int, Option(metavar="N", help="Label by this one of the segmentations that the run offers.")
    ] = 0,
    live: Annotated[
        bool, Option("--live", help="Label CSV rows from standard input as they arrive.")
    ] = False,
    lag: Annotated[
        int | None,
        Option(help="With --live, the most rows that a row waits for.", show_default="one second"),
    ] = None,
    overwrite: OverwriteOption = False,
    device: options.DeviceOption = "auto",
    as_json: options.JsonOption = False,
    *,
    settings: Settings,
) -> None:
    """Write one row for each row or frame of the data: its policy and probabilities."""
    from seqdis.core import load
    from seqdis.core.data.on_disk import blocks
    from seqdis.data.writers.bouts import BorisEvents

    if not bouts and (layout or (out and out.suffix.lower() == ".nwb")):
        raise InputError("Only bouts are written for BORIS or as NWB. Add --bouts.")
    if layout and out and out.suffix.lower() not in (".xlsx", ".csv", ".tsv"):
        raise InputError(f"--format boris is a table, so {out} must end in .xlsx, .csv or .tsv.")
    if live:
        if out or data or bouts or level or as_json:
            raise InputError(
                "--live reads standard input and writes standard output. "
                "It takes no --out, --data, --bouts, --level or --json."
            )
        from seqdis.cli.live_rows import label_rows

        label_rows(load(folder, device=device), lag, settings, sys.stdin.buffer, sys.stdout, tell)
        return
    if lag is not None:
        raise InputError("--lag applies only with --live.")
    if out is None:
        raise InputError("Give --out, the file to write, or else --live.")
    run = open_run(folder, out, data, overwrite, device, settings)
    sequences = options.read_with_notes(run, data, settings)
    with working("Labelling"):
        segments = run.segment(sequences, styles=bouts, level=level)
        stretches = segments.bouts()
        save(
            BorisEvents(stretches) if layout else stretches if bouts else segments,
            out,
            run.registry,
        )
    if layout and out.suffix.lower() != ".xlsx":
        tell("BORIS imports only workbooks: save this table as one, or give --out an .xlsx.")
    if layout and len(segments.ids) > 1:
        tell(
            "Each sequence is a subject of one observation. For one video, give its file as --data."
        )
    rows, filled = len(segments.policy), int(segments.filled.sum())
    what = f"{len(stretches):,} bouts" if bouts else f"the policies of {rows:,} steps"
    missing = sum(float(block.sum(dtype=float)) for block in blocks(segments.missing)) / rows
    unsure = int(segments.unsure.sum())
    caveats = {
        f"{filled:,} filled": filled and not bouts,
        f"{missing:.1%} of the values missing": missing,
        f"{unsure:,} steps unsure": unsure,
    }
    caveat = ", ".join(text for text, holds in caveats.items() if holds)
    print_written(
        out,
        f"{what} ({caveat})" if caveat else what,
        as_json,
        sequences=len(segments.ids),
        steps=rows,
        filled=filled,
        bouts=len(stretches),
        missing=missing,
        unsure=unsure,
        **remarks(run, sequences),
    )
