"""seqdis and its peers on the public benchmarks of state detection, with no labels.

It needs the peers: uv run --group peers python benchmarks/states.py
Every third series, by name, was set aside while the method was developed. A result that is
already in --out is reused.
"""

import json
import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
from made_up_states import regimes
from measured import arguments, print_header, print_row
from sklearn.metrics import adjusted_mutual_info_score
from state_methods import METHODS

from seqdis.core.data.sequences import Array

BENCHMARKS = ("tssb", "mocap", "skab", "actrectut")


def series(data: Path, benchmark: str) -> Iterator[tuple[str, Array, Array, bool]]:
    """Yield each one's name, values and labels, and whether it was set aside."""
    for index, file in enumerate(sorted((data / "states" / benchmark).glob("*.npz"))):
        with np.load(file) as arrays:
            yield file.stem, arrays["x"], arrays["labels"], index % 3 == 2


def covering(labels: Array, found: Array) -> float:
    """Return the mean, by length, of each true segment's best Jaccard index with a found one."""
    true, cut = (np.r_[0, np.flatnonzero(np.diff(one)) + 1, len(one)] for one in (labels, found))
    total = 0.0
    for start, stop in pairwise(true):
        shared = np.minimum(cut[1:], stop) - np.maximum(cut[:-1], start)
        either = np.maximum(cut[1:], stop) - np.minimum(cut[:-1], start)
        total += (stop - start) * np.max(shared / either)
    return total / len(labels)


def measure(method: str, x: Array, labels: Array, record: Path) -> dict[str, float]:
    if not record.exists():
        started = time.process_time()
        found = METHODS[method](x, len(np.unique(labels)))
        seconds = time.process_time() - started
        scores = adjusted_mutual_info_score(labels, found), covering(labels, found), seconds
        record.parent.mkdir(parents=True, exist_ok=True)
        record.write_text(json.dumps(dict(zip(("ami", "covering", "cpu"), scores, strict=True))))
    return json.loads(record.read_text())


def main() -> None:
    parser = arguments(__doc__, seeds=1)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--benchmarks", nargs="+", choices=BENCHMARKS, default=BENCHMARKS)
    options = parser.parse_args()
    published = pl.read_csv(options.data / "states/published_ami.csv")
    # Imports and compilation are not timed.
    for method in options.methods:
        METHODS[method](regimes("both", 3, 200, 2, seed=0)[0][:1500], 3)
    print_header("Benchmark", "Method", "AMI", "AMI, set aside", "Covering", "CPU s")
    for benchmark in options.benchmarks:
        given = list(series(options.data, benchmark))
        aside = {name for name, *_, is_aside in given if is_aside}
        for method in options.methods:
            folder = options.out / "states" / benchmark / method
            table = pl.DataFrame(
                {"series": name, **measure(method, x, labels, folder / f"{name}.json")}
                for name, x, labels, _ in given
            )
            rest = _mean(table["covering"]), f"{table['cpu'].sum():.0f}"
            print_row(benchmark, method, *_means(table, "ami", aside), *rest)
        own = published.filter(benchmark=benchmark)
        for method in own.columns[2:]:
            if own[method].is_not_null().any():
                print_row(benchmark, f"{method}, published", *_means(own, method, aside), "", "")


def _means(table: pl.DataFrame, column: str, aside: set[str]) -> tuple[str, str]:
    return _mean(table[column]), _mean(table.filter(pl.col("series").is_in(aside))[column])


def _mean(values: pl.Series) -> str:
    return f"{np.mean(values.drop_nulls().to_list()):.3f}" if len(values) else ""


if __name__ == "__main__":
    main()
