"""`generate --from --start` names the context."""

import numpy as np
import polars as pl
import pytest

from seqdis.core import InputError

DATES = np.datetime64("2024-02-28T23:59:58") + np.arange(10) * np.timedelta64(500, "ms")


def two_ramps(times):
    rows = {"sequence": np.repeat(["a", "b"], 10), "time": np.tile(times, 2)}
    return pl.DataFrame(rows | {"height": 4.0 * np.arange(20)})


@pytest.mark.parametrize(
    ("times", "start"),
    [(np.arange(10) + 100, 104), (np.arange(10) / 30, "0.133"), (DATES, "2024-02-29 00:00:00")],
)
def test_the_context_begins_at_the_named_time(times, start, table):
    options = {"policy": 0, "length": 1, "context": 2, "temperature": 0, "start": start}
    both = table.run.generate(two_ramps(times), **options)
    np.testing.assert_allclose(both.values.ravel(), [20, 60], atol=1e-3)
    one = table.run.generate(two_ramps(times), sequence="b", **options)
    assert (one.ids.tolist(), one.values.tolist()) == (["b"], both.values[1:].tolist())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"start": 10}, "a has no step at 10"),
        ({"start": "noon"}, "no step at noon"),
        ({"start": 8}, "longer than sequence a, which has 2"),
        ({"sequence": "c"}, "no sequence 'c'"),
    ],
)
def test_a_start_that_the_data_lacks_is_refused(options, cause, table):
    with pytest.raises(InputError, match=cause):
        table.run.generate(two_ramps(np.arange(10)), **options)
