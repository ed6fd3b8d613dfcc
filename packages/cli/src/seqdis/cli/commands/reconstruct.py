"""`seqdis reconstruct`."""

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
    overwrite: OverwriteOption = False,
    device: options.DeviceOption = "auto",
    as_json: options.JsonOption = False,
    *,
    settings: Settings,
) -> None:
    """Write each sequence as decoded from its mean code."""
    from seqdis.core import load

    options.check_out(out, data, folder, settings)
    check_replaceable(out, overwrite)
    run = load(folder, device=device)
    given = options.read_aloud(run, data, settings)
    decoded = run.reconstruct(given)
    save(decoded, out, run.registry)
    what = f"{len(decoded)} reconstructions"
    print_written(out, what, as_json, sequences=len(decoded), **remarks(run, given))
