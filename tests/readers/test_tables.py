import datetime as dt
import gzip
import random

import numpy as np
import polars as pl
import pytest

from seqdis.core import InputError
from seqdis.data.readers import cells
from seqdis.data.readers.text import body

CLEAN = """sequence,time,acc_x,pressure,label
s2,0,0.5,1013.25,walk
s2,1,-1.25,1014.5,walk
s2,2,2.125,998.75,walk
s10,0,0.75,1200.5,run
s10,1,1.5,1201.5,run
"""
VALUES = [[0.5, 1013.25], [-1.25, 1014.5], [2.125, 998.75], [0.75, 1200.5], [1.5, 1201.5]]
HEADER, *ROWS = CLEAN.splitlines(keepends=True)
BODY = "".join(ROWS)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")

SAVED_AS = {
    "clean": CLEAN,
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace(";10", ";1.0").replace(";12", ";1.2"),
    "thousands commas": CLEAN.replace("1013.25", '"1,013.25"'),
    "tabs": CLEAN.replace(",", "\t"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": "\ufeff" + CLEAN,
    "blank rows": "\n" + CLEAN.replace("\ns10,0", "\n\n  \ns10,0") + ",,,,\n\n",
    "title": "Walking trial 3, March\n\n" + CLEAN,
    "padded title": "Export,2024,,,\n,,,,\n" + CLEAN,
    "sep line": "sep=;\n" + GERMAN,
    "units": HEADER + ",s,m/s2,hPa,\n" + BODY,
    "total": CLEAN + "Total,4,3.625,5428.5,\n",
    "header case": " Sequence ,TIME,acc_x ,pressure,Label\n" + BODY,
    "spaces": CLEAN.replace(",", ", "),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "index of pandas": "," + HEADER + "".join(f"{n},{row}" for n, row in enumerate(ROWS)),
    "percent signs": CLEAN.replace("5,1", "5%,1"),
    "minus sign": CLEAN.replace("-1.25", "−1.25"),
    "minus as brackets": CLEAN.replace("-1.25", "(1.25)"),
    "minus behind": CLEAN.replace("-1.25", "1.25-"),
    "shuffled": HEADER + "".join(random.Random(1).sample(ROWS, len(ROWS))),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_table_reads_the_same_however_it_was_saved(read_text, form):
    sequences = read_text(SAVED_AS[form])
    assert sequences.values.tolist() == VALUES
    assert sequences.channels == ("acc_x", "pressure")
    assert sequences.ids.tolist() == ["s2", "s10"]
    assert sequences.times.tolist() == [0, 1, 2, 0, 1]
    assert sequences.labels.tolist() == ["walk", "run"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le", "shift_jis"])
def test_another_encoding_is_refused_until_it_is_named(read_text, tmp_path, encoding):
    content = CLEAN.replace("acc_x", "T(°C)").encode(encoding)
    with pytest.raises(InputError, match=r"mine.csv .*(--|data.)encoding"):
        read_text(content)
    (meta := tmp_path / "meta.tsv").write_text("id\ttilt\ns2\t5°\ns10\t9°\n", encoding)
    sequences = read_text(content, encoding=encoding, meta=meta, label="tilt")
    assert (sequences.channels[0], sequences.values.tolist()) == ("T(°C)", VALUES)
    assert sequences.labels.tolist() == ["5°", "9°"]


@pytest.mark.parametrize("name", ["ansi-ish", "hex"])
def test_an_unknown_encoding_is_refused(read_text, name):
    with pytest.raises(InputError, match=f"data.encoding must name .* not '{name}'"):
        read_text(CLEAN, encoding=name)


def test_gzip_is_read_alone_and_in_a_folder(read, read_text, tmp_path):
    packed = gzip.compress(CLEAN.encode())
    assert read_text(packed, name="a.CSV.gz").values.tolist() == VALUES
    assert read(tmp_path).values.tolist() == VALUES
    with pytest.raises(InputError, match=r"b.csv.gz is cut off"):
        read_text(packed[:-20], name="b.csv.gz")


REFUSED = {
    "": "is empty",
    HEADER: "no rows of data",
    CLEAN.replace("s2,2", "s2,1"): "row 4, column 'time': the time 1 repeats that of row 3",
    CLEAN.replace("s2,2", "s2,"): "row 4, column 'time': the time is missing",
    CLEAN.replace("s2,2", ",2"): "row 4, column 'sequence': the sequence is missing",
    "Title\n\n" + CLEAN.replace("2.125", "#DIV/0!"): "row 6, column 'acc_x': '#DIV/0!' is not",
    CLEAN.replace("2.125", "2,125"): "row 4: there are more cells than the 5",
    CLEAN.replace("2.125", '"2.125'): "row 4: a quotation mark is not closed",
    'time,a\n0,"1,234"\n1,"2,345"\n': "row 2, column 'a': the comma in '1,234' may mark",
    "time,a\n01/02/2024,1\n02/03/2024,2\n": "row 2, column 'time': '01/02/2024' may have the day",
    "time,a\nsoon,1\nlater,2\n": "row 2, column 'time': 'soon' is not a number, nor a date",
    "time,note\n0,a\n1,b\n": "has no column of numbers",
    "time,a\n0,1\n1,1\n": "no column of numbers that vary",
    "time,é\n0,1\n1,2\n".encode("latin-1"): "is not UTF-8",
}


@pytest.mark.parametrize("content", REFUSED, ids=list(REFUSED.values()))
def test_a_refusal_names_the_file_the_place_and_the_cause(read_text, content):
    with pytest.raises(InputError) as refusal:
        read_text(content)
    assert "mine.csv" in str(refusal.value)
    assert REFUSED[content] in str(refusal.value)


@pytest.mark.parametrize(
    ("times", "rate"),
    [
        (["2024-03-01 10:00:00.0", "2024-03-01 10:00:00.5", "2024-03-01 10:00:01.0"], 2),
        (["2024-03-01T10:00:00Z", "2024-03-01T12:00:01+02:00", "2024-03-01T10:00:02Z"], 1),
        (["Jan 31 2000", "Feb 1 2000", "Feb 2 2000"], 1 / 86400),
        (["31/01/2000", "01/02/2000", "02/02/2000"], 1 / 86400),
        (["9:59:59.9", "10:00:00.0", "10:00:00.1"], 10),
    ],
)
def test_dates_order_the_rows_give_the_rate_and_stay_as_written(read_text, times, rate):
    sequences = read_text(f"time,a\n{times[2]},3\n{times[0]},1\n{times[1]},2\n")
    assert sequences.values.ravel().tolist() == [1, 2, 3]
    assert sequences.times.tolist() == times
    assert sequences.rate == pytest.approx(rate, rel=1e-5)


def test_an_ambiguous_date_is_read_with_its_format(read_text):
    content = "time,a\n01/02/2024,1\n02/01/2024,2\n"
    assert read_text(content, time_format="%d/%m/%Y").values.ravel().tolist() == [2, 1]
    assert read_text(content, time_format="%m/%d/%Y").values.ravel().tolist() == [1, 2]


def test_a_date_beside_a_clock_time_runs_past_midnight(read_text):
    sequences = read_text("Date,Time,a\n2024-03-02,00:00:00,2\n2024-03-01,23:59:59,1\n")
    assert (sequences.values.ravel().tolist(), sequences.rate) == ([1, 2], 1)


def test_only_a_stated_unit_or_fps_gives_numbers_a_rate(read_text):
    rows = "\n0,1\n20,2\n40,4\n"
    assert read_text("time,a" + rows).rate is None
    assert read_text("Time (ms),a" + rows).rate == 50
    assert read_text("time,a" + rows, fps=30).rate == 30


def test_a_long_pause_is_a_gap_but_a_dropped_sample_is_not(read_text):
    times = [*range(10), *range(11, 20), *range(500, 510)]
    sequences = read_text("time,a\n" + "".join(f"{time},{time % 7}\n" for time in times))
    assert sequences.unbroken().lengths.tolist() == [19, 10]
    assert "before 500" in sequences.notices[-1]


def test_missing_cells_are_masked_and_counted(read_text):
    sequences = read_text("a,b\n1,2\n,3\nNaN,4\n5,n/a\n6,inf\n7,8\n")
    assert np.argwhere(np.isnan(sequences.values)).tolist() == [[1, 0], [2, 0], [3, 1], [4, 1]]
    assert "4 values" in sequences.notices[-1]


def test_columns_that_teach_nothing_are_left_out_by_name(read_text):
    rows = [f"{s},{t},{t * t},hello,3,,{s * 5}\n" for s in (1, 2) for t in range(3)]
    sequences = read_text("sequence,time,a,note,fixed,void,weight\n" + "".join(rows))
    assert sequences.channels == ("a",)
    for name in ("note", "fixed", "void", "weight"):
        assert f"'{name}'" in " ".join(sequences.notices)


def test_ids_and_labels_stay_text(read_text):
    ids = ["007", "7", "7.0", "<script>", "=1+1", "NA"]
    rows = "".join(f"{name},{t},{t},{name}\n" for name in ids for t in range(2))
    sequences = read_text("sequence,time,a,label\n" + rows)
    assert sequences.ids.tolist() == sequences.labels.tolist()
    assert sorted(sequences.ids.tolist()) == ids


def test_labels_that_change_belong_to_steps(read_text):
    sequences = read_text("time,a,label\n0,1,\n1,2,sit\n2,3,Sit\n")
    assert sequences.labels is None
    assert sequences.select([0], slice(2)).step_labels.tolist() == ["", "sit"]
    assert "look alike" in sequences.notices[0]


def test_rows_and_their_numbers_survive_reading_in_blocks(read_text, monkeypatch):
    monkeypatch.setattr(body, "_BLOCK", 20)
    content = "a,label\n" + "".join(f'{n},"two\nlines, {n}"\n' for n in range(400))
    sequences = read_text(content)
    assert sequences.values.ravel().tolist() == list(range(400))
    assert sequences.step_labels[-1] == "two\nlines, 399"
    with pytest.raises(InputError, match="row 402, column 'a'"):
        read_text(content + "oops,end\n")


def test_an_empty_name_switches_a_role_off(read_text):
    sequences = read_text("user,time,a\nb,5,1\nb,5,2\na,4,3\na,4,4\n", time="", sequence="")
    assert (sequences.values.tolist(), len(sequences)) == ([[1], [2], [3], [4]], 1)


def test_flags_name_the_columns(read_text):
    rows = "".join(f"{w},{n},{t},{t},{-t},{n}\n" for w in "ab" for n in (1, 2) for t in (1, 0))
    content = "who,take,tick,u,v,kind\n" + rows
    sequences = read_text(content, sequence="Who,take", time="tick", label="kind", channels=["V"])
    assert sequences.ids.tolist() == ["a/1", "a/2", "b/1", "b/2"]
    assert sequences.values.ravel().tolist() == [0, -1] * 4
    assert sequences.labels.tolist() == ["1", "2", "1", "2"]
    with pytest.raises(InputError, match=r"no column 'tik' for .*data.time.* Did you mean 'tick'"):
        read_text(content, time="tik")
    with pytest.raises(InputError, match="no column 'w'"):
        read_text(content, channels=["u", "w"])


def test_the_column_within_which_times_are_unique_names_the_sequences(read_text):
    sequences = read_text(
        "symbol,date,price\nB,Jan 1 2000,1\nB,Feb 1 2000,2\nA,Jan 1 2000,3\nA,Feb 1 2000,4\n"
    )
    assert sequences.ids.tolist() == ["A", "B"]
    assert "'symbol'" in sequences.notices[0]


@pytest.mark.parametrize("header", ["", "0,1\n", "Rate: 50\n"])
def test_a_table_without_names_loses_no_row(read_text, header):
    assert read_text(header + "1.5,2\n3,4\n5,7\n").values.tolist() == [[1.5, 2], [3, 4], [5, 7]]


def test_parquet_keeps_the_types_of_ids_and_times(read, tmp_path):
    start = dt.datetime(2024, 3, 1)
    times = [start + dt.timedelta(seconds=s / 4) for s in (1, 0, 0, 1)]
    frame = pl.DataFrame(
        {"sequence": [10, 10, 9, 9], "time": times, "a": [1.0, 2, float("nan"), 4]}
    )
    frame.write_parquet(tmp_path / "mine[1].parquet")
    sequences = read(tmp_path / "mine[1].parquet")
    assert (sequences.ids.tolist(), sequences.rate) == ([9, 10], 4)
    assert sequences.times[0] == np.datetime64(start)
    np.testing.assert_array_equal(sequences.values.ravel(), [np.nan, 4, 2, 1])
    (tmp_path / "cut.parquet").write_bytes((tmp_path / "mine[1].parquet").read_bytes()[:-20])
    with pytest.raises(InputError, match=r"cut.parquet is cut off"):
        read(tmp_path / "cut.parquet")


def test_a_folder_matches_columns_by_name_and_takes_sub_folders_for_labels(read, tmp_path):
    files = {
        "walk/day10.csv": "time,a,b\n0,1,2\n1,3,4\n",
        "walk/day2.CSV": "B;A;Time\n6;5;0\n8;7;1\n",
        "run/day1.tsv": "time\ta\tb\textra\n0\t9\t10\t0\n",
        "people.csv": "file,person\nday1,Ann\nday2,Bo\nday10,Ann\n",
        "walk/Thumbs.db": "x",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content)
    sequences = read(tmp_path, meta=tmp_path / "people.csv", split_by="person")
    assert sequences.ids.tolist() == ["run/day1.tsv", "walk/day2.CSV", "walk/day10.csv"]
    by_name = dict(
        zip(map(str.lower, sequences.channels), sequences.values.T.tolist(), strict=True)
    )
    assert by_name == {"a": [9, 5, 7, 1, 3], "b": [10, 6, 8, 2, 4]}
    assert sequences.labels.tolist() == ["run", "walk", "walk"]
    assert sequences.groups.tolist() == ["Ann", "Bo", "Ann"]
    assert "Thumbs.db" in " ".join(sequences.notices)
    assert "people.csv" in " ".join(read(tmp_path).notices)
    (tmp_path / "run/day3.csv").write_text("time,a\n0,1\n")
    with pytest.raises(InputError, match=r"day3.csv has no column '[bB]'"):
        read(tmp_path)


def test_a_meta_table_must_cover_every_sequence(read_text, tmp_path):
    (meta := tmp_path / "meta.csv").write_text("group,sequence\ntreated,s2\n")
    with pytest.raises(InputError, match=r"meta.csv has no row for 's10'"):
        read_text(CLEAN, meta=meta, split_by="group")
    meta.write_text("group,sequence\ntreated,s2\ncontrol,s10\n")
    assert read_text(CLEAN, meta=meta, label="group").labels.tolist() == ["treated", "control"]
    with pytest.raises(InputError, match="no effect"):
        read_text(CLEAN, meta=meta)


@pytest.mark.parametrize(
    "content",
    [
        "id,group,age\ns2,treated,unknown\ns10,control,12\ns3,control,13\ns4,control,9\n",
        "id,group,age\ns3,control,12\ns4,control,9\n\ns2,treated,lost\ns10,control,12\n",
        "Cohort 3,March\nid,group\ns2,treated\ns10,control\n",
        ",id,group\n0,s2,treated\n1,s10,control\n",
        "id;group;;\ns2;treated;;ask Bo\ns10;control;;\n",
    ],
)
def test_a_meta_table_loses_no_row(read_text, tmp_path, content):
    (meta := tmp_path / "meta.csv").write_text(content)
    assert read_text(CLEAN, meta=meta, label="group").labels.tolist() == ["treated", "control"]


@pytest.mark.parametrize(
    "file",
    [
        "proj.v001.000_{}.analysis.csv",
        "{}.mp4.predictions.csv",
        "{}DLC_resnet50_shuffle1_filtered.csv",
        "{}DeepCut_resnet50.csv",
    ],
)
@pytest.mark.parametrize("key", ["{}", "{}.MP4", "D:\\films\\{}.mkv"])
def test_a_meta_table_may_name_the_video_of_a_trackers_file(read, tmp_path, file, key):
    for video in ("cage_1", "cage_1.5"):
        (tmp_path / file.format(video)).write_text("a\n1\n2\n")
    rows = f"video,group\n{key.format('cage_1.5')},late\n{key.format('cage_1')},early\n"
    (meta := tmp_path / "meta.csv").write_text(rows)
    sequences = read(tmp_path, meta=meta, label="group")
    groups = dict(zip(sequences.ids, sequences.labels, strict=True))
    assert groups == {file.format("cage_1"): "early", file.format("cage_1.5"): "late"}


def test_a_meta_table_matches_another_case_or_unicode_form_only_failing_its_own(
    read_text, tmp_path
):
    content = "id,a\n" + "".join(
        f"{name},{n}\n" for name in ("M1", "m1", "zoe\u0308") for n in (1, 2)
    )
    (meta := tmp_path / "meta.csv").write_text("id,group\nZo\u00eb,x\nm1,y\nM1,z\n", "utf-8")
    sequences = read_text(content, meta=meta, label="group")
    assert dict(zip(sequences.labels, sequences.ids, strict=True)) == {
        "x": "zoe\u0308",
        "y": "m1",
        "z": "M1",
    }
    meta.write_text("")
    with pytest.raises(InputError, match=r"meta.csv is empty"):
        read_text(content, meta=meta, label="group")


def test_a_row_of_a_meta_table_is_not_lent_to_a_namesake_in_another_folder(read, tmp_path):
    for folder in ("run", "walk"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "day1.csv").write_text("a\n1\n2\n")
    (meta := tmp_path / "meta.csv").write_text("file,group\n/films/run/day1.mp4,x\n")
    with pytest.raises(InputError, match=r"no row for 'walk/day1.csv'"):
        read(tmp_path, meta=meta, label="group")


def test_tables_past_a_limit_are_refused_before_they_are_parsed(read, read_text, tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(cells.MAX_TABLE_BYTES + 1)
    with pytest.raises(InputError, match="past the limit of 2 GiB"):
        read(tmp_path / "huge.csv")
    with pytest.raises(InputError, match="5,000 columns, past the limit"):
        read_text((",".join(["1.5"] * 5000) + "\n") * 3)
