"""Labels as intervals."""

import re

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


def boris(*events, videos="/v/a.mp4", lengths="6.000", offset=0):
    """Aggregated events as BORIS 8 exports them: each a subject, behaviour, start and stop."""
    header = (
        "Observation id\tSource\tTime offset (s)\tMedia duration (s)\tFPS (frame/s)\tSubject\t"
        "Behavior\tBehavior type\tStart (s)\tStop (s)\tDuration (s)\tMedia file name\n"
    )
    rates = re.sub(r"[\d.]+", "10.000", lengths)
    return header + "".join(
        f"obs\tplayer #1:{videos}\t{offset}\t{lengths}\t{rates}\t{who or 'No focal subject'}\t"
        f"{name}\tSTATE\t{start:.3f}\t{stop:.3f}\t{stop - start:.3f}\tNot found\n"
        for who, name, start, stop in events
    )


@pytest.fixture
def bouts(read, tmp_path):
    """Label recordings of 60 frames, and return the first and last frame of each name in each."""

    def run(content, files=("a.csv",), tracks=None, times=None, folder=True, **options):
        (data := tmp_path / "data").mkdir(exist_ok=True)
        frame = pl.DataFrame(times or {"frame": np.arange(60)}).with_columns(u=np.arange(60) % 7)
        if tracks:
            frame = pl.concat(frame.with_columns(track=pl.lit(track)) for track in tracks)
        for name in files:
            frame.write_csv(data / name)
        (tmp_path / "labels.tsv").write_text(content)
        sequences = read(data if folder else data / name, labels=tmp_path / "labels.tsv", **options)
        return {
            (str(own), str(name)): tuple(np.flatnonzero(names == name)[[0, -1]])
            for own, names in zip(sequences.ids, sequences.step_labels.reshape(-1, 60), strict=True)
            for name in set(names) - {""}
        }

    return run


@pytest.mark.parametrize("offset", [20, -0.5, 1_700_000_000])
def test_the_offset_that_boris_adds_is_taken_off(bouts, offset):
    content = boris(("", "groom", offset + 1, offset + 2), offset=offset)
    assert bouts(content) == {("a.csv", "groom"): (10, 20)}


def test_the_offset_above_an_older_export_is_taken_off(bouts):
    content = EVENTS.replace("(s),0.0", "(s),0.1")
    assert bouts(content, ["m1.csv"]) == {("m1.csv", "walk"): (1, 3), ("m1.csv", "rest"): (5, 6)}


def test_times_run_on_through_the_videos_of_an_observation(bouts):
    events = ("", "groom", 3, 4), ("", "dig", 7, 9), ("", "rear", 11, 12)
    videos = "C:\\v\\a.mp4;C:\\v\\b.mp4|player #2:C:\\v\\top.mp4"
    content = boris(*events, videos=videos, lengths="6.000;6.000|12.000", offset=2)
    assert bouts(content, ["a.csv", "bDLC_net.csv"]) == {
        ("a.csv", "groom"): (10, 20),
        ("a.csv", "dig"): (50, 59),
        ("bDLC_net.csv", "dig"): (0, 10),
        ("bDLC_net.csv", "rear"): (30, 40),
    }
    assert bouts(content, ["top.csv"], folder=False)["top.csv", "groom"] == (10, 20)
    assert bouts(content, ["obs.csv"], folder=False)["obs.csv", "dig"] == (50, 59)


def test_the_events_of_one_video_never_label_the_next(bouts):
    content = boris(("", "dig", 1, 2), videos="/v/a.mp4;/v/b.mp4", lengths="6.000;6.000")
    with pytest.raises(InputError, match=r"no event in the videos of 'b.csv'"):
        bouts(content, ["b.csv"])


def test_videos_of_unknown_lengths_are_refused(bouts):
    content = AGGREGATED.replace("m1.mp4,10,No focal subject,rest", "m2.mp4,10,,rest")
    with pytest.raises(InputError, match=r"'day 1' run on through .*BORIS 8"):
        bouts(content, ["m1.csv", "m2.csv"])


@pytest.mark.parametrize("folder", [True, False])
@pytest.mark.parametrize("tracks", [("one", "two"), None])
def test_subjects_that_are_no_ids_are_refused(bouts, tracks, folder):
    content = boris(("Male", "mount", 1, 2), ("Female", "groom", 3, 4))
    with pytest.raises(InputError, match="names the subjects 'Female', 'Male'"):
        bouts(content, ["b.csv", "a.csv"], tracks, folder=folder)


