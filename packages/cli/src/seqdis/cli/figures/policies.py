"""How policies follow one another, how they match labels, and why there are so many."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter, StrMethodFormatter

from seqdis.cli.figures.matrix import matrix_figure, row_shares
from seqdis.cli.figures.style import FAINT, blank, colour_of, numbered, policy_titles, styled
from seqdis.cli.stored import findings_of
from seqdis.cli.transitions import transition_counts
from seqdis.core import Findings, InfersPolicies, InputError, Run
from seqdis.core.data.sequences import Array
from seqdis.core.reading.dataset import Data


def transition_figure(run: Run, data: Data | None = None) -> Figure:
    """Show which policy comes next when one ends, in `data` or else the held-out data."""
    counts = transition_counts(run.segment(data))[0]
    return draw_transitions(counts, policy_titles(run, len(counts)))


@styled
def draw_transitions(counts: Array, titles: list[str]) -> Figure:
    shares = row_shares(counts)
    np.fill_diagonal(shares, np.nan)
    columns = list(map(str, range(len(counts))))
    title = "What comes next (% of each row)"
    return matrix_figure(shares, numbered(titles), columns, title=title, down="from", across="to")


@styled
def confusion_figure(run: Run, findings: Findings | None = None) -> Figure:
    """Show the policies that each label gets. `findings` defaults to the stored evaluation."""
    details = (findings or findings_of(run)).details
    if "confusion" not in details:
        raise InputError(f"{run.path} has no confusion matrix: that takes policies and labels.")
    counts = np.array(details["confusion"])
    # Labels in the order of their policies put the agreement on the diagonal.
    order = counts.argmax(1).argsort(kind="stable")
    return matrix_figure(
        row_shares(counts[order]),
        [details["labels"][row] for row in order],
        list(map(str, range(counts.shape[1]))),
        title="Policies given to each label (% of each row)",
        down="label",
        across="policy",
    )


@styled
def policy_count_figure(run: Run, findings: Findings | None = None) -> Figure:
    """Show the evidence on which the number of policies was chosen."""
    metrics = (findings or findings_of(run)).metrics
    chose = {"policies_by_grain", "held_out_likelihood_by_count"} & set(metrics)
    if not chose or not isinstance(run.model, InfersPolicies):
        raise InputError(f"{run.path} did not choose among several numbers of policies.")
    if "policies_by_grain" in metrics:
        return _grains_figure(metrics, run.model.policies, run.description.rate)
    figure = blank(3.6, 3.2, "Held-out likelihood and agreement of restarts by number of policies")
    curves = {
        "held-out\nlog likelihood": metrics["held_out_likelihood_by_count"],
        "agreement\nof restarts": metrics["restart_agreement_by_count"],
    }
    for axes, (name, values) in zip(figure.subplots(2, sharex=True), curves.items(), strict=True):
        axes.axvline(run.model.policies, color=FAINT, linewidth=10)
        axes.plot(range(1, len(values) + 1), values, "o-", markersize=4, color=colour_of(0))
        axes.set_ylabel(name)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_xlabel("number of policies")
    figure.suptitle(f"Why {run.model.policies}", fontsize=10)
    return figure


def _grains_figure(metrics: Mapping[str, Any], policies: int, rate: float | None) -> Figure:
    figure = blank(3.6, 3.2, "The sound numbers of policies by the length of their bouts")
    axes, counts = figure.subplots(), metrics["policies_by_grain"]
    axes.axhline(policies, color=FAINT, linewidth=10)
    lengths = np.divide(metrics["duration_by_grain"], rate or 1)
    axes.semilogx(lengths, counts, "o", markersize=5, color=colour_of(0))
    axes.set(xlabel=f"mean bout ({'s' if rate else 'steps'})", ylabel="number of policies")
    axes.set_xlim(lengths.min() / 3.2, lengths.max() * 3.2)
    axes.set_ylim(0, 1.15 * max(policies, *counts))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    figure.suptitle(f"Sound grains. This run has {policies}", fontsize=10)
    return figure
