"""Discovery on 17 public sets, each by a ranker that was trained without that whole domain.

`--peers` adds other methods, on the sets whose series are short enough for them. It needs:
uv run --group peers --with tsseg python benchmarks/states.py --peers
What is already in --out is reused.
"""

import argparse
import json
import time
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from itertools import pairwise
from pathlib import Path

import numpy as np
from made_up_states import regimes
from measured import arguments, print_header, print_row
from safetensors.numpy import save_file
from sklearn.metrics import adjusted_mutual_info_score
from state_methods import PEERS
from state_prior import Problem
from state_sets import BENCHMARKS, OTHERS, problems
from train_ranker import examples, trained

from seqdis.core.data.sequences import Array
from seqdis.seqvae.policies.discovery.discover import discover
from seqdis.seqvae.policies.discovery.ranker import Ranker
from seqdis.seqvae.policies.discovery.selection import Request

_FOR_PEERS = ("tssb", "mocap", "skab", "actrectut")
_SETS, _FOLDS = (*BENCHMARKS, *OTHERS), 4


def covering(labels: Array, found: Array) -> float:
    """Return the mean, by length, of each true segment's best Jaccard index with a found one."""
    true, cut = (np.r_[0, np.flatnonzero(np.diff(one)) + 1, len(one)] for one in (labels, found))
    total = 0.0
    for start, stop in pairwise(true):
        shared = np.minimum(cut[1:], stop) - np.maximum(cut[:-1], start)
        either = np.maximum(cut[1:], stop) - np.minimum(cut[:-1], start)
        total += (stop - start) * np.max(shared / either)
    return total / len(labels)


def _ami(labels: Array, found: Array) -> float:
    return float(adjusted_mutual_info_score(labels[labels >= 0], found[labels >= 0]))


def ours(problem: Problem, ranker: Ranker) -> dict[str, float]:
    x, labels = np.concatenate(problem.recordings, dtype=np.float32), problem.labels
    lengths = np.array([*map(len, problem.recordings)])
    fit = partial(discover, x, lengths, np.arange(len(lengths)), ranker=ranker)
    started = time.process_time()
    found = fit(request=Request())
    paths = [found.label(x, lengths).path]
    seconds = time.process_time() - started
    paths += [found.label(x, lengths, level).path for level in range(1, len(found.levels))]
    told = fit(request=Request(policies=len(np.unique(labels[labels >= 0])), levels=1))
    return {
        "AMI": _ami(labels, paths[0]),
        "Best level": max(_ami(labels, path) for path in paths),
        "K given": _ami(labels, told.label(x, lengths).path),
        "Covering": covering(labels[labels >= 0], paths[0][labels >= 0]),
        "CPU s": seconds,
    }


def theirs(problem: Problem, method: Callable[[Array, int], Array]) -> dict[str, float]:
    started = time.process_time()
    found = method(problem.recordings[0], len(np.unique(problem.labels)))
    seconds, labels = time.process_time() - started, problem.labels
    return {"AMI": _ami(labels, found), "Covering": covering(labels, found), "CPU s": seconds}


def chosen(options: argparse.Namespace, domain: str) -> list[Problem]:
    return problems(options.data, domain)[:: options.every]


def _means(record: Path, measured: Iterable[dict[str, float]]) -> dict[str, float]:
    if not record.exists():
        record.write_text(json.dumps([*measured]))
    rows = json.loads(record.read_text())
    return {name: float(np.mean([row[name] for row in rows])) for name in rows[0]}


def _compare(options: argparse.Namespace, folder: Path) -> None:
    print_header("Set", "Method", "AMI", "Covering", "CPU s")
    for name, method in PEERS.items():
        theirs(Problem([(own := regimes("both", 3, 200, 2, seed=0))[0]], own[1]), method)
        for domain in sorted(set(options.sets) & set(_FOR_PEERS)):
            rows = (theirs(problem, method) for problem in chosen(options, domain))
            means = _means(folder / f"{domain}-{options.every}-{name}.json", rows)
            print_row(domain, name, *(f"{one:.3f}" for one in means.values()))


def main() -> None:
    parser = arguments(__doc__, seeds=1)
    parser.add_argument("--sets", nargs="+", choices=_SETS, default=_SETS)
    parser.add_argument("--peers", action="store_true")
    parser.add_argument("--every", type=int, default=1, help="take one series in so many")
    options, rows = parser.parse_args(), {}
    (folder := options.out / "states").mkdir(parents=True, exist_ok=True)
    every = cache(partial(examples, options))

    def measure(domain: str) -> Iterator[dict[str, float]]:
        left_out = _SETS[_SETS.index(domain) % _FOLDS :: _FOLDS]
        if not (file := folder / f"without-{'-'.join(left_out)}.safetensors").exists():
            save_file(trained([one for one in every() if one.domain not in left_out]).tensors, file)
        for problem in chosen(options, domain):
            yield ours(problem, Ranker.load(file))

    # Compilation is not timed.
    x, labels = regimes("both", 3, 200, 2, seed=0)
    print_header("Set", *ours(Problem([x], labels), Ranker.load()))
    for domain in options.sets:
        rows[domain] = [
            *_means(folder / f"{domain}-{options.every}.json", measure(domain)).values()
        ]
        print_row(domain, *(f"{one:.3f}" for one in rows[domain]))
    for name, sets in ("Mean of the benchmarks", BENCHMARKS), ("Mean of the others", OTHERS):
        if own := [rows[one] for one in sets if one in rows]:
            print_row(name, *(f"{one:.3f}" for one in np.mean(own, 0)))
    if options.peers:
        _compare(options, folder)


if __name__ == "__main__":
    main()
