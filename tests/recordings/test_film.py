"""Films of an animal that is a white disc with a red nose, and turns left and right."""

import av
import numpy as np
import polars as pl
import pytest
from films import numbers_shown, ramp, write_video
from matplotlib.colors import to_rgb
from PIL import Image, ImageDraw

from seqdis.cli import film
from seqdis.cli.figures.style import colour_of
from seqdis.core import InputError, write
from seqdis.data.readers.video.seeking import IndexedVideo

STEPS, RATE, BOUT = 200, 10, 10
# The threshold model gives policy 1 where the turning is above its mean.
POLICY = np.arange(STEPS) // BOUT % 2
HEADING = np.exp(1j * np.where(POLICY, 0.3, 0.1).cumsum())
CENTRE = 80 + 60j + 3 * HEADING.cumsum()
NOSE, TAIL = CENTRE + 12 * HEADING, CENTRE - 12 * HEADING


def decoded(path):
    with av.open(str(path)) as file:
        return np.array([frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)])


def where(frame, colour, within=40):
    """Return the pixels of a colour, as complex numbers."""
    y, x = np.nonzero(abs(np.asarray(frame) - 255 * np.array(to_rgb(colour))).max(-1) < within)
    return x + 1j * y


@pytest.fixture
def run(fit, tmp_path):
    (folder := tmp_path / "tracks").mkdir()
    for name, shift in (("a", 0), ("b", 1)):
        columns = {"nose_x": NOSE.real + shift, "nose_y": NOSE.imag}
        columns |= {"tail_x": TAIL.real + shift, "tail_y": TAIL.imag}
        pl.DataFrame(columns).write_csv(folder / f"{name}.csv")
    return fit(folder, align="nose,tail", fps=RATE)


@pytest.fixture
def videos(tmp_path):
    frames = []
    for centre, heading in zip(CENTRE, HEADING, strict=True):
        frames.append(frame := Image.new("RGB", (160, 120)))
        ahead = centre + 20 * heading
        ImageDraw.Draw(frame).circle((ahead.real, ahead.imag), 3, "magenta")
    return write_video(tmp_path / "videos" / "a.mkv", np.array(frames), rate=RATE).parent


def test_an_example_is_cut_from_its_video_facing_up_and_framed_during_its_bout(run, videos):
    made = film(run, videos=videos, policies=[1], examples=2, width=400)
    frames = [np.asarray(frame) for frame in made.frames()]
    assert (len(frames), made.rate) == (25, RATE)
    assert "b.csv" in made.notices[0]
    framed = [len(where(frame[40:], colour_of(1), 5)) > 1000 for frame in frames]
    assert np.flatnonzero(framed).tolist() == list(range(5, 5 + BOUT))
    cells = [frames[5][40:231, left : left + 191] for left in (6, 203)]
    marks = [where(cell, "magenta") for cell in cells]
    assert sorted(bool(len(one)) for one in marks) == [False, True]
    # The view is 2.2 body lengths of 24 pixels wide, and the mark is 20 pixels ahead.
    assert np.concatenate(marks).mean() == pytest.approx(95.5 + 95.5j - 20j * 191 / 52.8, abs=6)


def test_a_whole_recording_shows_each_frame_with_its_policy(run, videos, command):
    arguments = "--videos", videos, "--from", "a.csv", "--width", 320, "--out", "a.mp4", "--json"
    told = command("film", run.path, *arguments).json
    frames = decoded("a.mp4")
    assert (told["frames"], told["seconds"], len(frames)) == (STEPS, 20, STEPS)
    shown = [len(where(frame[12:28, 8:22], colour_of(1))) > 100 for frame in frames]
    assert shown[1:] == POLICY[1:].astype(bool).tolist()
    for step in (0, 77, 199):
        mark = where(frames[step, 40:280], "magenta", 80).mean()
        assert mark == pytest.approx(2 * (CENTRE + 20 * HEADING)[step], abs=3)
    # The strip shows 10 s in 320 pixels, and the bout from step 90 to 100 is at its middle.
    strip = where(frames[90, 288:289], colour_of(1)).real
    assert (
        strip[abs(strip - 176) < 40].min(),
        strip[abs(strip - 176) < 40].max(),
    ) == pytest.approx((161, 192), abs=3)


