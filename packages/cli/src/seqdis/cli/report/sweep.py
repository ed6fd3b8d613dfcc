"""The sections about a sweep."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from seqdis.cli.figures.sweep import draw_sweep
from seqdis.cli.report.markup import as_html, counted, figure_widget, number, widget
from seqdis.cli.report.paths import paths_among, without_folders
from seqdis.cli.report.recordings import scored_name
from seqdis.core.section import Section
from seqdis.core.storage.folder import REPORT

_MAX_FIGURES = 18
_MAX_ROWS = 500
_MAX_WARNINGS = 10
_MAX_UNFOLDED = 30
_AGREEMENT = (
    "Agreement is how alike a run and the other seeds of its variant treat the scored sequences, "
    "as the median over those seeds: the adjusted Rand index of their policies, or how closely "
    "their factors pair up (UDR). 1 is the same result, and near 0 is chance. It uses no labels, "
    "and runs can agree and still be wrong."
)


def sweep_sections(
    record: dict[str, Any], folder: Path, place: Path, failures: list[str]
) -> list[Section]:
    """The summary, the table of variants, each metric against each key, and every run.

    The page will lie in `place`. `failures` are those of the chosen run's sections.
    """
    settings = [*record["configs"].values(), *(each["settings"] for each in record["variants"])]
    known = {path for each in settings for path in paths_among(each)}
    finished = [run["name"] for run in record["runs"] if not run["error"]]
    links = _links(finished, folder.resolve(), place.resolve(), known)
    by_variant = {path.parent: path for name in finished if (path := folder / name).is_dir()}
    scored = " or ".join(dict.fromkeys(map(scored_name, by_variant.values()))) or "the scored data"
    record = _without_folders(record, known | {str(Path(record["out"]).resolve())})
    runs = record["runs"]
    metrics = list({name: None for run in runs for name in run["numbers"]})
    return [
        _summary(runs, failures),
        _variants(record, metrics, scored),
        _spread(runs, metrics),
        _runs(runs, links),
    ]


def _links(names: list[str], folder: Path, place: Path, known: set[str]) -> dict[str, str]:
    """Return the address of each run's own page, unless it would name a folder above the data."""
    between = [each for each in folder.parents if not place.is_relative_to(each)]
    if len(between) > 1 or any(Path(path).is_relative_to(top) for top in between for path in known):
        return {}
    return {
        name: quote(os.fsencode(Path(os.path.relpath(folder / name / REPORT, place)).as_posix()))
        for name in names
        if (folder / name / REPORT).is_file()
        and not any(quote(path, safe="=") in name for path in known)
    }


def _without_folders(record: dict[str, Any], known: set[str]) -> dict[str, Any]:
    """A swept path is in the names of the runs too. Those of one file name get a number."""
    swept = dict.fromkeys(path for run in record["runs"] for path in paths_among(run["settings"]))
    names = [Path(path).name for path in swept]
    short = {
        path: name + f" ({names[: index + 1].count(name)})" * (names.count(name) > 1)
        for index, (path, name) in enumerate(zip(swept, names, strict=True))
    }

    def hidden(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: hidden(own) for key, own in value.items()}
        if isinstance(value, list):
            return list(map(hidden, value))
        if not isinstance(value, str):
            return value
        for path in sorted(short, key=len, reverse=True):
            value = value.replace(quote(path, safe="="), short[path]).replace(path, short[path])
        return without_folders(value, known)

    return {key: hidden(record[key]) for key in ("runs", "variants")}


