"""`seqdis reconstruct`."""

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
    """Write each sequence as decoded from its mean code."""
    from seqdis.core import load, write

    options.check_out(out, data, folder, settings)
    run = load(folder, device=device)
    given = options.read_aloud(run, data, settings)
    decoded = run.reconstruct(given)
    write(decoded, out, registry=run.registry)
    what = f"{len(decoded)} reconstructions"
    print_written(out, what, as_json, sequences=len(decoded), **remarks(run, given))
