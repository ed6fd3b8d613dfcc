from collections import Counter
from itertools import pairwise
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.colors import to_hex
from report.stairs import HOSTILE

from seqdis import cli
from seqdis.cli.figures.style import colour_of
from seqdis.core import Findings, InputError, write


def test_transitions_are_counted_within_recordings(table):
    counts = Counter(pair for path in table.paths.values() for pair in pairwise(path))
    expected = np.array([[counts[a, b] * (a != b) for b in range(3)] for a in range(3)])
    figure = cli.transition_figure(table.run, table.run.config.data.source)
    shown = figure.axes[0].images[0].get_array().filled(0)
    np.testing.assert_allclose(shown, expected / expected.sum(1, keepdims=True))


def test_the_timeline_fills_the_lane_of_each_steps_policy(table):
    figure = cli.timeline_figure(table.run, table.run.config.data.source)
    lanes = {axes.get_title("left"): axes.images[0] for axes in figure.axes if axes.images}
    for name in "bc":
        filled = lanes[name].get_array().min(-1) < 1
        np.testing.assert_array_equal(filled, np.arange(3)[:, None] == table.paths[name])


def test_labels_lie_on_the_diagonal_and_stay_text(table, tmp_path):
    settings = dict(matplotlib.rcParams)
    figure = cli.confusion_figure(table.run)
    assert figure.axes[0].images[0].get_array().diagonal().min() > 0.95
    write(figure, tmp_path / "confusion.svg")
    texts = [element.text for element in ElementTree.parse(tmp_path / "confusion.svg").iter()]
    assert f"{HOSTILE[:12]}…{HOSTILE[-11:]}" in texts
    assert dict(matplotlib.rcParams) == settings


def test_the_evidence_for_the_count_starts_at_one_policy(table):
    metrics = {"held_out_likelihood_by_count": [0, 5, 9], "restart_agreement_by_count": [1, 0.5, 1]}
    top, bottom = cli.policy_count_figure(table.run, Findings(metrics=metrics)).axes
    assert top.lines[-1].get_xydata().tolist() == [[1, 0], [2, 5], [3, 9]]
    assert bottom.lines[-1].get_ydata().tolist() == [1, 0.5, 1]


def test_the_loss_curve_starts_from_the_initial_weight(table):
    training, _ = cli.loss_figure(table.run).axes[0].lines
    assert list(training.get_xdata()) == [1, 2, 3, 4]
    assert training.get_ydata()[0] == 1


def test_each_dot_is_a_code_in_the_series_of_its_label(factors):
    sequences, codes = factors.run.read(), factors.run.encode().mean
    axes = cli.code_figure(factors.run, label=sequences.label_names[0]).axes[0]
    latents = [int(name.removeprefix("z_")) for name in (axes.get_xlabel(), axes.get_ylabel())]
    for dots, value in zip(axes.collections, np.unique(sequences.labels[:, 0]), strict=True):
        own = codes[sequences.labels[:, 0] == value][:, latents]
        np.testing.assert_allclose(np.sort(dots.get_offsets(), 0), np.sort(own, 0), atol=1e-6)


def test_the_information_matrix_shows_the_active_latents(factors):
    details = {"information_matrix": [[0.1, 0.2, 0.9]], "factor_names": ["f"], "active": [0, 2]}
    axes = cli.information_figure(factors.run, Findings(details=details)).axes[0]
    assert axes.images[0].get_array().tolist() == [[0.1, 0.9]]
    assert [label.get_text() for label in axes.get_xticklabels()] == ["0", "2"]


def test_a_sweep_shows_each_run_each_mean_and_the_chosen_one(swept):
    dots, means, ring = cli.sweep_figure(swept.path, "reconstruction_error").axes[0].lines
    errors = [run.findings.metrics["reconstruction_error"] for run in swept.runs]
    assert dots.get_ydata().tolist() == errors
    np.testing.assert_allclose(means.get_ydata(), np.reshape(errors, (2, 2)).mean(1))
    assert ring.get_ydata().tolist() == [swept.best.findings.metrics["reconstruction_error"]]


def test_a_figure_that_does_not_apply_says_why(table, factors, swept):
    for draw, cause in [
        (lambda: cli.confusion_figure(factors.run), "takes policies and labels"),
        (lambda: cli.information_figure(table.run), "takes factors and labels"),
        (lambda: cli.policy_count_figure(table.run), "did not choose"),
        (lambda: cli.code_figure(table.run), "has no factors"),
        (lambda: cli.code_figure(factors.run, label="gaol"), "Did you mean 'goal'"),
        (lambda: cli.loss_figure(table.run, term="elbo"), "logged no 'elbo'"),
        (lambda: cli.sweep_figure(swept.path, "agreemint"), "Did you mean 'agreement'"),
        (lambda: cli.sweep_figure(table.run.path, "mig"), "not a sweep"),
    ]:
        with pytest.raises(InputError, match=cause):
            draw()


def test_the_ethogram_has_the_colour_of_each_steps_policy(table):
    axes = cli.ethogram_figure(table.run, table.run.config.data.source).axes[0]
    names = [label.get_text() for label in axes.get_yticklabels()]
    for name in "bc":
        row, path = axes.images[0].get_array()[names.index(name)], table.paths[name]
        assert [to_hex(cell) for cell in row[: len(path)]] == [colour_of(k) for k in path]
        assert (row[len(path) :] == 1).all()