@pytest.mark.parametrize("out", ["all.mp4", "all.gif"])
def test_without_videos_every_policy_has_a_grid_of_skeletons(run, command, out):
    run.name_policies({0: "drift", 1: "spin"})
    assert command("film", run.path, "--examples", 2, "--width", 320, "--out", out).status == 0
    frames = decoded(out)
    chips = [[len(where(one[12:28, 8:22], colour_of(k))) > 100 for one in frames] for k in (0, 1)]
    assert np.sum(chips, 1).tolist() == [25, 25]
    nose, tail = (
        where(frames[5, 45:185, 10:150], part, 50).mean() for part in ("#c42503", "#4559cb")
    )
    assert nose - tail == pytest.approx(-1j * 151 / 2.2, abs=8)
    assert film(run, policies=["spin"]).length == 25


def test_generated_poses_are_a_film(run, tmp_path):
    write(run.generate(tmp_path / "tracks", policy="0:12"), tmp_path / "new.mp4")
    frames = decoded(tmp_path / "new.mp4")
    noses = [where(frame[:, :480], "#c42503", 50).mean() for frame in frames]
    tails = [where(frame[:, :480], "#4559cb", 50).mean() for frame in frames]
    turned = np.unwrap(np.angle(np.subtract(noses, tails)))
    assert (len(frames), np.diff(turned)[4:-4].mean()) == (12, pytest.approx(0.1, abs=0.01))


def test_video_and_curves_are_filmed_too(fit, tmp_path):
    clip = write_video(tmp_path / "clips" / "a.mkv", ramp(60))
    whole = film(fit(clip.parent, "video", size=8), sequence="a.mkv", width=320)
    assert numbers_shown(np.array([np.asarray(one) for one in whole.frames()])) == list(range(60))
    curves = film(fit(POLICY[None, :, None] * 1.0, "series"), POLICY[None, :, None], sequence=0)
    frames = [np.asarray(frame)[70:500, 100:].min(-1) < 100 for frame in curves.frames()]
    assert np.flatnonzero(frames[100].any(0)).max() + 100 == pytest.approx(480, abs=2)


def test_what_cannot_be_filmed_is_refused_and_no_video_is_replaced(run, videos, command, tmp_path):
    def refusal(*arguments, out="x.mp4"):
        told = command("film", run.path, *arguments, "--out", out)
        assert (told.status, (tmp_path / "x.mp4").exists()) == (2, False)
        return " ".join(told.err.split())

    assert "no sequence 'c.csv'" in refusal("--from", "c.csv")
    assert "no policy 2" in refusal("--policy", 2)
    assert "must end in" in refusal(out="x.csv")
    assert "has no video for 'b.csv'" in refusal("--videos", videos, "--from", "b.csv")
    short = write_video(videos / "b.mp4", ramp(30, 120, 160), codec="h264")
    assert "has 30 frames" in refusal("--videos", videos, "--from", "b.csv")
    assert "is an input" in refusal("--videos", videos, "--overwrite", out=short)
    write_video(videos / "a.mkv", np.zeros((STEPS, 16, 16, 3), np.uint8))
    assert "poses lie outside" in refusal("--videos", videos, "--from", "a.csv")


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", {"codec": "h264"}),
        ("a.avi", {"codec": "h264"}),
        ("a.mpg", {"codec": "mpeg2video"}),
        ("a.mkv", {"milliseconds": (np.arange(60) ** 2 + 20 * np.arange(60)).tolist()}),
    ],
)
def test_a_frame_is_found_by_its_number(tmp_path, name, options):
    path = write_video(tmp_path / name, ramp(60), **options)
    video, numbers = IndexedVideo.of(path), np.array([31, 31, 32, 59])
    found = np.array([np.asarray(picture) for picture in video.pictures(numbers)])
    assert numbers_shown(found) == numbers_shown(decoded(path)[numbers])
    assert video.numbers_at(video.seconds[numbers]).tolist() == numbers.tolist()
    with pytest.raises(InputError, match="ends before frame 60"):
        list(video.pictures(np.array([60])))
