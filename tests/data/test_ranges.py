"""The quick ways through many rows give what plain NumPy does."""

import numpy as np
import pytest

from seqdis.core.data.ranges import Ranges

RANGES = Ranges(low=(-1.0, 0.0, 4.0), high=(1.0, 4.0, 5.0))


@pytest.mark.parametrize("rows", [5, 128, 333])
def test_each_channel_is_held_to_its_own_range(rows):
    values = 3 * np.random.default_rng(0).normal(size=(rows, 3))
    expected = np.abs(values - [0, 2, 4.5]) > 2 * np.array([1, 2, 0.5])
    assert np.array_equal(RANGES.beyond(values, 2), expected)


@pytest.mark.parametrize("first", [0.5, np.nan])
def test_a_size_is_the_root_mean_square_of_what_is_there(first):
    values = np.random.default_rng(0).normal(size=(30, 3))
    values[0, 0] = first
    expected = [np.sqrt(np.nanmean((part / [1, 4, 5]) ** 2)) for part in np.split(values, [10])]
    np.testing.assert_allclose(RANGES.sizes(values, np.array([10, 20])), expected)
