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
from measured import arguments, cost_of, measured_training, print_header, print_row
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_mutual_info_score as ami
from sklearn.metrics import normalized_mutual_info_score as nmi
from sklearn.metrics.cluster import contingency_matrix

from seqdis.core import Run, load
from seqdis.core.data.sequences import Array
from seqdis.data.moving.clips import shifted
from seqdis.data.moving.components import MovingConfig
from seqdis.data.moving.digits import moving_digits
from seqdis.seqvae.policy_metrics.confounds import arena_cells

# A method, a measure, and its value for one seed.
Scores = Iterator[tuple[str, str, float]]
MOVES = torch.tensor([[0, -2], [0, 2], [-2, 0], [2, 0], [2, 2], [-2, -2]])


class Bench:
    """Trains for one case, and remembers what that cost."""

    def __init__(self, case: str, options: argparse.Namespace) -> None:
        self.case, self.data, self.out, self.seeds = case, options.data, options.out, options.seeds
        self.results: list[dict[str, Any]] = []

    def runs(self, *options: object, part: object = "") -> Iterator[tuple[int, Run]]:
        for seed in range(self.seeds):
            folder = self.out / f"{self.case}{part}-{seed}"
            self.results.append(measured_training(folder, *options, "--seed", seed))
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


def span_of(run: Run) -> int:
    return int(run.model.get_submodule("route.scout").get_extra_state()[1])


def basic_motions(bench: Bench) -> Scores:
    file = bench.data / "timeseries/basic_motions.csv"
    for seed, run in bench.runs("--data", file, "--policies", 4):
        series = baselines.standardised(run, sequences := run.read(file))
        pooled = [one.mean(0) for one in baselines.statistics(series, span_of(run))]
        found = {
            "`pdvae`": run.encode(sequences).arrays_by_name()["policy"],
            "k-means, moments": baselines.k_means(baselines.moments(series), 4, seed),
            "k-means, the scout's statistics": baselines.k_means(pooled, 4, seed),
        }
        yield from agreement(np.asarray(sequences.labels), found)


def hapt(bench: Bench) -> Scores:
    file = bench.data / "pose/hapt/hapt_waist_acc.csv"
    for seed, run in bench.runs("--data", file, "--policies", 6):
        series = baselines.standardised(run, sequences := run.read(file))
        labels = np.asarray(sequences.step_labels)
        names, counts = np.unique(labels[labels != ""], return_counts=True)
        common = np.isin(labels, names[np.argsort(counts)[-6:]])
        local = np.concatenate(baselines.statistics(series, span_of(run)))
        found = {
            "`pdvae`": run.segment(sequences).policy,
            "k-means, moments": baselines.window_k_means(series, 6, seed),
            "Gaussian HMM": baselines.gaussian_hmm(series, 6, seed),
            "k-means, the scout's statistics": baselines.k_means(local, 6, seed),
        }
        yield from agreement(labels[common], {name: path[common] for name, path in found.items()})


def factors(bench: Bench) -> Scores:
    file = bench.data / f"timeseries/{bench.case}.csv"
    for seed, run in bench.runs("favae", "--data", file):
        series = baselines.standardised(run, sequences := run.read(file))
        labels = np.asarray(sequences.labels)
        features = {
            "k-means, `favae` factors": run.encode(sequences).arrays_by_name()["mean"],
            "k-means, raw": baselines.resampled(series),
            "k-means, moments": baselines.moments(series),
        }
        count = len(np.unique(labels))
        found = {name: baselines.k_means(each, count, seed) for name, each in features.items()}
        yield from agreement(labels, found)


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


def turning_digits(bench: Bench) -> Scores:
    random = np.random.default_rng(1)
    turns = (random.random((400, 40)) < 0.1) * random.integers(1, 4, (400, 40))
    moves = (random.integers(4, size=(400, 1)) + turns.cumsum(1)) % 4
    for _, run in bench.runs("--data", file := bench.digits(moves), "--policies", 4):
        yield from agreement(moves.ravel(), {"`pdvae`": run.segment(file).policy})


def auto(bench: Bench) -> Scores:
    for count in (2, 4, 6):
        file = bench.digits(np.random.default_rng(1).integers(count, size=(400, 1)).repeat(20, 1))
        # K is settled when the scout ends, so the later stages are cut short.
        for _ in bench.runs("--data", file, "--set", "train.steps=10", part=count):
            chosen = len(bench.results[-1]["metrics"]["policy_shares"])
            yield "`pdvae`", f"seeds right with {count} motions", chosen == count


CASES: dict[str, Callable[[Bench], Scores]] = {
    "basic_motions": basic_motions,
    "hapt": hapt,
    "japanese_vowels": factors,
    "libras": factors,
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
        table: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        for method, measure, value in CASES[case](bench):
            table[method][measure].append(value)
        for method, measures in table.items():
            cells = [f"{name} {np.mean(v):.2f} ± {np.std(v):.2f}" for name, v in measures.items()]
            print_row(case, method, "; ".join(cells), cost_of(*bench.results) * ("`" in method))


if __name__ == "__main__":
    main()
