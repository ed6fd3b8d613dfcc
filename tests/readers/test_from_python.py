import numpy as np
import pandas as pd
import pytest
import torch
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader, IterableDataset, SubsetRandomSampler, TensorDataset

from seqdis.core.config.resolve import IN_MEMORY, resolve_data
from seqdis.core.reading.dataset import open_dataset
from seqdis.core.reading.in_memory import in_memory

X, Y = torch.arange(7 * 12 * 3.0).reshape(7, 12, 3), torch.arange(7) % 2


class Stream(IterableDataset):
    def __iter__(self):
        return ({"x": x, "label": y} for x, y in zip(X, Y, strict=True))


def test_an_array_of_one_or_two_axes_is_one_series():
    assert np.array_equal(in_memory(X[0].numpy()), X[:1])
    assert np.array_equal(in_memory(X[0, :, 0]), X[:1, :, :1])


@pytest.mark.parametrize(
    "loader",
    [
        DataLoader(TensorDataset(X, Y), batch_size=3, shuffle=True, drop_last=True),
        DataLoader(TensorDataset(X, Y), batch_size=None),
        DataLoader(TensorDataset(X, Y), batch_sampler=[[6, 5, 4], [0, 1, 2, 3]]),
        DataLoader(Stream(), batch_size=2),
    ],
    ids=["shuffled", "unbatched", "own batches", "stream"],
)
def test_a_loader_gives_its_series_once_and_in_order(loader):
    read = in_memory(loader)
    assert np.array_equal(read, X)
    assert read.labels.tolist() == Y.tolist()


def test_a_loader_keeps_its_subset_and_its_transform_but_not_its_padding():
    uneven = [x[: 5 + index] for index, x in enumerate(X)]
    loader = DataLoader(
        uneven,
        batch_size=2,
        sampler=SubsetRandomSampler([4, 1]),
        collate_fn=lambda batch: -pad_sequence(batch, batch_first=True),
    )
    read = in_memory(loader)
    assert read.lengths.tolist() == [6, 9]
    assert np.array_equal(read.values, -torch.cat([uneven[1], uneven[4]]))


@pytest.mark.parametrize("x", [X[..., 0], X[..., :1], X[:, None, :, 0]], ids=["T", "T1", "1T"])
def test_pairs_with_one_channel_are_series(x):
    read = in_memory(TensorDataset(x, Y))
    assert np.array_equal(read, X[..., :1])
    assert read.labels.tolist() == Y.tolist()


def test_a_sequence_may_be_spelled_as_its_steps():
    for spelled in (list, tuple):
        assert np.array_equal(in_memory([spelled(x.numpy()) for x in X]), X)


def test_bfloat16_is_read_as_float32():
    short = X.bfloat16()
    for data in (short, list(short), TensorDataset(short, Y.bfloat16())):
        assert np.array_equal(in_memory(data), short.float())


def test_a_list_of_numbers_is_one_series_and_a_masked_value_is_missing():
    assert np.array_equal(in_memory([1.0, 2, 4]), [[[1], [2], [4]]])
    masked = np.ma.masked_equal([1, -9999, 4], -9999)
    np.testing.assert_array_equal(in_memory(masked).values.ravel(), [1, np.nan, 4])


@pytest.fixture
def read_frame(installed):
    config = resolve_data({"data.source": IN_MEMORY}, installed)
    return lambda data: open_dataset(config, installed, data).sequences


def test_the_columns_of_a_pandas_frame_are_never_a_row_of_it(read_frame):
    levels = pd.MultiIndex.from_tuples([("acc", "x"), ("acc", "y"), ("gyr", "x")])
    for columns, first in (([400, 410, 420], "400"), (levels, "acc_x")):
        read = read_frame(pd.DataFrame(X[0].numpy(), columns=columns))
        assert (read.channels[0], read.values.tolist()) == (first, X[0].tolist())


def test_several_frames_are_matched_by_name_and_timed_by_their_index(read_frame):
    index = pd.to_timedelta(np.arange(12) * 20, unit="ms")
    first, second = (pd.DataFrame(x.numpy(), index, list("abc")) for x in X[:2])
    for data in ([first, second[list("cab")]], pd.concat([first, second], keys=[0, 1])):
        read = read_frame(data)
        assert np.array_equal(read, X[:2])
        assert (read.ids.tolist(), read.rate) == (["0", "1"], 50)
