"""`seqdis report`: the HTML page of a run or a sweep."""

from pathlib import Path
from typing import Annotated
from warnings import catch_warnings, warn

from typer import Argument, Option

from seqdis.cli import options
from seqdis.cli.output import print_written
from seqdis.cli.progress import working
from seqdis.cli.result_files import OverwriteOption, check_replaceable
from seqdis.core import InputError


def command(
    folder: Annotated[Path, Argument(metavar="RUN", help="A folder that train or sweep wrote.")],
    out: Annotated[
        Path | None, Option(help="The page to write.", show_default="report.html in RUN")
    ] = None,
    videos: Annotated[
        Path | None,
        Option(metavar="DIR", help="The videos that the poses were tracked in, to show clips of."),
    ] = None,
    overwrite: OverwriteOption = False,
    device: options.DeviceOption = "auto",
    as_json: options.JsonOption = False,
) -> None:
    """Write one page that shows and plays what was learned. It needs no server or network."""
    from seqdis.cli.report.page import run_page, save_page, sweep_page
    from seqdis.cli.stored import is_sweep
    from seqdis.core import load
    from seqdis.core.storage.folder import REPORT

    if out is None:
        out, overwrite = folder / REPORT, True
    if out.suffix.lower() != ".html":
        raise InputError(f"--out {out} must end in .html.")
    check_replaceable(out, overwrite)
    with working("Drawing the report"), catch_warnings(record=True) as caught:
        if is_sweep(folder):
            page = sweep_page(folder, out.parent, videos, device)
        else:
            page = run_page(load(folder, device=device), videos)
    save_page(page, out)
    warnings = list(dict.fromkeys(str(each.message) for each in caught))
    for warning in warnings:
        warn(warning, stacklevel=1)
    print_written(out, "the report", as_json, bytes=out.stat().st_size, warnings=warnings)
