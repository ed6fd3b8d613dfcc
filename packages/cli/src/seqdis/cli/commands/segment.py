"""`seqdis segment`."""

from typing import Annotated

from typer import Option

from seqdis.cli import options
from seqdis.cli.output import print_written
from seqdis.cli.remarks import remarks
from seqdis.cli.result_files import OverwriteOption, check_replaceable, save
from seqdis.core.config.settings import Settings


@options.takes_settings
def command(
    folder: options.RunArgument,
    out: options.OutOption,
    data: options.DataOption = None,
    bouts: Annotated[
        bool, Option("--bouts", help="Write one row for each stretch of one policy instead.")
    ] = False,
    overwrite: OverwriteOption = False,
    device: options.DeviceOption = "auto",
    as_json: options.JsonOption = False,
    *,
    settings: Settings,
) -> None:
    """Write one row for each row or frame of the data: its policy and probabilities."""
    from seqdis.core import load

    options.check_out(out, data, folder, settings)
    check_replaceable(out, overwrite)
    run = load(folder, device=device)
    sequences = options.read_aloud(run, data, settings)
    segments = run.segment(sequences)
    stretches = segments.bouts()
    save(stretches if bouts else segments, out, run.registry)
    rows, filled = len(segments.policy), int(segments.filled.sum())
    what = f"{len(stretches):,} bouts" if bouts else f"the policies of {rows:,} steps"
    missing, unsure = float(segments.missing.mean(dtype=float)), int(segments.unsure.sum())
    doubts = {
        f"{filled:,} filled": filled and not bouts,
        f"{missing:.1%} of the values missing": missing,
        f"{unsure:,} steps unsure": unsure,
    }
    told = ", ".join(text for text, holds in doubts.items() if holds)
    print_written(
        out,
        f"{what} ({told})" if told else what,
        as_json,
        sequences=len(segments.ids),
        steps=rows,
        filled=filled,
        bouts=len(stretches),
        missing=missing,
        unsure=unsure,
        **remarks(run, sequences),
    )