def _summary(runs: list[dict[str, Any]], failures: list[str]) -> Section:
    failed = [run for run in runs if run["error"]]
    chosen = next((run for run in runs if run["chosen"]), None)
    tiles = [
        (f"{len(runs) - len(failed)} of {len(runs)}", "runs finished"),
        (str(sum(bool(run["warnings"]) for run in runs)), "with warnings"),
    ]
    summary = ["No run is chosen: that takes two runs with policies or factors."]
    warnings = [f"{run['name']} failed: {run['error']}" for run in failed[:_MAX_WARNINGS]]
    if chosen:
        tiles.append((f"{chosen['agreement']:.2f}", "agreement of the chosen run, of at most 1"))
        summary = [
            f"The chosen run is {chosen['name']}. It agrees most with the others, so no label "
            "took part in the choice. It is shown in full below.",
            _AGREEMENT,
        ]
        warnings += [f"The chosen run: {warning}" for warning in (*chosen["warnings"], *failures)]
    box = widget("summary_box", tiles=tiles, summary=summary, warnings=warnings)
    return Section(title="Sweep", parts=[box])


def _variants(record: dict[str, Any], metrics: list[str], scored: str) -> Section:
    def spread(of: dict[str, Any] | None) -> str:
        if of is None:
            return ""
        return number(of["mean"]) + ("" if of["std"] is None else f" ± {number(of['std'])}")

    variants = record["variants"][:_MAX_ROWS]
    names = [
        ", ".join(f"{k}={v}" for k, v in each["settings"].items()) or "all runs"
        for each in variants
    ]
    table = {"runs": [each["runs"] for each in variants]}
    table |= {name: [spread(each["metrics"].get(name)) for each in variants] for name in metrics}
    # The longer side goes down the page.
    rows = [{"": metric, **dict(zip(names, row, strict=True))} for metric, row in table.items()]
    if len(variants) > len(table):
        rows = [
            {"": name, **{k: row[i] for k, row in table.items()}} for i, name in enumerate(names)
        ]
    return Section(
        title="Variants",
        parts=[f"Mean ± standard deviation over the seeds, on {scored}.", rows],
    )


def _spread(runs: list[dict[str, Any]], metrics: list[str]) -> Section:
    finished = [run for run in runs if not run["error"]]
    varying = [
        name
        for name in metrics
        if np.ptp([r["numbers"][name] for r in runs if name in r["numbers"]])
    ]
    pairs = [(metric, key) for metric in varying for key in runs[0]["settings"] or (None,)]
    text = "A dot is a run, a line is the mean, and a ring marks the chosen run."
    if len(varying) < len(metrics):
        text += (
            f" Left out, for all runs agree: {', '.join(m for m in metrics if m not in varying)}."
        )
    if len(pairs) > _MAX_FIGURES:
        text += f" seqdis.cli.sweep_figure draws the other {len(pairs) - _MAX_FIGURES}."
    figures = [
        figure_widget(draw_sweep(finished, metric, key), _numbers(finished, metric))
        for metric, key in pairs[:_MAX_FIGURES]
    ]
    return Section(title="Spread", parts=[text, *figures])


def _numbers(runs: list[dict[str, Any]], metric: str) -> list[list[Any]]:
    rows = [[r["name"], *r["settings"].values(), r["seed"], r["numbers"].get(metric)] for r in runs]
    return [["run", *runs[0]["settings"], "seed", metric], *rows]


def _runs(runs: list[dict[str, Any]], links: Mapping[str, str]) -> Section:
    def linked(run: dict[str, Any]) -> str:
        name, text = run["name"], run["name"] + " (chosen)" * run["chosen"]
        return widget("link", address=links[name], text=text) if name in links else text

    rows = [
        {
            "run": linked(run),
            "warnings": "failed" if run["error"] else len(run["warnings"]),
            **run["numbers"],
        }
        for run in runs[:_MAX_ROWS]
    ]
    text = "A run's name leads to its own page, as long as the sweep's folder is in place."
    if any(not run["error"] and run["name"] not in links for run in runs):
        text += " A run without a link has report.html in its folder, or seqdis report writes it."
    title = f"{len(rows):,} of {counted(len(runs), 'run')}; sweep.csv has them all"
    folded = len(rows) > _MAX_UNFOLDED
    table = widget("folded", title=title, content=as_html(rows)) if folded else rows
    return Section(title="Runs", parts=[text, table])
