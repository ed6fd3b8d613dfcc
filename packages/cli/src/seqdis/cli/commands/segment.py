"""`seqdis segment`."""

from typing import Annotated

from typer import Option

from seqdis.cli import options
from seqdis.cli.output import print_written
from seqdis.core.config.settings import Settings


@options.takes_settings
def command(
    folder: options.RunArgument,
    out: options.OutOption,
    data: options.DataOption = None,
    bouts: Annotated[
        bool, Option("--bouts", help="Write one row for each stretch of one policy instead.")
    ] = False,
    device: options.DeviceOption = "auto",
    as_json: options.JsonOption = False,
    *,
    settings: Settings,
) -> None:
    """Write one row for each row or frame of the data: its policy and probabilities."""
    from seqdis.core import load, write

    options.check_out(out, data, folder, settings)
    run = load(folder, device=device)
    sequences = options.read_aloud(run, data, settings)
    segments = run.segment(sequences)
    stretches = segments.bouts()
    write(stretches if bouts else segments, out, registry=run.registry)
    rows, filled = len(segments.policy), int(segments.filled.sum())
    what = f"{len(stretches):,} bouts" if bouts else f"the policies of {rows:,} steps"
    print_written(
        out,
        what + (f" ({filled:,} filled)" if filled and not bouts else ""),
        as_json,
        sequences=len(segments.ids),
        steps=rows,
        filled=filled,
        bouts=len(stretches),
        notices=sequences.notices,
    )
