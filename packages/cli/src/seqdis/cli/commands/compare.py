"""`seqdis compare`: permutation tests between groups, as tables and a figure."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from seqdis.cli import options
from seqdis.cli.output import console, print_json, print_warnings
from seqdis.cli.progress import working
from seqdis.cli.result_files import OverwriteOption, check_replaceable, remarks, save
from seqdis.core import InputError
from seqdis.core.config.settings import Settings

if TYPE_CHECKING:
    from seqdis.cli.comparison.result import Comparison

_FIGURES = (".svg", ".pdf", ".png")
_TABLES = (".csv", ".tsv", ".parquet")
_MAX_PRINTED = 20


@options.takes_settings
def command(
    folder: options.RunArgument,
    meta: Annotated[Path, Option(help="A table with a row for each sequence or file.")],
    by: Annotated[str, Option(metavar="COLUMN", help="Its column of groups.")],
    unit: Annotated[
        str, Option(metavar="COLUMN", help="Its column of independent units, such as animals.")
    ],
    out: Annotated[
        Path, Option(help="The figure: .svg, .pdf or .png. Two CSV files are put beside it.")
    ],
    data: Annotated[
        str | None, Option(help="The recordings.", show_default="all that the run was given")
    ] = None,
    bin: Annotated[
        str | None,
        Option(metavar="LENGTH", help="Also compare use over time, in bins such as 5min."),
    ] = None,
    panels: Annotated[
        str | None,
        Option(
            metavar="A,B,…",
            help="What the figure shows, of use, bouts, transitions, styles and time.",
            show_default="use,bouts,transitions; with --bin, use,time",
        ),
    ] = None,
    width: Annotated[
        str, Option(metavar="page|column", help="The figure's width: 183 mm or 89 mm.")
    ] = "page",
    overwrite: OverwriteOption = False,
    device: options.DeviceOption = "auto",
    as_json: options.JsonOption = False,
    *,
    settings: Settings,
) -> None:
    """Test how groups differ in their use of the policies, and draw the figure for a paper."""
    from seqdis.cli.comparison.permutation import ALPHA
    from seqdis.cli.comparison.result import compare
    from seqdis.cli.figures.comparison import check_layout, comparison_figure
    from seqdis.cli.stored import required_source
    from seqdis.core import load

    drawn = out.suffix.lower() in _FIGURES
    if not drawn and out.suffix.lower() not in _TABLES:
        raise InputError(f"--out {out} must end in one of {', '.join(_FIGURES + _TABLES)}.")
    check_layout(panels, width)
    tests = out.with_suffix(".csv") if drawn else out
    units = tests.with_stem(f"{tests.stem}-units")
    inputs = settings | {"data.meta": str(meta)}
    options.check_out(out, data, folder, inputs)
    for path in (out, tests, units):
        check_replaceable(path, overwrite)
        options.check_out(path, data, folder, inputs)
    run = load(folder, device=device)
    sequences = options.read_with_notes(run, data or required_source(run), settings)
    encoding = settings.get("data.encoding", "utf-8")
    with working("Comparing"):
        result = compare(run, sequences, meta=meta, by=by, unit=unit, bin=bin, encoding=encoding)
        files = {out: comparison_figure(result, panels, width)} if drawn else {}
        for path, content in (
            written := files | {tests: result.tests, units: result.units}
        ).items():
            save(content, path, run.registry)
    columns = {name: column.tolist() for name, column in result.tests.columns().items()}
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    if as_json:
        paths = {"out": str(out), "csv": str(tests), "units": str(units)}
        said = remarks(run, sequences)
        warnings = (*result.warnings, *said["warnings"])
        overall = {"p": result.overall_p, "significant": result.overall_p <= ALPHA}
        print_json({"overall": overall} | paths | said | {"warnings": warnings, "tests": rows})
        return
    _print_differences(result, rows)
    console().print(f"Wrote {', '.join(map(str, written))}", soft_wrap=True)


def _print_differences(result: "Comparison", rows: list[dict[str, Any]]) -> None:
    from seqdis.cli.comparison.permutation import ALPHA, CONFIDENCE

    out = console()
    if not math.isnan(result.overall_p):
        finding = "differ" if result.overall_p <= ALPHA else "are not shown to differ"
        out.print(
            f"Overall, the groups {finding}: p = {result.overall_p:.2g}, with one sample for each "
            f"{result.unit}.",
            soft_wrap=True,
        )
    for family in dict.fromkeys(row["family"] for row in rows):
        tested = [row for row in rows if row["family"] == family and row["p"] >= 0]
        found = [row for row in tested if row["significant"]]
        out.print(
            f"{family.capitalize()}: {len(found)} of {len(tested)} tests find a difference, with "
            f"a {ALPHA:.0%} risk of any false one."
        )
        for row in sorted(found, key=lambda row: row["p_corrected"])[:_MAX_PRINTED]:
            interval = f", {CONFIDENCE:.0%} interval {row['ci_low']:.3g} to {row['ci_high']:.3g}"
            out.print(
                f"  {_subject(result, row)}: "
                f"{row['mean_a']:.3g} in {row['group_a']}, {row['mean_b']:.3g} in {row['group_b']} "
                f"(difference {row['difference']:.3g}{interval * math.isfinite(row['ci_low'])}, "
                f"corrected p = {row['p_corrected']:.2g})",
                soft_wrap=True,
            )
    print_warnings(result.warnings)


def _subject(result: "Comparison", row: dict[str, Any]) -> str:
    """Say what a row of the tests is about."""
    words = result.styles.get(row["measure"])
    what = f"{row['measure']} ({words})" if words else row["measure"]
    what += f" of policy {row['policy']} {row.get('name', '')}".rstrip()
    if result.bins and row["family"] == "time":
        unit = result.bins.unit
        return f"{what} from {row[f'start_{unit}']:,.10g} to {row[f'end_{unit}']:,.10g} {unit}"
    return f"{what} to {row['to']}" if row["to"] else what
