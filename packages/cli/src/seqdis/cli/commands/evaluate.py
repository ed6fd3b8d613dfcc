"""`seqdis evaluate`: a run's metrics, on held-out or given data."""

from typing import Annotated

import attrs
from typer import Option

from seqdis.cli.options import (
    DataOption,
    DeviceOption,
    JsonOption,
    RunArgument,
    takes_settings,
    tell,
)
from seqdis.cli.output import console, print_findings, print_json
from seqdis.core.config.settings import Settings


@takes_settings
def command(
    folder: RunArgument,
    data: DataOption = None,
    frechet: Annotated[
        list[str] | None,
        Option(
            metavar="EXTRACTOR",
            help="Add Fréchet distances: timm/MODEL, inception:FILE or i3d:FILE. Repeatable.",
        ),
    ] = None,
    device: DeviceOption = "auto",
    as_json: JsonOption = False,
    *,
    settings: Settings,
) -> None:
    """Print every metric that the model and the data allow."""
    from seqdis.cli.report.recordings import over_all_the_data
    from seqdis.cli.stored import required_source
    from seqdis.core import load

    run = load(folder, device=device)
    if data is None and "data.labels" in settings:
        # Labels seldom cover the held-out part, and they never reach training.
        data = required_source(run)
        tell("The labels are scored on all the data that the run was given.")
    with console(stderr=True).status("Evaluating"):
        findings = run.evaluate(data, settings=settings, extractors=frechet or ())
        if data is None:
            findings = over_all_the_data(run, findings)
    for notice in findings.details.get("notices", ()):
        tell(notice)
    if as_json:
        print_json({"run": str(folder), **attrs.asdict(findings)})
    else:
        print_findings(findings)
