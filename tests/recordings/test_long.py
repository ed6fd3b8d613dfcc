"""Recordings that are worked through in blocks and pieces give what the whole gives."""

import subprocess
import sys
from unittest import mock

import numpy as np
import polars as pl
import pytest
from made_up_states import regimes

from seqdis.core import DataDescription, InputError, Sequences, train
from seqdis.core.data import on_disk
from seqdis.core.data.screening import outlier_notices, range_warnings
from seqdis.core.inference import pieces
from seqdis.core.pass_progress import watched_by

X = regimes("both", 3, 60, 3, seed=0, steps=7000)[0][:6000]
FAULTY = X.copy()
# A channel is dead for several pieces, then all are, and later a stretch has other units.
FAULTY[900:3300, 1], FAULTY[3990:4020], FAULTY[4990:5100] = np.nan, np.nan, 9 * X[4990:5100]
FAULTY[[2500, 5800], 0] = -9999


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out = tmp_path_factory.mktemp("long")
    return train(data=X[:1500], policies=3, generator=False, out=out)


@pytest.fixture
def shrink(monkeypatch):
    def apply():
        monkeypatch.setattr(on_disk, "MAX_BYTES_IN_MEMORY", 1000)
        monkeypatch.setattr(on_disk, "BLOCK_VALUES", 700)
        monkeypatch.setattr(pieces, "MAX_STEPS_AT_ONCE", 1001)

    return apply


def test_pieces_give_the_labels_bouts_and_warnings_of_the_whole(run, shrink):
    data = Sequences.from_arrays([X[:300], FAULTY, X[:77], X[300:600]])

    def results():
        found, ranges = run.segment(data), run.description.ranges
        said = *range_warnings(data, ranges), *outlier_notices(data, ranges)
        return found, found.columns() | {"bouts": np.c_[*found.bouts().columns().values()]}, said

    (_, whole, said), shares, told = results(), run.encode(data).probability, []
    shrink()
    with watched_by(lambda _, share: told.append(share)):
        found, pieced, said_in_blocks = results()
    assert on_disk.mapping_of(found.probability) is not None
    assert len(told) > 6 and told == sorted(told) and told[-1] == 1
    assert len(said) == 2 and said_in_blocks == said
    for name, column in whole.items():
        np.testing.assert_allclose(pieced[name], column, atol=1e-5, err_msg=name)
    np.testing.assert_allclose(run.encode(data).probability, shares, atol=1e-5)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_result_is_written_in_pieces(suffix, run, shrink, command):
    np.save("x.npy", np.stack([X[:3000], FAULTY[3000:]]))
    whole = command("segment", run.path, "--data", "x.npy", "--out", f"a.{suffix}", "--json").json
    shrink()
    told = command("segment", run.path, "--data", "x.npy", "--out", f"b.{suffix}", "--json").json
    assert told == whole | {"out": f"b.{suffix}", "missing": pytest.approx(whole["missing"])}
    one, other = (getattr(pl, f"read_{suffix}")(f"{name}.{suffix}") for name in "ab")
    assert one.schema == other.schema
    np.testing.assert_allclose(other.to_numpy(), one.to_numpy(), atol=1e-5)


def test_labelling_imports_none_of_what_only_training_needs(run):
    script = (
        "import sys; from seqdis.core import load; load(sys.argv[1]).segment(); "
        "print(*{'sklearn', 'scipy.stats', 'scipy.signal'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, run.path]).split() == []


def test_blocks_measure_the_training_data_as_the_whole_does(shrink):
    values = np.c_[FAULTY[:4900], 1e9 + X[:4900, 0], np.arange(4900) % 997 == 0]
    data = Sequences.from_array(values[None])
    whole = DataDescription.of(data)
    shrink()
    found, tame = DataDescription.of(data), np.where(values == -9999, np.nan, values)
    np.testing.assert_allclose(found.offset, np.nanmean(tame, 0))
    np.testing.assert_allclose(found.scale, np.nanstd(tame, 0), rtol=1e-6)
    assert found.measured.low == tuple(np.nanmin(tame, 0))
    assert found.measured.high == tuple(np.nanmax(tame, 0))
    assert found.measured.quietest == pytest.approx(whole.measured.quietest)


def test_reading_a_mapped_array_keeps_the_changes_that_its_file_lacks(tmp_path):
    np.save(tmp_path / "x.npy", X)
    private = np.load(tmp_path / "x.npy", mmap_mode="c")
    private[:] = 7
    assert all((block == 7).all() for _ in range(2) for block in on_disk.blocks(private))


def test_a_full_disk_names_the_folder_to_change(monkeypatch):
    full = mock.Mock(side_effect=OSError(28, "No space left on device"))
    monkeypatch.setattr(on_disk.SpooledTemporaryFile, "write", full)
    with pytest.raises(InputError, match=r"No space left.*TMPDIR"):
        on_disk.concatenated([X])
