"""Tables as devices and trackers write them."""

import json
import os
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from seqdis.core import InputError

N = 300
SIGNAL = np.random.default_rng(0).normal(size=(N, 6)).round(3)


def rows(form, count=N):
    """Fill in the row number `n`, its `s` seconds at 50 Hz, and the signals `a` to `f`."""
    lines = (
        form(n, **dict(zip("abcdef", SIGNAL[n], strict=True)))
        if callable(form)
        else form.format(n=n, s=round(n / 50, 2), **dict(zip("abcdef", SIGNAL[n], strict=True)))
        for n in range(count)
    )
    return "\n".join(lines) + "\n"


AB = "{a},{b}"
SETTINGS = "".join(f"Gain,{n}\nUnits,g\n" for n in range(150))
# The text, the channels that hold the first signals, and the rate.
LAYOUTS = {
    "comments with the rate": (
        "// Update Rate: 50.0Hz\nPacketCounter\tSampleTimeFine\tu\tv\n"
        + rows(lambda n, a, b, **_: f"{(65400 + n) % 65536}\t\t{a}\t{b}\t"),
        "u,v",
        50,
    ),
    "start and rate in each column": (
        "1700000000.0, 1700000000.0\n32.0, 32.0\n" + rows(AB),
        "x_0,x_1",
        32,
    ),
    "groups above axes, and units": (
        "Model Outputs\n100\n,,S:HIP,,S:KNEE,\nFrame,Sub Frame,X,Y,X,Y\n,,mm,mm,mm,mm\n"
        + rows("{n},0,{a},{b},{c},{d}"),
        "S:HIP_X,S:HIP_Y,S:KNEE_X,S:KNEE_Y",
        100,
    ),
    "axes below groups, and the rate below its name": (
        "PathFileType\t4\nDataRate\tCameraRate\tNumFrames\tNumMarkers\tUnits\n"
        "50\t200\t300\t2\tmm\nFrame#\tTime\tA\t\tB\t\t\n"
        "\t\tX1\tY1\tX2\tY2\n\n" + rows("{n}\t{s}\t{a}\t{b}\t{c}\t{d}"),
        "A_X,A_Y,B_X,B_Y",
        50,
    ),
    "five rows of names": (
        "Format Version,1.23,Take Name,t,Capture Frame Rate,240.0,Export Frame Rate,50.0\n\n"
        ",Type,Marker,Marker,Marker,Marker,Rigid Body\n,Name,P,P,Q,Q,Box\n,ID,1,1,2,2,3\n"
        ",,Position,Position,Position,Position,Mean Marker Error\n"
        "Frame,Time (Seconds),X,Y,X,Y,\n" + rows("{n},{s},{a},{b},{c},{d},{e}"),
        "P_X,P_Y,Q_X,Q_Y",
        50,
    ),
    "other names and units below the header": (
        "LABEL,ID,TRACK_ID,QUALITY,POSITION_X,POSITION_Y,POSITION_T,FRAME\n"
        "Label,Spot ID,Track ID,Quality,X,Y,T,Frame\nLabel,Spot ID,Track ID,Quality,X,Y,T,Frame\n"
        ",,,(quality),(micron),(micron),(sec),\nID999,999,,1.5,0.5,0.5,0.0,0\n"
        + rows("ID{n},{n},0,{c},{a},{b},{s},{n}"),
        "POSITION_X,POSITION_Y",
        50,
    ),
    "repeated names, a counter that wraps, stamps in bursts": (
        "%Board = x\nSample Index, u, u, Timestamp\n"
        + rows(lambda n, a, b, **_: f"{n % 16}, {a}, {b}, {1700000000000 + n // 4 * 16}"),
        "u,u_2",
        250,
    ),
    "settings that look like data, and decimal commas": (
        "Measurement\t\nDate\t2024/01/15\nTime\t10:00:00,1\n***\t\n\t\nSamples\t300\t300\t\n"
        "Time\t10:00:01,5\t10:00:01,5\t\nDelta_X\t0,001\t0,001\t\n***\t\t\t\n"
        "X_Value\tu\tv\tComment\n"
        + rows(lambda n, a, b, **_: f"{n / 1000}\t{a}\t{b}").replace(".", ","),
        "u,v",
        1000,
    ),
    "summaries above, and a date and clock in another language": (
        "--- Statistics ---\n\nKind,Number,Sum\n" + "REST,1,901\n" * 12 + "\n--- Epochs ---\n\n"
        "Line,Datum,Tijd,u,v,Status\n\n"
        + rows(lambda n, a, b, **_: f"{n},15/01/2024,06:{n // 60:02}:{n % 60:02},{a},{b},ACTIVE"),
        "u,v",
        1,
    ),
    "a long preamble and no header": (
        SETTINGS
        + "Measurement Frequency,50 Hz\n\n"
        + rows(
            lambda n, a, b, c, d, **_: (
                f"2013-05-30 10:12:{n // 50:02}:{n % 50 * 20:03},{a},{b},{c},{d}"
            )
        ),
        "x_1,x_2,x_3,x_4",
        50,
    ),
    "a sentence with the rate": (
        "--- Made by X at 30 Hz ---\nEpoch Period (hh:mm:ss) 00:00:00\nu,v\n" + rows(AB),
        "u,v",
        30,
    ),
    "the rate of a filter": ("Low-pass at 30 Hz\nBaud rate: 9600\nu,v\n" + rows(AB), "u,v", None),
    "spaces": ("# u  v\n" + rows("  {a}   {b}"), "u,v", None),
    "frames that count with their sub-frames": (
        "Frame,Sub Frame,u,v\n" + rows(lambda n, a, b, **_: f"{n // 10},{n % 10},{a},{b}"),
        "u,v",
        None,
    ),
    "a clock past midnight": (
        "time,u,v\n"
        + rows(lambda n, a, b, **_: f"{(23 + (n + 30) // 60) % 24}:{(n + 30) % 60:02}:00,{a},{b}"),
        "u,v",
        1 / 60,
    ),
    "a timer that overflows": (
        "time_ms,u,v\n" + rows(lambda n, a, b, **_: f"{(64000 + 20 * n) % 65536},{a},{b}"),
        "u,v",
        50,
    ),
    "a unit below a name that begins like another": (
        "S_Timestamp\tu\nms\tm/s\n" + rows("{n}\t{a}"),
        "u",
        1000,
    ),
    "minutes and seconds": (
        "time,u\n" + rows(lambda n, a, **_: f"{(59 + n // 120) % 60}:{n % 120 / 2:04.1f},{a}"),
        "u",
        2,
    ),
    "seconds that add up in a zone": (
        "zone_s,u\n" + rows(lambda n, a, **_: f"{(n // 60 * 30 + min(n % 60, 30)) / 50},{a}"),
        "u",
        None,
    ),
    "names that look like patterns": ("^a$,*\n" + rows(AB), "^a$_,*_", None),
    "a count of samples below the names, and the time that each takes": (
        f"20 msec/sample\nmin\tu\tv\t\n\t{N}\t{N}\t\n" + rows("{s}\t{a}\t{b}\t"),
        "u,v",
        50,
    ),
    "the name of the time below the others, with its unit inside": (
        " , u, v\nTime(s)/Status, accepted, accepted\n" + rows("{s}, {a}, {b}"),
        "u,v",
        50,
    ),
    "a frequency below its name": (
        "type,frequency,version\nrecord,1500,x\n\nu,v,w\n" + rows("{a},{b},{c}"),
        "u,v,w",
        1500,
    ),
    "lines that end in a semicolon": (rows("{a},{b},{c};"), "x_0,x_1,x_2", None),
    "a tracker's flags beside a point with units": (
        "X (cm),Y (cm),missing,success\n" + rows(lambda n, a, b, **_: f"{a},{b},{n % 2},{n % 3}"),
        "X (cm),Y (cm)",
        None,
    ),
    "seconds that count down": (
        "remaining_s,u\n" + rows(lambda n, a, **_: f"{60 - n / 50:.2f},{a}"),
        "u",
        50,
    ),
    "numbers for names": ("time,400,410\n" + rows("{n}," + AB), "400,410", None),
    "lists as text": ("frame,timestamp,arm\n" + rows('{n},{s},"[{a}, {b}]"'), "arm_0,arm_1", 50),
    "a comment among the rows, and a footer": (
        "u,v\n" + rows(AB).replace("\n", "\n# marker\n", 1) + "\nExported by X\nVersion,2\n",
        "u,v",
        None,
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_gives_its_signals_and_its_rate(read_text, layout):
    content, channels, rate = LAYOUTS[layout]
    sequences = read_text(content)
    assert sequences.channels == tuple(channels.split(","))
    assert sequences.values.tolist() == SIGNAL[:, : len(sequences.channels)].tolist()
    assert sequences.rate == (rate and pytest.approx(rate, rel=1e-5))
    assert (len(sequences), sequences.gaps) == (1, None)


MOMENTS = {
    "digits only": ("20240331{h:02}{m:02}", 60),
    "a decimal comma": ('"31.03.2024 00:{h:02}:{m:02},250"', 1),
    "the name of UTC": ("2024-03-31 00:{h:02}:{m:02} UTC", 1),
    "a span in days": ("1 days 00:{h:02}:{m:02}", 1),
    "hours past 24": ("2{h}:{m:02}:00", 60),
    "a timecode": ("10:00:{h:02}:{m:02}", 1 / 60),
    "milliseconds without zeros": ("2024-3-31 9:0:{s}:{ms}", 0.02),
    "quotation marks": ("'{h}:{m:02}.000'", 1),
}


@pytest.mark.parametrize("spelling", MOMENTS)
def test_a_spelling_of_times_gives_the_rate_and_no_false_gap(read_text, spelling):
    form, period = MOMENTS[spelling]

    def row(n, a, **_):
        return form.format(h=n // 60, m=n % 60, s=n // 50, ms=n % 50 * 20) + f",{a}"

    sequences = read_text("time,u\n" + rows(row))
    assert sequences.values.tolist() == SIGNAL[:, :1].tolist()
    assert (sequences.rate, sequences.gaps) == (pytest.approx(1 / period, rel=1e-5), None)


STEP = np.arange(N)
JITTER = np.random.default_rng(1).integers(-1, 2, N)
NO_CHANNELS = {
    "sample": STEP + 1,
    "elapsed": (STEP * 0.02).round(2),
    "foo": STEP % 256,
    "seq": STEP % 16,
    "qux": 1000 - STEP,
    "timer": (STEP * 0.05 % 4).round(2),
    "bar": 20 * STEP + JITTER,
    "baz": 1_700_000_000 + STEP // 50,
    "Packet": np.cumsum(1 + (JITTER > 0)),
    "minute": STEP // 60,
    "spot_id": np.random.default_rng(2).permutation(N),
    "activity": STEP // 100,
}
CHANNELS = {
    "position": STEP * 0.5,
    "step_count": STEP // 7,
    "reaction_time": np.abs(SIGNAL[:, 3]),
    "index_finger": SIGNAL[:, 3],
    "travelled": np.abs(SIGNAL[:, 3]).cumsum().round(3),
    "activity": np.random.default_rng(3).poisson(1, N),
    "score": SIGNAL[:, 3],
    "cycle": (STEP * 0.3 % 6.28).round(2),
}


def table(**columns):
    return pl.DataFrame({"u": SIGNAL[:, 0], **columns}).write_csv()


@pytest.mark.parametrize("name", NO_CHANNELS)
@pytest.mark.parametrize("timed", [{}, {"time": STEP}])
def test_a_counter_clock_id_or_label_is_a_channel_only_if_asked_for(read_text, name, timed):
    content = table(**timed, **{name: NO_CHANNELS[name]})
    sequences = read_text(content)
    assert sequences.channels == ("u",)
    assert sequences.values.ravel().tolist() == SIGNAL[:, 0].tolist()
    assert f"'{name}'" in " ".join(sequences.notices)
    for channels in (["+" + name], ["u", name]):
        assert read_text(content, channels=channels).values[:, 1].tolist() == list(
            NO_CHANNELS[name]
        )


@pytest.mark.parametrize("name", CHANNELS)
def test_a_measurement_stays_a_channel(read_text, name):
    assert read_text(table(**{name: CHANNELS[name]})).channels == ("u", name)


def test_a_numeric_activity_labels_the_steps_in_any_order_of_rows(read_text):
    frame = pl.DataFrame({"time": STEP, "u": SIGNAL[:, 0], "Activity_ID": STEP // 100})
    sequences = read_text(frame.sample(fraction=1, shuffle=True, seed=0).write_csv())
    assert sequences.step_labels.tolist() == (STEP // 100).astype(str).tolist()


def test_each_flag_that_inspect_names_brings_its_column_back(command):
    odd = {"a b": STEP % 256, "cost $(touch x)": STEP * 0, "it's (m, x)": STEP * 0}
    content = table(time=STEP, foo=STEP, fixed=STEP * 0, note=["a"] * N, **odd)
    Path("a.csv").write_text(content)
    left_out = command("data", "inspect", "a.csv", "--json").json["left_out"]
    assert {one["name"] for one in left_out} == {"foo", "fixed", "note", *odd}
    assert "--channels '+cost $(touch x)'" in command("data", "inspect", "a.csv").out
    for one in left_out:
        facts = command("data", "inspect", "a.csv", *shlex.split(one["flag"]), "--json").json
        names = [channel["name"] for channel in facts["channels"]]
        assert names == ["u", one["name"]] or facts["labels"] == {"a": 1}
        assert one["name"] not in [other["name"] for other in facts["left_out"]]


def test_a_counter_that_starts_anew_with_each_name_tells_sequences_apart(read_text):
    content = table(mouse=np.repeat(["a", "b", "c"], 100), sample=STEP % 100)
    assert read_text(content).ids.tolist() == ["a", "b", "c"]


@pytest.mark.parametrize("name", ["Track n°", "individual-local-identifier", "ObjectNumber"])
def test_an_id_is_known_however_its_name_ends(read_text, name):
    assert read_text(table(**{name: STEP // 100})).lengths.tolist() == [100] * 3


@pytest.mark.parametrize("name", ["sequence", "seq", "track_id"])
def test_ids_take_turns_at_one_time_and_a_count_of_packets_does_not(read_text, name):
    assert len(read_text(table(time=STEP // 150, **{name: STEP % 150}))) == 150
    packets = read_text(table(time=STEP, **{name: STEP % 150}))
    assert (len(packets), packets.channels) == (1, ("u",))


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [("998 1.024 -2.000", [998, 1024, -2000]), ("998 1.024 0.125", [998, 1.024, 0.125])],
)
def test_points_part_thousands_only_beside_whole_hundreds(read_text, cells, numbers):
    content = "time;u\n" + "".join(f"{n};{cell}\n" for n, cell in enumerate(cells.split()))
    assert read_text(content).values.ravel().tolist() == numbers


def test_true_and_false_are_a_channel_if_asked_for(read_text):
    sequences = read_text(table(lick=STEP % 3 == 0), channels=["+lick"])
    assert sequences.values[:, 1].tolist() == (STEP % 3 == 0).tolist()


def test_devices_and_sensors_that_take_turns_are_no_burst(read_text):
    kinds = {"device": np.tile(list("aabb"), N // 4), "sensor": np.tile(list("xy"), N // 2)}
    content = table(time=1_700_000_000 + STEP // 4, **kinds)
    with pytest.raises(InputError, match="repeats that of row 2"):
        read_text(content)
    assert len(read_text(content, sequence="device,sensor")) == 4


def test_a_column_that_counts_in_one_file_is_left_out_of_all(read_text, read, tmp_path):
    read_text(table(packet=STEP), name="a.csv")
    read_text(table(packet=STEP[::-1] % 3), name="b.csv")
    assert read(tmp_path).channels == ("u",)


def test_lists_give_a_channel_for_each_item(read, tmp_path):
    frame = pl.DataFrame({"action": SIGNAL[:, :2].tolist(), "state": SIGNAL[:, 2:5]})
    frame.with_columns(episode_index=STEP // 100, index=STEP).write_parquet(tmp_path / "a.parquet")
    sequences = read(tmp_path / "a.parquet")
    assert (sequences.values.tolist(), len(sequences)) == (SIGNAL[:, :5].tolist(), 3)
    assert read(tmp_path / "a.parquet", channels=["action"]).channels == ("action_0", "action_1")


@pytest.mark.parametrize("count", [20, N])
def test_several_tables_are_read_or_named_as_the_cause(read_text, count):
    first, second = "time,u\n" + rows("{n},{a}", count), "p,q,r\n" + rows("{a},{b},{c}", count)
    with pytest.raises(InputError, match=r"holds several tables: '1' .* '2' .*data.table"):
        read_text(f"Forces\n{first}\nMarkers\n{second}")
    chosen = read_text(f"Forces\n{first}\nMarkers\n{second}", table="2")
    assert chosen.values.tolist() == SIGNAL[:count, :3].tolist()
    assert read_text(first + first).lengths.tolist() == [count, count]


@pytest.mark.parametrize("place", [30, 250])
@pytest.mark.parametrize("junk", ["reset", "sensor,error", "\nreset"])
def test_text_among_the_rows_never_costs_rows_in_silence(read_text, place, junk):
    lines = rows(AB).splitlines()
    with pytest.raises(InputError, match=f"row {place + 2 + junk.count(chr(10))}"):
        read_text("\n".join(["u,v", *lines[:place], junk, *lines[place:]]))


def test_ids_that_differ_in_case_or_unicode_form_get_a_note(read_text):
    for one, other in (("m1", "M1"), ("m1", "m1."), ("\u00e9", "e\u0301")):
        sequences = read_text(f"sequence,a\n{one},1\n{one},2\n{other},3\n{other},4\n")
        assert len(sequences) == 2
        assert "differ only in case or Unicode form" in sequences.notices[-1]


def test_an_array_with_channels_first_gets_a_note(read, tmp_path):
    np.save(tmp_path / "first.npy", SIGNAL.reshape(2, 3, N))
    np.save(tmp_path / "last.npy", SIGNAL.reshape(2, N, 3))
    assert "If the channels come first" in read(tmp_path / "first.npy").notices[-1]
    assert read(tmp_path / "last.npy").notices == ()


def test_an_exported_table_reads_back_the_same(read, command):
    ids = np.repeat(["=1+1", "'@x", "-a"], N // 3)
    columns = {"sequence": ids, "time_s": STEP / 50, "+5V": SIGNAL[:, 0], "label": ids}
    pl.DataFrame(columns).write_parquet("a.parquet")
    assert command("data", "export", "a.parquet", "--out", "b.csv").status == 0
    before, after = read("a.parquet"), read("b.csv", channels=["+5V"])
    assert (after.rate, after.channels) == (50, ("+5V",))
    for part in ("ids", "labels", "times", "values"):
        assert getattr(after, part).tolist() == getattr(before, part).tolist()


INPUTS = Path(os.environ.get("SEQDIS_DATA", "absent")).parent / "inputs"


@pytest.mark.skipif(not INPUTS.is_dir(), reason="needs the exports beside SEQDIS_DATA")
def test_exports_of_labs_give_their_expected_results(command, monkeypatch):
    monkeypatch.chdir(INPUTS)
    for name, case in json.loads(Path("expected.json").read_text()).items():
        outcome, right = command(*shlex.split(case["command"])[1:]), case["right"]
        if right["exit"]:
            assert (outcome.status, right["message_contains"] in outcome.err) == (2, True), name
        elif "channels" in right:
            facts = outcome.json
            names = [channel["name"] for channel in facts["channels"]]
            assert right["channels"] in (names, len(names)), name
            assert str(right["steps"]).startswith(str(facts["steps"])), name
            assert facts["sequences"] == right.get("sequences", 1), name
            rate = right.get("rate", right.get("rate_optional", facts["rate"]))
            assert facts["rate"] == (rate and pytest.approx(rate, rel=1e-4)), name


def test_a_file_of_poses_with_other_parts_is_left_out_of_its_folder(read, tmp_path):
    for name, parts in (("a", "nose ear tail"), ("b", "nose ear tail"), ("c", "nose wing")):
        columns = {}
        for part, values in zip(parts.split(), SIGNAL.T, strict=False):
            columns |= {f"{part}_x": values + STEP, f"{part}_y": values, f"{part}_score": 0.9}
        pl.DataFrame(columns).write_csv(tmp_path / f"{name}.csv")
    sequences = read(tmp_path)
    assert sequences.ids.tolist() == ["a.csv", "b.csv"]
    assert "other body parts: 'c.csv'" in " ".join(sequences.notices)
