"""The section with the transition matrix, the confusion matrix and the number of policies."""

import numpy as np
from markupsafe import Markup

from seqdis.cli.figures.matrix import row_shares
from seqdis.cli.figures.policies import policy_count_figure
from seqdis.cli.figures.style import policy_titles
from seqdis.cli.report.markup import counted, widget
from seqdis.cli.report.policies import by_share
from seqdis.cli.report.recordings import recordings
from seqdis.core.data.sequences import Array
from seqdis.core.section import Section, Subject
from seqdis.seqvae.metrics.label_table import LabelTable, unscored


def structure(subject: Subject) -> Section | None:
    """The transitions, the agreement with labels, and the evidence for the number of policies."""
    if (found := subject.shared(recordings)) is None:
        return None
    run, findings, order = subject.run, subject.findings, by_share(subject)
    counts = found.segments.transition_counts()
    changes = f"changes {counted(counts.sum(), 'time')}" if counts.any() else "never changes"
    parts: list[object] = [f"Within a sequence, the policy {changes} in {found.name}."]
    titles = policy_titles(run, len(counts), findings)
    columns = [(policy, titles[policy]) for policy in order]
    if counts.any():
        about = f"What comes next: changes in {found.name}"
        parts.append(_matrix(counts[order], columns, columns, about, "from", "to"))
    if table := LabelTable.stored(findings):
        parts += _labels(table, unscored(findings, table), columns)
    if "held_out_likelihood_by_count" in findings.metrics:
        parts.append(
            "A good number of policies has a higher likelihood than fewer, and restarts agree."
        )
        parts.append(policy_count_figure(run, findings))
    elif len(run.levels) > 1:
        parts.append(
            "Each dot is a level: a segmentation that the run offers. The timeline shows them."
        )
        parts.append(policy_count_figure(run, findings))
    return Section(title="Transitions and labels" if table else "Transitions", parts=parts)


def _labels(table: LabelTable, lacking: list[str], columns: list[tuple[int, str]]) -> list[object]:
    counts = np.array(table.counts)
    # Labels in the order of their policies put the agreement on the diagonal.
    rows = counts[:, [policy for policy, _ in columns]].argmax(1).argsort(kind="stable")
    heads = [table.labels[row] + " *" * (table.labels[row] in lacking) for row in rows]
    counts, unlabelled = counts[rows], table.steps - counts.sum(0)
    if unlabelled.any():
        counts, heads = np.r_[counts, [unlabelled]], [*heads, "(no label)"]
    about = f"Policies given to each label: steps of {table.of}"
    matrix = _matrix(counts, [(None, head) for head in heads], columns, about, "label", "policy")
    note = f"* Never scored, for the held-out data lacks them: {', '.join(lacking)}."
    return [matrix, *[note] * bool(lacking)]


def _matrix(
    counts: Array,
    heads: list[tuple[int, str]] | list[tuple[None, str]],
    columns: list[tuple[int, str]],
    about: str,
    down: str,
    across: str,
) -> Markup:
    """The columns are the policies. A head is a policy with its title, or a text alone."""
    counts = counts[:, [policy for policy, _ in columns]]
    shares = np.nan_to_num(row_shares(counts)).round(2)
    rows = [
        (*head, list(zip(own.tolist(), shades.tolist(), strict=True)))
        for head, own, shades in zip(heads, counts, shares, strict=True)
    ]
    return widget("matrix", rows=rows, columns=columns, about=about, down=down, across=across)
