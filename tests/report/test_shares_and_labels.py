"""What is said of shares and labels holds for all the data, whatever was held out."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from attrs import asdict
from report.stairs import RISES

from seqdis import cli
from seqdis.cli.figures.style import label_hints
from seqdis.core import Findings, load
from seqdis.core.inference.policy_names import names_for_labels
from seqdis.seqvae.metrics.label_table import LabelTable
from seqdis.seqvae.metrics.shares import Usage

# The end, which is held out, has neither policy 2 nor the label "sit".
BOUTS = [(2, "move", 200), (0, "sit", 90), (0, "stand", 110), (1, "move", 100), (1, "", 100)]
BOUTS += [(0, "stand", 40), (1, "move", 40)] * 5
POLICY, LABEL = (np.repeat([b[i] for b in BOUTS], [b[2] for b in BOUTS]) for i in (0, 1))


@pytest.fixture
def trained(command, with_stairs):
    rows = zip(RISES[POLICY].cumsum(), LABEL, strict=True)
    lines = [f"{5000 + step},{height},{label}" for step, (height, label) in enumerate(rows)]
    Path("s.csv").write_text("\n".join(["time,height,label", *lines]))
    return command("train", "stairs", "--data", "s.csv", "--out", "run", "--json").json


def test_train_and_evaluate_count_all_the_data(trained, command):
    assert trained["metrics"]["policy_shares"][2] == 0
    for found in (trained, command("evaluate", "run", "--json").json):
        said = "\n".join(found["summary"])
        assert "Their shares of all the data: 40%, 40%, 20%." in said
        assert "0  stand 78%, sit 22%\n   1  move 75%, no label 25%\n   2  move 100%" in said
        assert "Never scored, for the held-out data lacks them: sit." in said
        assert not [warning for warning in found["warnings"] if "Unused" in warning]


def test_many_shares_are_told_with_their_policies():
    shares = [0.1, 0.4, 0.2, 0, 0.1, 0.2, 0]
    usage = Usage(of="it", shares=shares, duration=1, rate=None, switches=False, asked=True)
    found = usage.findings()
    assert "40% for policy 1; 20% for 2, 5; 10% for 0, 4; 0% for 3, 6." in found.summary[0]
    assert found.warnings[0].startswith("Unused: policies 3, 6 each explain under 1% of it.")


def test_each_recall_is_told_with_its_label(trained, command):
    assert "move 1  stand 1" in command("evaluate", "run").out
    assert "<dd>move 1, stand 1</dd>" in Path("run/report.html").read_text("utf-8")


def test_the_confusion_figure_has_every_label_and_its_counts(trained):
    axes = cli.confusion_figure(load("run")).axes[0]
    rows = [label.get_text() for label in axes.get_yticklabels()]
    assert sorted(rows) == ["move", "sit (never scored)", "stand"]
    cells = {
        (rows[y].split()[0], x): int(t.get_text())
        for t in axes.texts
        for x, y in [t.get_position()]
    }
    assert cells == Counter(zip(LABEL[LABEL != ""], POLICY[LABEL != ""], strict=True))


def test_policies_with_one_label_are_numbered_and_the_page_follows(trained, command):
    assert "move 2" not in Path("run/report.html").read_text("utf-8")
    named = command("name", "run", "--from-labels", "--json").json
    assert named["names"] == ["stand", "move 1", "move 2"]
    assert "move 2" in Path(named["files"][0]).read_text("utf-8")
    assert command("name", "run", "--from-labels", "1=stand", "--json").json["names"] == [
        "stand 1",
        "stand",
        "move",
    ]


def test_a_numbered_name_avoids_the_names_in_use():
    names = names_for_labels({4: "a", 2: "a", 0: "a 1", 1: "7"}, taken=["a 3"])
    assert names == {4: "a 2", 2: "a 4", 0: "a 1", 1: "label 7"}


def test_the_axis_of_the_timeline_figure_keeps_the_recordings_times(trained):
    below = cli.timeline_figure(load("run"), "s.csv").axes[1]
    times = [float(label.get_text()) for label in below.get_xticklabels()]
    assert len(times) > 3
    assert times == (5000 + below.get_xticks()).tolist()


def test_a_policy_that_holds_all_of_a_rare_label_is_headed_by_it():
    """One recording in five is labelled, with "freezing" and else "other"."""
    counts = [[90, 0], [110, 300]]
    table = LabelTable(of="", labels=["freezing", "other"], counts=counts, steps=[1000, 1500])
    findings = Findings(details={"label_table": asdict(table)})
    assert label_hints(2, findings) == ["≈ freezing 45%", "≈ other 100%"]
