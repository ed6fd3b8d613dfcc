"""A row for each tag and time, and a row for several animals."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from seqdis.core import InputError
from seqdis.data.readers import table_files

N, TAGS = 60, ("flow", "amps", "temp")
VALUES = np.random.default_rng(0).normal(size=(N, 3)).round(3)
START = datetime(2025, 2, 17, 6)
LONG = pl.DataFrame(
    {
        "time": [START + timedelta(seconds=2 * step) for step in range(N) for _ in TAGS],
        "tag": TAGS * N,
        "value": VALUES.ravel(),
    }
)
ROW = pl.int_range(pl.len())
BY_TAG = pl.concat(LONG.partition_by("tag"))


def influx(*tables):
    head = (
        "#group,false,false,true,true,false,false,true,true,true\n"
        "#datatype,string,long,dateTime:RFC3339,dateTime:RFC3339,dateTime:RFC3339,double,string,"
        "string,string\n#default,_result,,,,,,,,\n"
        ",result,table,_start,_stop,_time,_value,_field,_measurement,host\n"
    )
    return "\n".join(
        head
        + "".join(
            f",,{TAGS.index(tag)},2025-02-17T00:00:00Z,2025-02-18T00:00:00Z,{time.isoformat()}Z,"
            f"{value},{tag},pump,h1\n"
            for time, tag, value in table.rows()
        )
        for table in tables
    )


EXPORTS = {
    "plain": LONG.write_csv(),
    "by tag": BY_TAG.write_csv(),
    "decimal commas": LONG.write_csv(separator=";", decimal_comma=True),
    "melted": LONG.select(time_s=ROW // 3 * 2, variable="tag", value="value").write_csv(),
    "described": LONG.select(
        TagId=ROW % 3, TagName="tag", DateTime="time", Value="value", Quality=192, Unit=ROW % 3 > 0
    ).write_csv(),
    "each with its own stamp": LONG.with_columns(
        pl.col("time") + pl.duration(milliseconds=ROW % 3 * 150 + ROW % 7)
    ).write_csv(),
    "states": LONG.select(entity_id="tag", state="value", last_changed="time").write_csv(),
    "influx": influx(BY_TAG),
    "influx in two tables": influx(BY_TAG[: 2 * N], BY_TAG[2 * N :]),
}


@pytest.mark.parametrize("export", EXPORTS)
def test_each_tag_is_a_channel(read_text, export):
    sequences = read_text(EXPORTS[export])
    assert (sequences.channels, sequences.values.tolist()) == (TAGS, VALUES.tolist())
    assert (len(sequences), sequences.rate) == (1, pytest.approx(0.5, rel=1e-3))


@pytest.mark.parametrize("owner", ["subject", "host"])
def test_each_owner_of_the_tags_is_a_sequence(read_text, owner):
    both = pl.concat(LONG.with_columns(pl.lit(name).alias(owner)) for name in "ab")
    sequences = read_text(both.write_csv())
    assert (sequences.ids.tolist(), sequences.values.tolist()) == (["a", "b"], VALUES.tolist() * 2)


def test_lost_and_bad_readings_are_missing(read_text):
    frame = LONG.with_columns(
        value=pl.when(ROW == 4).then(pl.lit("I/O Timeout")).otherwise(pl.col("value").cast(str)),
        quality=pl.when(ROW == 8).then(0).otherwise(192),
    )
    expected = VALUES.copy()
    expected.flat[[4, 8, 30, 40, 50]] = np.nan
    sequences = read_text(frame.filter(~ROW.is_in([30, 40, 50])).write_csv())
    np.testing.assert_array_equal(sequences.values, expected)


def test_a_slower_tag_and_one_logged_on_change_hold_their_values(read_text):
    changes = [0, 1, 9, 12, 40]
    kept = (ROW % 3 == 0) | (ROW % 15 == 1) | ROW.is_in([3 * step + 2 for step in changes])
    _, slow, rare = read_text(LONG.filter(kept).write_csv()).values.T
    assert slow.tolist() == VALUES[::5, 1].repeat(5).tolist()
    assert rare.tolist() == VALUES[changes, 2].repeat(np.diff([*changes, N])).tolist()


def test_flags_choose_between_channels_and_sequences(read_text):
    assert read_text(LONG.write_csv(), sequence="tag").ids.tolist() == sorted(TAGS)
    assert len(read_text(LONG.write_csv(), channels=["value"])) == 3
    other = LONG.rename({"tag": "machine"}).write_csv()
    assert len(read_text(other)) == 3
    assert read_text(other, channels=["temp", "flow"]).values.tolist() == VALUES[:, [2, 0]].tolist()


def test_a_second_measurement_keeps_the_sensors_apart(read_text):
    sequences = read_text(LONG.with_columns(humidity=ROW % 11 / 4).write_csv())
    assert (len(sequences), sequences.channels) == (3, ("value", "humidity"))


def test_values_on_other_scales_make_tags_of_any_column_but_a_lasting_one(read_text):
    frame = LONG.select("time", Messstelle="tag", Wert=pl.col("value") + ROW % 3 * 50)
    assert read_text(frame.write_csv()).channels == TAGS
    lasting = LONG.select("value", time=ROW, type=np.repeat(["rest", "run"], 90))
    assert read_text(lasting.write_csv()).channels == ("value",)


def test_a_measurement_that_is_called_like_a_tag_stays_one(read_text):
    frame = LONG.select(time=ROW, signal=ROW * 7 % 5, state=ROW // 20 % 2)
    assert read_text(frame.write_csv()).channels == ("signal",)


def test_a_tag_that_repeats_a_time_is_refused(read_text):
    with pytest.raises(InputError, match=r"row 182, .*'amps' has this time in row 6 too"):
        read_text(pl.concat([LONG, LONG[4]]).write_csv())


def test_a_large_long_table_reads_the_same(read_text, monkeypatch):
    monkeypatch.setattr(table_files, "MAX_BYTES_READ_WHOLE", 0)
    assert read_text(BY_TAG.write_csv()).values.tolist() == VALUES.tolist()


WALKS = 200 + np.random.default_rng(1).normal(size=(200, 3, 2)).cumsum(0).round(2)


def side_by_side(places, name="{axis}{number}"):
    names = [name.format(axis=axis, number=number) for number in (1, 2, 3) for axis in "xy"]
    return pl.DataFrame(places.reshape(-1, 6), names).write_csv()


@pytest.mark.parametrize("name", ["{axis}{number}", "{axis}_{number}", "fish{number}_{axis}"])
def test_points_that_wander_apart_are_an_animal_each(read_text, name):
    sequences = read_text(side_by_side(WALKS, name))
    assert sequences.ids.tolist() == ["1", "2", "3"]
    assert np.array_equal(sequences, WALKS.swapaxes(0, 1))
    assert len(read_text(side_by_side(WALKS, name), channels=sequences.channels)) == 3
    assert len(read_text(side_by_side(WALKS, name), align=["none"], channels=[])) == 1


@pytest.mark.parametrize("code", [0, -1])
def test_animals_that_the_tracker_lost_are_missing(read_text, code):
    lost = np.zeros(WALKS.shape, bool)
    lost[20:30] = lost[90, 1] = True
    for options in ({}, {"channels": ["x", "y"]}):
        sequences = read_text(side_by_side(np.where(lost, code, WALKS)), **options)
        np.testing.assert_array_equal(sequences, np.where(lost, np.nan, WALKS).swapaxes(0, 1))


def test_animals_that_stay_together_in_one_file_are_split_as_in_the_others(read, tmp_path):
    (tmp_path / "apart.csv").write_text(side_by_side(WALKS))
    (tmp_path / "huddled.csv").write_text(side_by_side(WALKS[:, :1] + [[0], [9], [18]]))
    assert read(tmp_path).lengths.tolist() == [200] * 6


def test_points_of_one_body_and_accelerations_stay_side_by_side(read_text):
    noise = np.random.default_rng(2).normal(size=WALKS.shape)
    for values in (WALKS[:, :1] + [[0, 0], [9, 0], [18, 0]] + noise / 3, noise):
        assert len(read_text(side_by_side(values))) == 1


@pytest.mark.parametrize("name", ["measure_value::double", "val_num", "Avg", "Valeur"])
def test_the_values_of_tags_under_other_names(read_text, name):
    series = read_text(LONG.rename({"value": name}).write_csv())
    assert (series.channels, series.values.tolist()) == (TAGS, VALUES.tolist())
