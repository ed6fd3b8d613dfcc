"""`refine --examples` from a few labelled bouts, beside extra trees on the same bouts.

A score is the macro F1 over the labelled steps of all bouts of which no part was shown. A step that
stays unnamed counts as missed. Draw n has seed n, and all draws refine the run of seed 0.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import polars as pl
from measured import arguments, measured_training, print_header, print_row, summaries
from recording_baselines import frame_differences, standardised
from scipy.ndimage import uniform_filter1d
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import f1_score

from seqdis.core import Run, Sequences, load
from seqdis.core.data.sequences import Array

# A row of the table, a column, and its value in one draw.
Scores = Iterator[tuple[str, str, float]]
_LONGEST_SECONDS = 2
_PROPOSED = 20


class Study:
    """Labelled recordings and a run of them. Examples are (B, 2) first steps and stops."""

    def __init__(self, options: argparse.Namespace, name: str, file: str, *flags: object) -> None:
        self.file, self.out = options.data / file, options.out / f"{name}-taught"
        folder = options.out / f"{name}-0"
        measured_training(folder, "--data", self.file, *flags, "--no-generator", "--seed", 0)
        self.run = load(folder)
        self.data = data = self.run.read(self.file)
        whole = data.step_labels is None
        self.labels = np.asarray(
            np.repeat(np.asarray(data.labels), data.lengths) if whole else data.step_labels
        )
        changes = np.flatnonzero(self.labels[1:] != self.labels[:-1]) + 1
        edges = np.unique(np.r_[data.starts, changes, len(self.labels)])
        self.bouts = np.c_[edges[:-1], edges[1:]]
        self.bout = np.arange(len(self.bouts)).repeat(np.diff(edges))
        self.times = data.positions if data.times is None else data.times
        self.seconds = 0.0

    def drawn(self, each: int, longest: int, seed: int) -> Array:
        """Draw bouts of each label. A larger draw holds the smaller ones of its seed."""
        random, names = np.random.default_rng(seed), self.labels[self.bouts[:, 0]]
        own = (np.flatnonzero(names == name) for name in np.unique(names[names != ""]))
        chosen = np.concatenate([random.permutation(one)[:each] for one in own])
        return middles(self.bouts[chosen], longest)

    def taught(self, examples: Array, seed: int) -> Run:
        first, stop = examples.T
        table = {
            "sequence": self.data.ids[self.data.owners(first)],
            "start": self.times[first],
            "end": self.times[stop - 1],
            "name": self.labels[first],
        }
        started = time.process_time()
        run = self.run.refine(examples=table, proposals=60, seed=seed, out=self.out, overwrite=True)
        self.seconds = time.process_time() - started
        return run

    def names(self, run: Run) -> Array:
        return np.array(run.policy_names)[run.segment(self.data).policy]

    def corrected(self, run: Run, longest: int) -> tuple[Array, int]:
        """Answer proposals as a user would. Also return how many had to be looked at.

        Each is cut to the labelled bout that it overlaps most. One with no label is deleted.
        """
        examples, looked = list[tuple[int, int]](), 0
        owners = self.data.ids.astype(str).repeat(self.data.lengths)
        proposals = pl.read_csv(run.path / "proposals.csv")
        for sequence, start, end in proposals.select("sequence", "start", "end").rows():
            within = (owners == sequence) & (self.times >= start) & (self.times <= end)
            steps, looked = np.flatnonzero(within & (self.labels != "")), looked + 1
            if steps.size:
                own = steps[self.bout[steps] == np.bincount(self.bout[steps]).argmax()]
                examples.append((own[0], own[-1] + 1))
            if len(examples) == _PROPOSED:
                break
        return middles(np.array(examples), longest), looked

    def unshown(self, examples: Array) -> Array:
        return (self.labels != "") & ~np.isin(self.bout, self.bout[examples[:, 0]])

    def f1(self, names: Array, steps: Array) -> float:
        truth = self.labels[steps]
        return f1_score(truth, names[steps], labels=np.unique(truth), average="macro")

    def beside_trees(
        self, row: str, run: Run, names: Array, examples: Array, features: Array
    ) -> Scores:
        steps, shown = self.unshown(examples), np.concatenate([np.arange(*one) for one in examples])
        trees = ExtraTreesClassifier(200, class_weight="balanced", random_state=0)
        guessed = trees.fit(features[shown], self.labels[shown]).predict(features)
        yield row, "macro F1", self.f1(names, steps)
        yield row, "extra trees", self.f1(guessed, steps)
        yield row, "right", np.mean(names[steps] == self.labels[steps])
        yield row, "right by trees", np.mean(guessed[steps] == self.labels[steps])
        if expected := run.refinements[-1].expected_f1:
            yield row, "expected", float(np.mean([*expected.values()]))
        yield row, "unnamed", np.mean(names[steps] == "")
        yield row, "CPU seconds", self.seconds


def middles(bouts: Array, longest: int) -> Array:
    first = bouts[:, 0] + np.maximum(bouts[:, 1] - bouts[:, 0] - longest, 0) // 2
    return np.c_[first, np.minimum(first + longest, bouts[:, 1])]


def windowed(run: Run, data: Sequences, widths: tuple[int, ...]) -> Array:
    """Return the means of the channels and of their log speeds, in windows of these widths."""

    def of(series: Array) -> Array:
        both = np.c_[series, np.log(np.abs(np.gradient(series, axis=0)) + 0.01)]
        return np.hstack([uniform_filter1d(both, width, axis=0) for width in widths])

    return np.concatenate([of(series) for series in standardised(run, data)])


def mice(options: argparse.Namespace) -> Scores:
    study = Study(options, "mice", "pose/mice_3d", "--align", "neck,anus", "--fps", 20)
    features, longest = windowed(study.run, study.data, (5, 21)), 20 * _LONGEST_SECONDS
    for seed in range(options.seeds):
        for each in (20, 5):
            run = study.taught(few := study.drawn(each, longest, seed), seed)
            yield from study.beside_trees(f"{each} of each", run, study.names(run), few, features)
        answers, looked = study.corrected(run, longest)
        both = np.r_[few, answers], study.drawn(10, longest, seed)
        steps = study.unshown(np.concatenate(both))
        proposed, drawn = (study.f1(study.names(study.taught(one, seed)), steps) for one in both)
        row = "5 of each, and 20 proposed"
        yield row, "macro F1", proposed
        yield row, "10 of each instead", drawn
        yield row, "draws won", proposed > drawn
        yield row, "proposals looked at", looked


def hapt(options: argparse.Namespace) -> Scores:
    study = Study(options, "hapt_auto", "pose/hapt/hapt_waist_acc.csv")
    features = windowed(study.run, study.data, (25, 101))
    for seed in range(options.seeds):
        run = study.taught(few := study.drawn(3, 50 * _LONGEST_SECONDS, seed), seed)
        yield from study.beside_trees("3 of each", run, study.names(run), few, features)
        yield "3 of each", "labels left to score", len(set(study.labels[study.unshown(few)]))


def weizmann(options: argparse.Namespace) -> Scores:
    study = Study(
        options, "weizmann-followed", "weizmann", "--policies", 10, "--ignore", "direction"
    )
    people = np.array([Path(name).name.split("_")[0] for name in study.data.ids])
    features, truth = frame_differences(study.data), np.asarray(study.data.labels)
    for seed, person in enumerate(np.unique(people)[: options.seeds]):
        own, row = people == person, "one person's clips"
        run = study.taught(study.bouts[own], seed)
        names = np.array(run.policy_names)[run.encode(study.data).arrays_by_name()["policy"]]
        trees = ExtraTreesClassifier(200, random_state=0).fit(features[own], truth[own])
        yield row, "macro F1", study.f1(study.names(run), study.unshown(study.bouts[own]))
        yield row, "clips right", np.mean((names == truth)[~own])
        yield row, "clips right by trees", trees.score(features[~own], truth[~own])
        yield row, "clips unnamed", np.mean(names[~own] == "")
        yield row, "CPU seconds", study.seconds


CASES: dict[str, Callable[[argparse.Namespace], Scores]] = {
    "mice": mice,
    "hapt": hapt,
    "weizmann": weizmann,
}


def main() -> None:
    parser = arguments(__doc__, seeds=5)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    print_header("Data", "Examples", "Result")
    for case in options.cases:
        for row, result in summaries(CASES[case](options), digits=3).items():
            print_row(case, row, result)


if __name__ == "__main__":
    main()
