import numpy as np
import pytest
import torch
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader, IterableDataset, SubsetRandomSampler, TensorDataset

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
