"""`seqdis reconstruct`: sequences decoded from their posterior means."""

from seqdis.cli import options
from seqdis.cli.output import print_written
from seqdis.cli.result_files import OverwriteOption, open_run, remarks, save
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

    run = open_run(folder, out, data, overwrite, device, settings)
    given = options.read_with_notes(run, data, settings)
    decoded = run.reconstruct(given)
    save(decoded, out, run.registry)
    what = f"{len(decoded)} reconstructions"
    print_written(out, what, as_json, sequences=len(decoded), **remarks(run, given))
