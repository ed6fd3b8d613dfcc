"""`seqdis encode`."""

from seqdis.cli import options
from seqdis.cli.output import print_written
from seqdis.cli.remarks import remarks
from seqdis.core.config.settings import Settings


@options.takes_settings
def command(
    folder: options.RunArgument,
    out: options.OutOption,
    data: options.DataOption = None,
    device: options.DeviceOption = "auto",
    as_json: options.JsonOption = False,
    *,
    settings: Settings,
) -> None:
    """Write one row for each sequence: its policy and probabilities, or its factors."""
    from seqdis.core import load, write

    options.check_out(out, data, folder, settings)
    run = load(folder, device=device)
    given = options.read_aloud(run, data, settings)
    codes = run.encode(given)
    write(codes, out, registry=run.registry)
    rows, sequences = len(codes.ids), len(set(codes.ids.tolist()))
    windows = f", in {rows:,} windows," * (rows > sequences)
    what = f"the codes of {sequences:,} sequences{windows}"
    print_written(out, what, as_json, sequences=sequences, rows=rows, **remarks(run, given))
