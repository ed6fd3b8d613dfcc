"""Scatter plots of latent codes, and the mutual information of factors and latents."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from seqdis.cli.figures.matrix import matrix_figure
from seqdis.cli.figures.style import MARKERS, blank, colour_of, short, styled
from seqdis.cli.stored import findings_of
from seqdis.core import EncodesFactors, Factors, Findings, InputError, Run, Sequences
from seqdis.core.data.sequences import Array
from seqdis.core.errors import suggest
from seqdis.core.inference import factors
from seqdis.core.reading.dataset import Data
from seqdis.seqvae.disentanglement.labels import KnownFactor, known_factors

_MAX_DOTS = 600
_MAX_LATENTS = 16


def code_figure(run: Run, data: Data | None = None, *, label: str | None = None) -> Figure:
    """Scatter the codes on the two latents that carry most, or tell most of a `label`."""
    if not isinstance(run.model, EncodesFactors):
        raise InputError(f"The model in {run.path} has no factors.")
    pieces = factors.pieces_of(run.model, run.read(data).unbroken())
    columns = {factor.name: factor for factor in varying_labels(pieces)}
    if label is not None and label not in columns:
        raise InputError(f"The data has no label '{label}' that varies. {suggest(label, columns)}")
    codes = factors.encode(run.model, pieces, run.description, run.device)
    return draw_codes(codes, pieces, None if label is None else columns[label])


def information_of(codes: Factors) -> Array:
    """Return (Z,) nats: each latent's mean KL divergence from the prior."""
    return (0.5 * (codes.mean**2 + np.exp(2 * codes.log_std) - 1) - codes.log_std).mean(0)


def varying_labels(sequences: Sequences) -> list[KnownFactor]:
    if sequences.labels is None:
        return []
    return [each for each in known_factors(sequences.labels, sequences.label_names) if each.varies]


@styled
def draw_codes(codes: Factors, pieces: Sequences, label: KnownFactor | None) -> Figure:
    """With a label, the axes are the latents whose variance it explains most."""
    merit = information_of(codes)
    if label:
        centred = codes.mean[label.rows] - codes.mean[label.rows].mean(0)
        groups = (centred[label.levels == level] for level in np.unique(label.levels))
        between = sum(len(group) * group.mean(0) ** 2 for group in groups)
        merit = between / np.square(centred).sum(0).clip(1e-12) + 1e-3 * merit
    order = np.lexsort((-merit, ~codes.active))
    across, up = order[0], order[min(1, len(order) - 1)]
    title = f"Coloured by {short(label.name)}" if label else "The two latents that carry most"
    figure = blank(3.3, 2.7, f"The codes on z_{across} and z_{up}. {title}")
    axes = figure.subplots()
    axes.set(title=title, xlabel=f"z_{across}", ylabel=f"z_{up}")
    axes.locator_params(nbins=4)
    rows = label.rows if label else np.arange(len(codes.mean))
    # A fixed stride could alias with a factorial design.
    shown = np.random.default_rng(0).permutation(len(rows))[:_MAX_DOTS]
    x, y = codes.mean[rows[shown]][:, [across, up]].T
    size = 14 if len(shown) > 100 else 26
    if label is None:
        axes.scatter(x, y, size, color=colour_of(0), alpha=0.7, linewidths=0)
    elif label.values is not None or label.levels.max() >= len(MARKERS):
        shades = (label.levels if label.values is None else label.values)[shown]
        figure.colorbar(axes.scatter(x, y, size, shades, linewidths=0))
    else:
        for level, name in enumerate(_level_names(pieces, label)):
            own = label.levels[shown] == level
            look: dict[str, Any] = {"marker": MARKERS[level], "alpha": 0.8, "linewidths": 0}
            axes.scatter(x[own], y[own], size, colour_of(level), label=name, **look)
        axes.legend(loc="upper left", bbox_to_anchor=(0.98, 1), fontsize=8, handletextpad=0)
    return figure


def _level_names(pieces: Sequences, label: KnownFactor) -> list[str]:
    assert pieces.labels is not None
    names = [each.name for each in known_factors(pieces.labels, pieces.label_names)]
    column = pieces.labels.reshape(len(pieces), -1)[label.rows, names.index(label.name)]
    classes = dict(enumerate(pieces.class_names))
    return [
        short(classes.get(value, f"{value:.3g}" if isinstance(value, float) else value), 14)
        for value in np.unique(column).tolist()
    ]


@styled
def information_figure(run: Run, findings: Findings | None = None) -> Figure:
    """Show how much of each labelled factor each latent tells, from the stored evaluation."""
    details = (findings or findings_of(run)).details
    if "information_matrix" not in details:
        raise InputError(
            f"{run.path} has no factor-by-latent matrix: that takes factors and labels."
        )
    matrix = np.array(details["information_matrix"])
    latents = np.array(details.get("active") or range(matrix.shape[1]))
    latents = np.sort(latents[np.argsort(-matrix.max(0)[latents])[:_MAX_LATENTS]])
    return matrix_figure(
        matrix[:, latents].clip(0, 1),
        [short(name) for name in details["factor_names"]],
        list(map(str, latents)),
        title="What each latent tells of each factor (%)",
        down="",
        across="latent z",
    )
