"""The policies' transition matrix and confusion matrix, and the levels on offer."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter, StrMethodFormatter

from seqdis.cli.figures.matrix import matrix_figure, row_shares
from seqdis.cli.figures.style import FAINT, blank, colour_of, numbered, policy_titles, short, styled
from seqdis.cli.report.recordings import over_all_the_data
from seqdis.cli.stored import findings_of
from seqdis.core import Findings, InputError, Run
from seqdis.core.reading.dataset import Data
from seqdis.seqvae.metrics.label_table import LabelTable, unscored


@styled
def transition_figure(run: Run, data: Data | None = None) -> Figure:
    """Show which policy comes next when one ends, in `data` or else the held-out data."""
    counts = run.segment(data).transition_counts()
    of = "the held-out data" if data is None else "the given data"
    titles = numbered(policy_titles(run, len(counts)))
    shares = row_shares(counts)
    np.fill_diagonal(shares, np.nan)
    title = f"What comes next\nChanges in {of}, shaded by row"
    return matrix_figure(
        shares, titles, titles, title=title, down="from", across="to", counts=counts
    )


@styled
def confusion_figure(run: Run, findings: Findings | None = None) -> Figure:
    """Show the policies that each label gets, in `findings` or else in all the run's data."""
    findings = findings or over_all_the_data(run)
    if (table := LabelTable.stored(findings)) is None:
        raise InputError(f"{run.path} has no confusion matrix: that takes policies and labels.")
    counts, lacking = np.array(table.counts), unscored(findings, table)
    # Labels in the order of their policies put the agreement on the diagonal.
    order = counts.argmax(1).argsort(kind="stable")
    labels = [short(label) + " (never scored)" * (label in lacking) for label in table.labels]
    return matrix_figure(
        row_shares(counts[order]),
        [labels[row] for row in order],
        numbered(policy_titles(run, counts.shape[1])),
        title=f"Policies given to each label\nSteps of {table.of}, shaded by row",
        down="label",
        across="policy",
        counts=counts[order],
    )


@styled
def policy_count_figure(run: Run, findings: Findings | None = None) -> Figure:
    """Show the evidence on which the number of policies was chosen."""
    metrics = (findings or findings_of(run)).metrics
    if not run.policies or "held_out_likelihood_by_count" not in metrics:
        return _levels_figure(run)
    figure = blank(3.6, 3.2, "Held-out likelihood and agreement of restarts by number of policies")
    curves = {
        "held-out\nlog likelihood": metrics["held_out_likelihood_by_count"],
        "agreement\nof restarts": metrics["restart_agreement_by_count"],
    }
    for axes, (name, values) in zip(figure.subplots(2, sharex=True), curves.items(), strict=True):
        axes.axvline(run.policies, color=FAINT, linewidth=10)
        axes.plot(range(1, len(values) + 1), values, "o-", markersize=4, color=colour_of(0))
        axes.set_ylabel(name)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_xlabel("number of policies")
    figure.suptitle(f"Why {run.policies}", fontsize=10)
    return figure


def _levels_figure(run: Run) -> Figure:
    if not run.levels:
        raise InputError(f"{run.path} did not choose among several numbers of policies.")
    figure = blank(3.6, 3.2, "The number of policies by the length of their bouts")
    axes, rate = figure.subplots(), run.description.rate
    counts = [level.policies for level in run.levels]
    lengths = np.divide([one.bout_steps for one in run.levels], rate or 1)
    axes.axhline(counts[0], color=FAINT, linewidth=10)
    axes.semilogx(lengths, counts, "o", markersize=5, color=colour_of(0))
    for level, place in enumerate(zip(lengths, counts, strict=True)):
        axes.annotate(str(level), place, (5, 3), textcoords="offset points")
    axes.set(xlabel=f"mean bout ({'s' if rate else 'steps'})", ylabel="number of policies")
    axes.set_xlim(lengths.min() / 3.2, lengths.max() * 3.2)
    axes.set_ylim(0, 1.15 * max(counts))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    figure.suptitle(f"Levels. This run has {counts[0]} policies", fontsize=10)
    return figure
