"""`seqdis events`: peri-event averages of policies or signals."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from seqdis.cli import options
from seqdis.cli.output import console, print_json, print_warnings, tell
from seqdis.cli.progress import working
from seqdis.cli.result_files import OverwriteOption, check_replaceable, remarks, save
from seqdis.core import InputError
from seqdis.core.config.settings import Settings, parse_assignments

if TYPE_CHECKING:
    from seqdis.cli.peri_event.result import PeriEvent

_FIGURES = (".svg", ".pdf", ".png")
_TABLES = (".csv", ".tsv", ".parquet", ".xlsx", ".npz")
_MAX_PRINTED = 20


@options.takes_settings
def command(
    folder: options.RunArgument,
    out: Annotated[Path, Option(help="A table, such as .csv, or a figure: .svg, .pdf or .png.")],
    events: Annotated[
        Path | None, Option(help="A table of sequence, time and name, or of intervals.")
    ] = None,
    signal: Annotated[
        Path | None,
        Option(help="Other recordings, to average around the onsets of policies or --events."),
    ] = None,
    data: Annotated[
        str | None, Option(help="The recordings.", show_default="all that the run was given")
    ] = None,
    before: Annotated[str, Option(metavar="TIME", help="How far back to look.")] = "2s",
    after: Annotated[str, Option(metavar="TIME", help="How far on to look.")] = "4s",
    width: Annotated[
        str | None, Option("--bin", metavar="TIME", help="A bin's width.", show_default="one step")
    ] = None,
    offset: Annotated[
        str | None,
        Option(
            metavar="TIME",
            help="When the clock of --signal, or else of --events, reads 0. Or a column of --meta.",
        ),
    ] = None,
    meta: Annotated[
        Path | None, Option(help="A table with a row for each sequence or file.")
    ] = None,
    by: Annotated[str | None, Option(metavar="COLUMN", help="Its column of groups.")] = None,
    unit: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Its column of animals.", show_default="each sequence"),
    ] = None,
    policy: Annotated[
        list[str] | None,
        Option(help="A policy to draw, by number or name. Repeatable.", show_default="all"),
    ] = None,
    signal_set: Annotated[
        list[str] | None,
        Option(metavar="KEY=VALUE", help="How to read --signal, such as data.fps=100. Repeatable."),
    ] = None,
    seed: Annotated[int, Option(help="Seeds the shifts of the test.")] = 0,
    overwrite: OverwriteOption = False,
    device: options.DeviceOption = "auto",
    as_json: options.JsonOption = False,
    *,
    settings: Settings,
) -> None:
    """Show what happens around a tone, shock or light, or what a signal does as a policy begins."""
    from seqdis.cli.figures.peri_event import events_figure
    from seqdis.cli.peri_event import result as analysis
    from seqdis.cli.stored import required_source
    from seqdis.core import load

    if out.suffix.lower() not in _FIGURES + _TABLES:
        raise InputError(f"--out {out} must end in one of {', '.join(_FIGURES + _TABLES)}.")
    if not (drawn := out.suffix.lower() in _FIGURES) and policy:
        raise InputError("--policy chooses the panels of a figure. A table has every policy.")
    for path in (data, events, signal, meta):
        options.check_out(out, str(path) if path else None, folder, settings)
    check_replaceable(out, overwrite)
    run = load(folder, device=device)
    sequences = options.read_with_notes(run, data or required_source(run), settings)
    with working("Aligning"):
        result = analysis.events(
            run,
            sequences,
            events=events,
            signal=signal,
            before=before,
            after=after,
            bin=width,
            offset=offset,
            meta=meta,
            by=by,
            unit=unit,
            signal_settings=parse_assignments(signal_set or []),
            seed=seed,
            encoding=settings.get("data.encoding", "utf-8"),
        )
        save(events_figure(result, policy) if drawn else result, out, run.registry)
    for notice in result.notices:
        tell(notice)
    found, said = result.responses(), remarks(run, sequences)
    if as_json:
        said["notices"] = (*said["notices"], *result.notices)
        said["warnings"] = (*said["warnings"], *result.warnings)
        print_json({"out": str(out), "responses": found} | said)
        return
    _print_responses(result, found)
    print_warnings(result.warnings)
    console().print(f"Wrote {out}", soft_wrap=True)


def _print_responses(result: "PeriEvent", found: list[dict[str, Any]]) -> None:
    from seqdis.cli.comparison.permutation import ALPHA

    out = console()
    count = result.counts.max((2, 3)).sum()
    finding = "These differ" if found else "Nothing is shown to differ"
    out.print(
        f"{count:,} {'events' if result.events else 'onsets'}. {finding} from shifted ones, with a "
        f"{ALPHA:.0%} risk of any false finding{':' if found else '.'}",
        soft_wrap=True,
    )
    for row in found[:_MAX_PRINTED]:
        policy = f"policy {row.get('policy')} {row.get('policy_name', '')}".strip()
        value, form = (row["share"], ".0%") if "share" in row else (row["mean"], ".3g")
        out.print(
            f"  {row.get('signal', policy)} around {row.get('name', f'the onsets of {policy}')}"
            + (f" in {row['group']}" if "group" in row else "")
            + f": {value:{form}} against {row['shifted']:{form}}, from {row['from_s']:.3g} to "
            f"{row['to_s']:.3g} s (corrected p = {row['p']:.2g})",
            soft_wrap=True,
        )
    if len(found) > _MAX_PRINTED:
        out.print(f"  and {len(found) - _MAX_PRINTED} more")