def test_an_animal_gets_its_own_events_and_those_of_no_subject(bouts):
    content = boris(("Male", "mount", 1, 2), ("", "dark", 3, 4))
    content += boris(("Male", "dig", 4, 5), videos="/v/other.mp4").replace("obs", "later")
    assert bouts(content, tracks=("male", "female"), folder=False) == {
        ("male", "mount"): (10, 20),
        ("male", "dark"): (30, 40),
        ("female", "dark"): (30, 40),
    }


FRAME = np.arange(60)
NAME = np.select([(FRAME >= 12) & (FRAME < 24), FRAME >= 48], ["groom", "rear"], "")
HOT = {name: (name == NAME).astype(int) for name in ("groom", "rear")}
BY_FRAME = {
    "named": {"frame": FRAME, "behavior": NAME},
    "any name": {"frame_idx": FRAME, "syllable": NAME},
    "names alone": {"label": NAME},
    "one-hot": HOT,
    "an index, and frames that nobody saw": {"": FRAME, **HOT, "dig": -(FRAME > 50).astype(int)},
    "a behaviour called like a column": {"frame": FRAME, **HOT, "stop": 0, "activity": 0},
    "true and false": {"Frame": FRAME} | {name: own > 0 for name, own in HOT.items()},
    "rounded seconds": {"time": (FRAME / 12).round(2), **HOT},
    "whole seconds": {"time": FRAME[:5] * 1.0} | {name: own[::12] for name, own in HOT.items()},
    "frames of a slower film": {"frame": FRAME[:30], "time": FRAME[:30] / 6, "label": NAME[::2]},
    "only what has a name": {"frame": FRAME[NAME != ""], "name": NAME[NAME != ""]},
    "in any order": {"video": ["a.mp4"] * 60, "frame": FRAME[::-1], "name": NAME[::-1]},
}


@pytest.mark.parametrize("times", [{"frame": FRAME}, {"time": FRAME / 12}], ids=["frames", "s"])
@pytest.mark.parametrize("form", BY_FRAME)
def test_labels_may_have_a_row_for_each_frame(bouts, form, times):
    content = pl.DataFrame(BY_FRAME[form]).write_csv(separator="\t", quote_style="never")
    found = bouts(content, times=times, fps=12)
    assert found == {("a.csv", "groom"): (12, 23), ("a.csv", "rear"): (48, 59)}


@pytest.mark.parametrize(
    "content",
    [
        "frame label\n" + "".join(f"{n} {name or 'NA'}\n" for n, name in enumerate(NAME)),
        ",0\n" + "".join(f"{n},{name}\n" for n, name in enumerate(NAME)),
        "\n".join(NAME) + "\n",
    ],
    ids=["spaces", "a series of pandas", "no header"],
)
def test_names_by_frame_as_scripts_write_them(bouts, content):
    assert bouts(content) == {("a.csv", "groom"): (12, 23), ("a.csv", "rear"): (48, 59)}


def test_rows_of_labels_without_times_must_match_those_of_the_data(bouts):
    with pytest.raises(InputError, match=r"has 30 rows of labels, but 'a.csv' has 60"):
        bouts(pl.DataFrame(HOT)[::2].write_csv())


def test_fractions_are_seconds_where_the_data_counts_frames(bouts):
    assert bouts("start,end,name\n0.067,1.5,dig\n", fps=30) == {("a.csv", "dig"): (2, 45)}


def test_bouts_in_order_find_their_pass_of_an_hour_that_repeats(bouts):
    times = {"time": [f"2024-10-27 02:{2 * n % 60:02}" for n in range(60)]}
    edges = {"a": (5, 10), "b": (25, 35), "c": (36, 40)}
    content = "start,end,name\n" + "".join(
        f"{times['time'][first]},{times['time'][last]},{name}\n"
        for name, (first, last) in edges.items()
    )
    assert bouts(content, times=times) == {("a.csv", name): own for name, own in edges.items()}
    by_frame = pl.DataFrame(times).with_columns(name=NAME).write_csv()
    assert bouts(by_frame, times=times) == {
        ("a.csv", "groom"): (12, 23),
        ("a.csv", "rear"): (48, 59),
    }


def test_of_a_bouts_two_pairs_of_times_no_edit_is_lost(bouts):
    content = "start,end,start_s,end_s,duration,seconds,name\n{},39,{},4.0,30,3.0,dig\n"
    assert bouts(content.format(22, 1.0)) == {("a.csv", "dig"): (22, 39)}
    with pytest.raises(InputError, match=r"row 2.*start_s or end_s was changed"):
        bouts(content.format(10, 2.2))
