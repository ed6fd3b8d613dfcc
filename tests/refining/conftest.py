from typing import NamedTuple

import numpy as np
import polars as pl
import pytest

from seqdis.core import train

NAMES = ("rest", "doze", "walk", "run")
# Two pairs, so that two policies are sound too.
LEVELS = np.array([[0, 0], [0, 1], [4, 0], [4, 1.0]])


class Study(NamedTuple):
    """Two recordings whose times count by tens from 1000, the state of each row, and a run."""

    file: object
    table: pl.DataFrame
    states: np.ndarray
    run: object

    def examples(self, states, each=3, skip=0):
        """Return the first bouts of these states, less two steps at either end."""
        bouts = self.table.group_by(
            pl.col("label").rle_id().alias("bout"), maintain_order=True
        ).agg(
            pl.col("sequence").first(),
            start=pl.col("time").min() + 20,
            end=pl.col("time").max() - 20,
            name=pl.col("label").first(),
        )
        own = [bouts.filter(name=NAMES[state]).slice(skip, each) for state in states]
        return pl.concat(own).drop("bout")

    def policies(self, run):
        return run.segment(self.file).policy

    def names(self, run):
        return run.segment(self.file).columns()["name"]

    def policy_of(self, state):
        return int(np.bincount(self.policies(self.run)[self.states == state]).argmax())


@pytest.fixture(scope="package")
def study(tmp_path_factory):
    random, folder = np.random.default_rng(0), tmp_path_factory.mktemp("study")
    lengths = random.integers(20, 40, 40)
    states = (random.integers(1, 4, 40).cumsum() % 4).repeat(lengths)
    values = LEVELS[states] + 0.1 * random.normal(size=(len(states), 2))
    sizes = [lengths[:20].sum(), lengths[20:].sum()]
    table = pl.DataFrame(
        {
            "sequence": np.repeat(["ann", "bob"], sizes),
            "time": np.concatenate([1000 + 10 * np.arange(size) for size in sizes]),
            "x": values[:, 0],
            "y": values[:, 1],
            "label": np.array(NAMES)[states],
        }
    )
    table.write_csv(file := folder / "study.csv")
    run = train(data=file, policies=4, generator=False, out=folder / "run", device="cpu")
    return Study(file, table, states, run)
