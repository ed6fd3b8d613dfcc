"""`seqdis encode`: the policy or the latent code of each sequence."""

from seqdis.cli import options
from seqdis.cli.output import print_written
from seqdis.cli.progress import working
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
    """Write one row for each sequence: its policy, probabilities and style, or its factors."""

    run = open_run(folder, out, data, overwrite, device, settings)
    given = options.read_with_notes(run, data, settings)
    with working("Encoding"):
        codes = run.encode(given)
    save(codes, out, run.registry)
    rows, sequences = len(codes.ids), len(set(codes.ids.tolist()))
    windows = f", in {rows:,} windows," * (rows > sequences)
    what = f"the codes of {sequences:,} sequences{windows}"
    print_written(out, what, as_json, sequences=sequences, rows=rows, **remarks(run, given))
