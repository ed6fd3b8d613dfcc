"""`seqdis reconstruct`."""

from seqdis.cli import options
from seqdis.cli.output import print_written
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
    decoded = run.reconstruct(options.read_aloud(run, data, settings))
    write(decoded, out, registry=run.registry)
    print_written(out, f"{len(decoded)} reconstructions", as_json, sequences=len(decoded))
