"""Labels as intervals."""

import numpy as np
import polars as pl
import pytest

from seqdis.core import InputError

STEP = np.arange(10)
WALK_REST = ["", "", "walk", "walk", "walk", "", "rest", "rest", "", ""]
PLAIN = "sequence,start,end,name\n"
AGGREGATED = (
    "Observation id,Media file,FPS,Subject,Behavior,Behavior type,Start (s),Stop (s),Duration (s)\n"
    "day 1,C:\\films\\m1.mp4,10,No focal subject,walk,STATE,0.200,0.449,0.249\n"
    "day 1,C:\\films\\m1.mp4,10,No focal subject,rest,STATE,0.551,0.700,0.149\n"
)
EVENTS = (
    "Observation id,m1,,,,,\n,,,,,,\nTime offset (s),0.0,,,,,\n,,,,,,\n"
    "Time,Media file path,Total length,FPS,Subject,Behavior,Status\n"
    + "".join(
        f"{time},/films/m1.mp4,1.0,10,,{name},{edge}\n"
        for time, name, edge in [
            (0.2, "walk", "START"),
            (0.3, "squeak", "POINT"),
            (0.4, "walk", "STOP"),
            (0.6, "rest", "START"),
            (0.7, "rest", "STOP"),
        ]
    )
)


@pytest.fixture
def labelled(read, tmp_path):
    """Label a folder of two recordings, which holds the intervals too."""

    def run(content, times=STEP, **options):
        for name in ("m1DLC_net.csv", "m2DLC_net.csv"):
            pl.DataFrame({"time": times, "a": STEP % 3}).write_csv(tmp_path / name)
        (tmp_path / "intervals.csv").write_text(content)
        return read(tmp_path, labels=tmp_path / "intervals.csv", **options)

    return run


@pytest.mark.parametrize(
    ("content", "times", "options"),
    [
        (PLAIN + "m1,2,4,walk\nm1,6,7,rest\n", STEP, {}),
        (PLAIN + "m1,102,104,walk\nm1,106,107,rest\n", STEP + 100, {}),
        ("file;Start;Stop;Label\nm1;0,2;0,4;walk\nm1;0,6;0,7;rest\n", STEP * 0.1, {}),
        (AGGREGATED, STEP, {}),
        (AGGREGATED, 1_700_000_000_000 + 100 * STEP, {}),
        (AGGREGATED, [f"2024-03-01 10:00:00.{n}" for n in STEP], {}),
        (EVENTS, STEP, {}),
        ("file,onset,duration,trial_type\nm1,1,1.5,walk\nm1,3,1,rest\n", STEP, {"fps": 2}),
        (
            PLAIN + "m1,2024-03-03,2024-03-05,walk\nm1,2024-03-07,2024-03-08,rest\n",
            [f"2024-03-{n + 1:02}" for n in STEP],
            {},
        ),
    ],
)
def test_intervals_label_their_steps_with_both_ends(labelled, content, times, options):
    assert labelled(content, times, **options).step_labels.tolist() == WALK_REST + [""] * 10


def test_names_that_look_alike_get_a_note(labelled):
    assert "'Walk.', 'walk'" in labelled(PLAIN + "m1,2,4,walk\nm1,6,7,Walk.\n").notices[-1]


def test_the_shorter_of_two_intervals_wins(labelled):
    sequences = labelled(PLAIN + "m2,3,5,sniff\nm2,0,9,walk\nm3,0,9,walk\n")
    assert sequences.step_labels[10:].tolist() == ["walk"] * 3 + ["sniff"] * 3 + ["walk"] * 4
    assert "meet no step of the data: 1 of 3" in " ".join(sequences.notices)


def test_each_animal_of_a_file_has_its_own_intervals(read, tmp_path):
    (folder := tmp_path / "data").mkdir()
    for name in ("day1.csv", "day2.csv"):
        (folder / name).write_text("track,a\nann,1\nann,2\nbo,3\nbo,4\n")
    (labels := tmp_path / "a.csv").write_text("video,subject,start,end,name\nday2,bo,0,0,x\n")
    assert read(folder, labels=labels).step_labels.tolist() == [""] * 6 + ["x", ""]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (PLAIN + "m1,4,2,walk\n", "row 2, column 'end': the end is before the start"),
        (PLAIN + "m9,2,4,walk\n", "No interval of .*intervals.csv meets a step"),
        ("start,end,name\n2,4,walk\n", "needs a column 'sequence'"),
        ("sequence,start,name\nm1,2,walk\n", "must have the columns start, end and name"),
        ("sequence,start (s),end (s),name\nm1,2,4,walk\n", "rate of the data is not known"),
        (EVENTS.rpartition("0.7")[0], "row 9, column 'Status': 'rest' starts, but never stops"),
    ],
)
def test_intervals_that_cannot_be_placed_are_refused(labelled, content, cause):
    with pytest.raises(InputError, match=cause):
        labelled(content)
