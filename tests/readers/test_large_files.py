"""A file that is read in pieces, and kept on disk, gives what it gives when it is read whole."""

import gzip
from datetime import datetime, timedelta

import attrs
import numpy as np
import polars as pl
import pytest

from seqdis.core import InputError
from seqdis.core.data import on_disk
from seqdis.data.readers import cells, table_files
from seqdis.data.readers.text import body

ROWS = 3000
ROW = np.arange(ROWS)
NOISE = np.random.default_rng(0).normal(size=(6, ROWS)).round(3)
PLAIN = pl.DataFrame({"time_s": ROW / 50, "a": NOISE[0], "b": NOISE[1]})
START = datetime(2024, 3, 1, 23, 40)
MOMENTS = [START + timedelta(seconds=int(second)) for second in ROW]
POINTS = {
    f"{part}_{axis}": NOISE[2 * place + turn] + 9 * place + ROW / 10
    for place, part in enumerate(("nose", "neck", "tail"))
    for turn, axis in enumerate("xy")
}


def late(value, otherwise=None):
    return pl.Series([value if row > 2500 else otherwise for row in ROW])


TABLES = {
    "plain": PLAIN,
    "no time": PLAIN.drop("time_s"),
    # So many that some fall on a seam.
    "gaps": PLAIN.with_columns(time_s=ROW / 50 + ROW // 12),
    "dates": PLAIN.drop("time_s").with_columns(when=pl.Series(MOMENTS).dt.to_string("%F %T")),
    "midnight": PLAIN.drop("time_s").with_columns(time=pl.Series(MOMENTS).dt.to_string("%T")),
    "bursts": PLAIN.with_columns(time_s=ROW // 4 / 10),
    "skipped frames": PLAIN.drop("time_s").with_columns(frame=ROW + ROW // 3),
    "sequences": PLAIN.with_columns(
        sequence=pl.Series(["s10", "s2", "a long name"]).gather(ROW // 1000),
        label=pl.Series(["x", "yy", "x"]).gather(ROW // 1000),
        time_s=ROW % 1000 / 50,
    ),
    "turns": PLAIN.with_columns(subject=ROW % 3, time_s=ROW // 3 / 50),
    "a sequence comes back": PLAIN.with_columns(sequence=ROW // 1000 % 2),
    "two rates": PLAIN.with_columns(sequence=ROW // 2000, time_s=ROW / (50 + 50 * (ROW < 2000))),
    "a label that changes late": PLAIN.with_columns(activity=late("running", "rest")),
    "late labels": PLAIN.with_columns(label=late("run")),
    "late notes": PLAIN.with_columns(note=late("hello"), c=late(1.5, 0.5), same=1, n=ROW),
    "untracked": PLAIN.with_columns(track=pl.Series([None, "a", "b"]).gather(ROW % 3)),
    "poses": pl.DataFrame(POINTS).with_columns(
        frame=ROW, nose_likelihood=late(0.1, 0.9), neck_likelihood=0.9, tail_likelihood=0.9
    ),
}


@pytest.fixture
def shrink(monkeypatch):
    """Make a few thousand rows large. Unless `whole_allowed`, nothing can be read whole."""

    def apply(whole_allowed=False):
        monkeypatch.setattr(table_files, "MAX_BYTES_READ_WHOLE", 0)
        monkeypatch.setattr(table_files, "PIECE_CELLS", 1000)
        monkeypatch.setattr(body, "PIECE_CELLS", 1000)
        monkeypatch.setattr(body, "_BLOCK", 1000)
        monkeypatch.setattr(on_disk, "MAX_BYTES_IN_MEMORY", 1000)
        monkeypatch.setattr(on_disk, "BLOCK_VALUES", 700)
        if not whole_allowed:
            monkeypatch.setattr(cells, "MAX_TABLE_BYTES", 0)

    return apply


def assert_same(pieces, whole):
    assert on_disk.mapping_of(whole.values) is None
    assert sorted(pieces.notices) == sorted(whole.notices)
    for name, expected in attrs.asdict(whole, recurse=False).items():
        if name == "notices":
            continue
        np.testing.assert_array_equal(getattr(pieces, name), expected, err_msg=name)


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
@pytest.mark.parametrize("name", TABLES)
def test_a_table_in_pieces_is_the_whole(name, suffix, read, shrink, tmp_path):
    getattr(TABLES[name], f"write_{suffix[1:]}")(path := tmp_path / f"t{suffix}")
    whole = read(path)
    shrink()
    assert_same(read(path), whole)


def test_a_zipped_table_keeps_its_preamble_commas_groups_and_footer(read, shrink, tmp_path):
    table = TABLES["sequences"].write_csv(separator=";", decimal_comma=True)
    text = f"Logger 7\n\n{table}\nEnd of the recording\n"
    (path := tmp_path / "t.csv.gz").write_bytes(gzip.compress(text.encode()))
    whole = read(path, split_by="label")
    shrink()
    assert_same(pieces := read(path, split_by="label"), whole)
    assert pieces.groups.tolist() == ["x", "yy", "x"]
    assert on_disk.mapping_of(pieces.values) is not None


def test_a_folder_is_joined_on_disk(read, shrink, tmp_path):
    for name in ("plain", "gaps", "late labels", "sequences"):
        TABLES[name].write_csv(tmp_path / f"{name}.csv")
    whole = read(tmp_path)
    shrink()
    assert_same(pieces := read(tmp_path), whole)
    assert on_disk.mapping_of(pieces.values) is not None


def test_rows_out_of_order_are_read_whole_or_refused(read, shrink, tmp_path):
    pl.concat([PLAIN[1500:], PLAIN[:1500]]).write_csv(path := tmp_path / "t.csv")
    shrink(whole_allowed=True)
    np.testing.assert_array_equal(read(path).values, NOISE[:2].T)
    shrink()
    with pytest.raises(InputError, match=r"after row 1\d+: the time goes back.*past the limit"):
        read(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"a": late("oops", "1.5")}, "row 2503, column 'a': 'oops' is not a number"),
        ({"time_s": (ROW - (ROW > 2500)) / 50}, "row 2503, column 'time_s': the time 50.0 repeats"),
    ],
)
def test_a_late_fault_is_named_by_its_row(change, message, read, shrink, tmp_path):
    PLAIN.with_columns(**change).write_csv(path := tmp_path / "t.csv")
    shrink(whole_allowed=True)
    with pytest.raises(InputError, match=message):
        read(path)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("shape", [(ROWS, 6), (3, 1000, 6)])
def test_arrays_stay_on_disk_and_outlive_their_file(shape, order, read, shrink, tmp_path):
    x = np.array(NOISE.T.reshape(shape), ">f4", order=order)
    np.save(tmp_path / "x.npy", x)
    np.savez_compressed(tmp_path / "x.npz", x=x)
    shrink()
    for path in (tmp_path / "x.npy", tmp_path / "x.npz"):
        values = read(path).values
        path.write_bytes(b"")
        assert on_disk.mapping_of(values) is not None
        np.testing.assert_array_equal(values, NOISE.T.astype(np.float32), strict=True)
