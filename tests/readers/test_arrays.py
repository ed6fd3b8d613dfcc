import numpy as np
import polars as pl
import pytest
import torch
from torch.utils import data as torch_data

from seqdis.core import InputError
from seqdis.core.config.resolve import IN_MEMORY, resolve_data
from seqdis.core.reading import in_memory
from seqdis.core.reading.dataset import open_dataset

X = np.arange(24, dtype=np.float32).reshape(3, 4, 2)
TS = "# About\n@problemName a\n@classLabel true up 007\n@data\n1,2,3:4,?,6:up\n\n7,8:9,10:007\n"


@pytest.fixture
def wrap(installed):
    def run(data, **options):
        settings = {f"data.{key}": value for key, value in {"source": IN_MEMORY, **options}.items()}
        return open_dataset(resolve_data(settings, installed), installed, data).sequences

    return run


class Clips(torch_data.Dataset):
    def __len__(self):
        return 3

    def __getitem__(self, index):
        return {"x": torch.from_numpy(X[index % 3]), "label": index}


class Stream(torch_data.IterableDataset):
    def __iter__(self):
        return zip(X, range(3), strict=True)


class Endless(torch_data.IterableDataset):
    def __iter__(self):
        while True:
            yield X[0]


@pytest.mark.parametrize(
    "data", [Clips(), Stream(), torch_data.TensorDataset(torch.from_numpy(X), torch.arange(3))]
)
def test_any_torch_dataset_gives_sequences_and_labels(wrap, data):
    sequences = wrap(data)
    assert np.array_equal(sequences, X)
    assert sequences.labels.tolist() == [0, 1, 2]


def test_an_endless_dataset_is_refused(wrap, monkeypatch):
    monkeypatch.setattr(in_memory, "MAX_SEQUENCES", 100)
    with pytest.raises(InputError, match="past the limit of 100 sequences"):
        wrap(Endless())


def test_lists_may_hold_unequal_arrays_and_missing_values(wrap):
    sequences = wrap([X[0], torch.from_numpy(X[1, :2]), [[np.nan, 1.0]]])
    assert sequences.lengths.tolist() == [4, 2, 1]
    assert "1 values" in sequences.notices[0]
    with pytest.raises(InputError, match=r"sequence 1 is float32 of shape \(4, 1\)"):
        wrap([X[0], X[1, :, :1]])
    with pytest.raises(InputError, match="is not data"):
        wrap({"x": X})
    with pytest.raises(InputError, match=r"data.time applies to files and data frames"):
        wrap(X, time="t")


COLUMNS = {"who": ["b", "007", "b", "007"], "time": [1, 0, 0, 1], "a": [0.1, 2.0, 3.0, None]}


@pytest.mark.parametrize("library", ["polars", "pandas"])
def test_a_data_frame_is_a_table(wrap, library):
    sequences = wrap(pytest.importorskip(library).DataFrame(COLUMNS), sequence="who")
    assert sequences.ids.tolist() == ["007", "b"]
    np.testing.assert_array_equal(sequences.values.ravel(), [2, np.nan, 3, 0.1])


def test_the_index_of_pandas_counts_if_it_is_dates_or_frames_of_poses(wrap):
    pd = pytest.importorskip("pandas")
    dated = pd.DataFrame(X[0], index=pd.date_range("2024-03-01", periods=4, freq="100ms"))
    assert (wrap(dated).rate, wrap(dated).values.tolist()) == (10, X[0].tolist())
    assert wrap(pd.DataFrame(X[0])).values.tolist() == X[0].tolist()
    levels = [["net"], ["nose", "tail"], ["x", "y", "likelihood"]]
    columns = pd.MultiIndex.from_product(levels, names=["scorer", "bodyparts", "coords"])
    assert wrap(pd.DataFrame(X.reshape(4, 6), columns=columns)).body_parts == ("nose", "tail")


def test_a_lazy_frame_is_collected(wrap):
    assert wrap(pl.LazyFrame(COLUMNS), sequence="who").lengths.tolist() == [2, 2]


def test_npy_holds_many_sequences_or_one(read, tmp_path):
    np.save(tmp_path / "all.npy", X)
    assert np.array_equal(read(tmp_path / "all.npy"), X)
    (folder := tmp_path / "each").mkdir()
    np.save(folder / "a.npy", X[0])
    np.save(folder / "b.npy", X[1, :3])
    assert read(folder / "a.npy").lengths.tolist() == [4]
    assert dict(zip(read(folder).ids, read(folder).lengths, strict=True)) == {
        "a.npy": 4,
        "b.npy": 3,
    }


@pytest.mark.parametrize("x", [X[0], X[0].T, X[0, :, 0]])
def test_an_npz_may_hold_one_series_with_a_label_for_each_step(read, tmp_path, x):
    np.savez(tmp_path / "one.npz", x=x, labels=[1, 1, np.nan, 20])
    series = read(tmp_path / "one.npz")
    assert series.values.tolist() == X[0, :, : x.ndim].tolist()
    assert (series.ids.tolist(), series.step_labels.tolist()) == (["one.npz"], ["1", "1", "", "20"])
    np.savez(tmp_path / "one.npz", x=x, labels=[1, 2, 3])
    with pytest.raises(InputError, match=r"labels has shape \(3,\)"):
        read(tmp_path / "one.npz")


def test_npy_of_objects_or_cut_off_is_refused(read, read_text, tmp_path):
    np.save(tmp_path / "objects.npy", np.array([{}], dtype=object))
    np.save(tmp_path / "all.npy", X)
    with pytest.raises(InputError, match=r"objects.npy is cut off, or is not an .npy file"):
        read(tmp_path / "objects.npy")
    with pytest.raises(InputError, match=r"cut.npy is cut off"):
        read_text((tmp_path / "all.npy").read_bytes()[:-8], name="cut.npy")


@pytest.mark.parametrize(
    "content", [TS, "\ufeff" + TS.replace("\n", "\r\n").replace("@data", "@DATA")]
)
def test_the_uea_format(read_text, content):
    sequences = read_text(content, name="a.ts")
    np.testing.assert_array_equal(sequences.arrays()[0], [[1, 4], [2, np.nan], [3, 6]])
    assert (sequences.lengths.tolist(), sequences.labels.tolist()) == ([3, 2], ["up", "007"])


@pytest.mark.parametrize("line", ["1,2:up", "1,x:2,3:up", "1,2"])
def test_a_bad_line_of_the_uea_format_is_named(read_text, line):
    with pytest.raises(InputError, match=r"a.ts, line 8"):
        read_text(TS + line, name="a.ts")
