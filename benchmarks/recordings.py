"""Our defaults beside scikit-learn and hmmlearn, on real recordings and on digits that turn.

Everything is fitted without labels and scored on all sequences. Figures are means over the seeds.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import recording_baselines as baselines
import torch
from measured import arguments, cost_of, measured_training, print_header, print_row, summaries
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_mutual_info_score as ami
from sklearn.metrics import f1_score
from sklearn.metrics import normalized_mutual_info_score as nmi
from sklearn.metrics.cluster import contingency_matrix

from seqdis.core import Run, Segments, load
from seqdis.core.data.sequences import Array
from seqdis.data.datasets.components import MovingConfig
from seqdis.data.datasets.moving import moving_digits, shifted
from seqdis.seqvae.metrics.confounds import arena_cells

# A method, a measure, and its value for one seed.
Scores = Iterator[tuple[str, str, float]]
_MOUSE_SET_ASIDE = 2
MOVES = torch.tensor([[0, -2], [0, 2], [-2, 0], [2, 0], [2, 2], [-2, -2]])


class Bench:
    """Trains for one case, and remembers what that cost."""

    def __init__(self, case: str, options: argparse.Namespace) -> None:
        self.case, self.data, self.out, self.seeds = case, options.data, options.out, options.seeds
        self.results: list[dict[str, Any]] = []

    def runs(self, *options: object, part: object = "") -> Iterator[tuple[int, Run]]:
        for seed in range(self.seeds):
            folder = self.out / f"{self.case}{part}-{seed}"
            self.results.append(
                measured_training(folder, *options, "--no-generator", "--seed", seed)
            )
            yield seed, load(folder)

    def digits(self, moves: Array) -> Path:
        """Write clips of digits that take the moves (N, T)."""
        images = np.asarray(moving_digits(MovingConfig(source="")).sequences)[: len(moves), 0]
        file = self.out / f"{self.case}-{moves.max() + 1}.npz"
        np.savez(file, x=shifted(torch.tensor(images), MOVES[moves].cumsum(1)).numpy())
        return file


def agreement(labels: Array, found: dict[str, Array]) -> Scores:
    for method, groups in found.items():
        counts = contingency_matrix(labels, groups)
        yield method, "accuracy", counts[linear_sum_assignment(-counts)].sum() / len(labels)
        yield method, "NMI", nmi(labels, groups)


def basic_motions(bench: Bench) -> Scores:
    file = bench.data / "timeseries/basic_motions.csv"
    for seed, run in bench.runs("--data", file, "--policies", 4):
        series = baselines.standardised(run, sequences := run.read(file))
        found = {
            "`pdvae`": run.encode(sequences).arrays_by_name()["policy"],
            "k-means, moments": baselines.k_means(baselines.moments(series), 4, seed),
        }
        yield from agreement(np.asarray(sequences.labels), found)


def hapt(bench: Bench) -> Scores:
    file = bench.data / "pose/hapt/hapt_waist_acc.csv"
    for seed, run in bench.runs("--data", file, "--policies", 6):
        series = baselines.standardised(run, sequences := run.read(file))
        labels = np.asarray(sequences.step_labels)
        names, counts = np.unique(labels[labels != ""], return_counts=True)
        common = np.isin(labels, names[np.argsort(counts)[-6:]])
        found = {
            "`pdvae`": run.segment(sequences).policy,
            "k-means, moments": baselines.window_k_means(series, 6, seed),
            "Gaussian HMM": baselines.gaussian_hmm(series, 6, seed),
        }
        yield from agreement(labels[common], {name: path[common] for name, path in found.items()})


def weizmann(bench: Bench) -> Scores:
    for seed, run in bench.runs("--data", folder := bench.data / "weizmann", "--policies", 10):
        video = run.read(folder)
        people = [Path(name).name.split("_")[0] for name in video.ids]
        differences = baselines.frame_differences(video)
        found = {
            "`pdvae`": run.encode(video).arrays_by_name()["policy"],
            "k-means, frame differences": baselines.k_means(differences, 10, seed),
        }
        for method, groups in found.items():
            yield method, "AMI with action", ami(video.labels, groups)
            yield method, "AMI with person", ami(people, groups)


def mouse(bench: Bench) -> Scores:
    file = next((bench.data / "pose/mouse_open_field").glob("*.csv"))
    paths = defaultdict(list)
    for seed, run in bench.runs("--data", file, "--policies", 6):
        series = baselines.standardised(run, poses := run.read(file))
        cells = arena_cells(np.asarray(poses.anchors)[:, :2])
        paths["`pdvae`"].append(run.segment(poses).policy)
        paths["Gaussian HMM"].append(baselines.gaussian_hmm(series, 6, seed))
    for method, starts in paths.items():
        for pair in combinations(starts, 2):
            yield method, "AMI between starts", ami(*pair)
        for path in starts:
            yield method, "AMI with arena cell", ami(cells, path)
            yield method, "policies above 5%", float(np.sum(np.bincount(path) > 0.05 * len(path)))
            yield method, "frames in a bout", len(path) / (1 + np.count_nonzero(np.diff(path)))


def calibration_error(labels: Array, found: Segments) -> Iterator[tuple[str, float]]:
    """Ten bins. Each policy has its commonest label, whose probability is its own or their sum."""
    known = labels != ""
    truth = np.unique(labels[known], return_inverse=True)[1]
    probability, counts = (
        found.probability[known],
        np.zeros((truth.max() + 1, found.probability.shape[1])),
    )
    np.add.at(counts, (truth, found.policy[known]), 1)
    label_of = counts.argmax(0)
    by_label = probability @ np.eye(len(counts))[label_of]
    for name, confidence, guess in (
        ("ECE by policy", probability.max(1), label_of[probability.argmax(1)]),
        ("ECE by label", by_label.max(1), by_label.argmax(1)),
    ):
        bins = np.minimum(10 * confidence, 9).astype(int)
        yield name, np.abs(np.bincount(bins, confidence - (guess == truth))).sum() / len(bins)


def macro_f1(labels: Array, groups: Array) -> float:
    """Give each group its commonest label."""
    labels, groups = labels[labels != ""], groups[labels != ""]
    named = np.unique(labels)[contingency_matrix(labels, groups).argmax(0)]
    return f1_score(labels, named[np.unique(groups, return_inverse=True)[1]], average="macro")


def hapt_auto(bench: Bench) -> Scores:
    for _, run in bench.runs("--data", file := bench.data / "pose/hapt/hapt_waist_acc.csv"):
        labels, found = np.asarray(run.read(file).step_labels), run.segment(file)
        yield "`pdvae`", "K", found.probability.shape[1]
        yield "`pdvae`", "AMI", ami(labels[labels != ""], found.policy[labels != ""])
        yield from (("`pdvae`", *each) for each in calibration_error(labels, found))


def mice(bench: Bench) -> Scores:
    folder = bench.data / "pose/mice_3d"
    for seed, run in bench.runs("--data", folder, "--align", "neck,anus", "--fps", 20):
        labels, found = np.asarray((poses := run.read(folder)).step_labels), run.segment(poses)
        aside = np.arange(len(poses)).repeat(poses.lengths) == _MOUSE_SET_ASIDE
        count, series = found.probability.shape[1], baselines.standardised(run, poses)
        yield "`pdvae`", "K", count
        yield "`pdvae`", "macro F1", macro_f1(labels, found.policy)
        yield "`pdvae`", "on the mouse set aside", macro_f1(labels[aside], found.policy[aside])
        yield from (("`pdvae`", *each) for each in calibration_error(labels, found))
        hidden = baselines.gaussian_hmm(series, count, seed)
        yield "Gaussian HMM, the same K", "macro F1", macro_f1(labels, hidden)


def turning_digits(bench: Bench) -> Scores:
    random = np.random.default_rng(1)
    turns = (random.random((400, 40)) < 0.1) * random.integers(1, 4, (400, 40))
    moves = (random.integers(4, size=(400, 1)) + turns.cumsum(1)) % 4
    for _, run in bench.runs("--data", file := bench.digits(moves), "--policies", 4):
        yield from agreement(moves.ravel(), {"`pdvae`": run.segment(file).policy})


def auto(bench: Bench) -> Scores:
    for count in (2, 4, 6):
        file = bench.digits(np.random.default_rng(1).integers(count, size=(400, 1)).repeat(20, 1))
        for _ in bench.runs("--data", file, part=count):
            chosen = len(bench.results[-1]["metrics"]["policy_shares"])
            yield "`pdvae`", f"seeds right with {count} motions", chosen == count


CASES: dict[str, Callable[[Bench], Scores]] = {
    "basic_motions": basic_motions,
    "hapt": hapt,
    "hapt_auto": hapt_auto,
    "mice": mice,
    "mouse": mouse,
    "turning_digits": turning_digits,
    "auto": auto,
    "weizmann": weizmann,
}


def main() -> None:
    parser = arguments(__doc__, seeds=3)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    print_header("Data", "Method", "Result", "CPU, memory")
    for case in options.cases:
        bench = Bench(case, options)
        for method, result in summaries(CASES[case](bench), digits=2).items():
            print_row(case, method, result, cost_of(*bench.results) * ("`" in method))


if __name__ == "__main__":
    main()
