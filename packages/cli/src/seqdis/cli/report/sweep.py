"""The sections about a sweep."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from seqdis.cli.figures.sweep import draw_sweep
from seqdis.cli.report.markup import as_html, counted, figure_widget, number, widget
from seqdis.core.section import Section

_MOST_FIGURES = 18
_MOST_ROWS = 500
_MOST_WARNINGS = 10
_MOST_UNFOLDED = 30
_AGREEMENT = (
    "Agreement is how alike a run and the other seeds of its variant treat the held-out sequences, "
    "as the median over those seeds: the adjusted Rand index of their policies, or how closely "
    "their factors pair up (UDR). 1 is the same result, and near 0 is chance. It uses no labels, "
    "and runs can agree and still be wrong."
)


def sweep_sections(record: dict[str, Any], links: Mapping[str, str]) -> list[Section]:
    """The verdict, the table of variants, each metric against each key, and every run.

    `links` holds the address of each run's own page, by its name.
    """
    runs = record["runs"]
    metrics = list({name: None for run in runs for name in run["numbers"]})
    return [
        _verdict(record),
        _variants(record, metrics),
        _spread(runs, metrics),
        _runs(runs, links),
    ]


def _verdict(record: dict[str, Any]) -> Section:
    runs = record["runs"]
    failed = [run for run in runs if run["error"]]
    chosen = next((run for run in runs if run["chosen"]), None)
    tiles = [
        (f"{len(runs) - len(failed)} of {len(runs)}", "runs finished"),
        (str(sum(bool(run["warnings"]) for run in runs)), "with warnings"),
    ]
    summary = ["No run is chosen: that takes two runs with policies or factors."]
    warnings = [f"{run['name']} failed: {run['error']}" for run in failed[:_MOST_WARNINGS]]
    if chosen:
        tiles.append((f"{chosen['agreement']:.2f}", "agreement of the chosen run, of at most 1"))
        summary = [
            f"The chosen run is {chosen['name']}. It agrees most with the others, so no label "
            "took part in the choice. It is shown in full below.",
            _AGREEMENT,
        ]
        warnings += [f"The chosen run: {warning}" for warning in chosen["warnings"]]
    box = widget("verdict", tiles=tiles, summary=summary, warnings=warnings, certainty=[], steps={})
    return Section(title="Sweep", parts=[box])


def _variants(record: dict[str, Any], metrics: list[str]) -> Section:
    def spread(of: dict[str, Any] | None) -> str:
        if of is None:
            return ""
        return number(of["mean"]) + ("" if of["std"] is None else f" ± {number(of['std'])}")

    variants = record["variants"][:_MOST_ROWS]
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
        parts=["Mean ± standard deviation over the seeds, on the held-out data.", rows],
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
    if len(pairs) > _MOST_FIGURES:
        text += f" seqdis.cli.sweep_figure draws the other {len(pairs) - _MOST_FIGURES}."
    figures = [
        figure_widget(draw_sweep(finished, metric, key), _numbers(finished, metric))
        for metric, key in pairs[:_MOST_FIGURES]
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
        for run in runs[:_MOST_ROWS]
    ]
    text = "A run's name leads to its own page, as long as the sweep's folder is in place."
    if any(not run["error"] and run["name"] not in links for run in runs):
        text += " For a run that has none, run seqdis report on its folder, then on the sweep's."
    title = f"{len(rows):,} of {counted(len(runs), 'run')}; sweep.csv has them all"
    folded = len(rows) > _MOST_UNFOLDED
    table = widget("folded", title=title, content=as_html(rows)) if folded else rows
    return Section(title="Runs", parts=[text, table])
