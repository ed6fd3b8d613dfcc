import os
from fractions import Fraction

import av
import numpy as np
import pytest
import tifffile
from films import numbers_shown, ramp, write_video
from PIL import Image

from seqdis.core import InputError
from seqdis.data.readers.video import cache, collection
from seqdis.data.readers.video.seeking import IndexedVideo

NOISE = np.random.default_rng(0).integers(256, size=(40, 32, 32, 3), dtype=np.uint8)


def test_odd_sizes_stay_and_large_ones_shrink_in_proportion(read, tmp_path):
    odd = read(write_video(tmp_path / "odd.mkv", ramp(5, 47, 59)))
    assert (odd.values.shape, odd.rate) == ((5, 47, 59), 25)
    assert numbers_shown(odd.values) == odd.times.tolist() == [0, 1, 2, 3, 4]
    large = write_video(tmp_path / "large.mkv", ramp(2, 120, 160, tint=(9, 0, 0)))
    assert read(large).values.shape == (2, 48, 64, 3)
    assert read(large, size=16).values.shape == (2, 12, 16, 3)


def test_mixed_clips_are_fitted_to_the_commonest_size(read, tmp_path):
    write_video(tmp_path / "walk/a10.MP4", ramp(6), codec="h264")
    write_video(tmp_path / "walk/a9.mkv", ramp(3, tint=(9, 0, 0)))
    write_video(tmp_path / "run/tall.mkv", np.full((4, 96, 48, 3), 200, np.uint8))
    clips = read(tmp_path)
    assert clips.ids.tolist() == ["run/tall.mkv", "walk/a9.mkv", "walk/a10.MP4"]
    assert clips.labels.tolist() == ["run", "walk", "walk"]
    assert (clips.lengths.tolist(), clips.step_shape) == ([4, 3, 6], (3, 48, 64))
    assert clips.values[0, 24, :, 0].tolist() == [0] * 20 + [200] * 24 + [0] * 20


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("turns", [0, 1, 2, 3])
def test_the_rotation_and_mirror_flags_of_a_phone_are_obeyed(read, tmp_path, turns, mirror):
    upright = np.zeros((3, 64, 32, 3), np.uint8)
    upright[:, :16, :16] = 255
    stored = np.rot90(upright[:, :, ::-1] if mirror else upright, -turns, axes=(1, 2))
    path = write_video(tmp_path / "a.mov", stored, codec="h264", rotation=90 * turns, mirror=mirror)
    assert np.array_equal(read(path).values > 128, upright[..., 0] > 128)
    (shown,) = IndexedVideo.of(path).pictures(np.array([2]))
    assert np.array_equal(np.asarray(shown) > 128, upright[2] > 128)


@pytest.mark.parametrize(("name", "codec"), [("a.mkv", "ffv1"), ("a.webm", "libvpx-vp9")])
def test_a_file_whose_times_start_late_is_read_whole_unless_it_is_cut(read, tmp_path, name, codec):
    late = [60_000 + 40 * number for number in range(len(NOISE))]
    path = write_video(tmp_path / name, NOISE, codec=codec, milliseconds=late)
    clip = read(path)
    assert (clip.times.tolist(), clip.notices) == (list(range(40)), ())
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="is cut off"):
        read(path)


def test_mixed_rates_are_resampled_and_keep_their_frame_numbers(read, tmp_path):
    for name, rate in {"a": 20, "b": 20, "fast": 40, "slow": 10}.items():
        write_video(tmp_path / f"{name}.mkv", ramp(7), rate=rate)
    clips = read(tmp_path)
    fast, slow = clips.select([2]), clips.select([3])
    assert clips.rate == 20
    assert numbers_shown(fast.values) == fast.times.tolist() == [0, 2, 4, 6]
    assert fast.covers.tolist() == [2, 2, 2, 1]
    assert numbers_shown(slow.values) == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6]
    assert slow.covers.sum() == 7


def test_a_variable_rate_follows_the_clock_and_a_long_pause_is_a_gap(read, tmp_path):
    path = write_video(
        tmp_path / "a.mkv", ramp(7), milliseconds=[0, 100, 120, 200, 400, 5000, 5100]
    )
    clip = read(path, fps=10)
    assert numbers_shown(clip.values) == [0, 1, 3, 3, 4, 5, 6]
    assert clip.unbroken().lengths.tolist() == [5, 2]


@pytest.mark.parametrize(("name", "codec"), [("a.webm", "libvpx"), ("a.mp4", "h264")])
def test_jitter_and_a_pause_cost_no_frame(read, tmp_path, name, codec):
    steps = np.random.default_rng(0).integers(24, 44, 60)
    steps[30] = 20_000
    times = steps.cumsum().tolist()
    clip = read(write_video(tmp_path / name, ramp(60), codec=codec, rate=1000, milliseconds=times))
    assert (clip.times.tolist(), clip.unbroken().lengths.tolist()) == ([*range(60)], [30, 30])
    assert clip.rate == pytest.approx(1000 / np.delete(steps, [0, 30]).mean(), rel=0.003)


def test_a_rate_that_changes_a_little_still_follows_the_clock(read, tmp_path):
    times = np.repeat([30, 40], 200).cumsum()
    path = write_video(tmp_path / "a.mkv", ramp(400, 8, 8), milliseconds=times.tolist())
    clip = read(path)
    lag = (times[clip.times] - times[0]) / 1000 * clip.rate - np.arange(len(clip.times))
    assert np.abs(lag).max() < 5


def test_an_avi_with_a_fine_clock_is_whole(read, tmp_path):
    times = [40 * number for number in range(30)]
    clip = read(write_video(tmp_path / "a.avi", ramp(30), rate=1000, milliseconds=times))
    assert (numbers_shown(clip.values), clip.rate) == (list(range(30)), 25)


def test_an_mp4_that_an_edit_list_trims_is_whole(read, tmp_path):
    path = write_video(tmp_path / "a.mp4", ramp(50), codec="mpeg4")
    stored = bytearray(path.read_bytes())
    # The first entry's duration, in milliseconds.
    place = stored.index(b"elst") + 12
    stored[place : place + 4] = (800).to_bytes(4)
    path.write_bytes(stored)
    assert read(path).times.tolist() == list(range(20))


def test_an_mkv_with_longer_sound_is_whole_unless_it_is_cut(read, tmp_path):
    with av.open(str(path := tmp_path / "a.mkv"), "w") as file:
        video, sound = file.add_stream("ffv1", rate=25), file.add_stream("pcm_s16le", rate=800)
        video.width = video.height = 32
        for number in range(60):
            samples = av.AudioFrame.from_ndarray(np.zeros((1, 64), np.int16), "s16")
            samples.pts, samples.rate, samples.time_base = 32 * number, 800, Fraction(1, 800)
            file.mux(sound.encode(samples))
            for pixels in NOISE[number : number + 1]:
                file.mux(video.encode(av.VideoFrame.from_ndarray(pixels)))
        file.mux(video.encode())
    assert read(path).lengths.tolist() == [40]
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="is cut off"):
        read(path)


def test_colours_follow_the_matrix_that_the_file_names(read, tmp_path):
    red, green, blue = np.array([40, 200, 60]) / 255
    luma = 0.2126 * red + 0.7152 * green + 0.0722 * blue
    planes = 16 + 219 * luma, 128 + 224 * (blue - luma) / 1.8556, 128 + 224 * (red - luma) / 1.5748
    pixels = np.tile(np.round(planes).astype(np.uint8)[:, None, None], (32, 32))
    with av.open(str(tmp_path / "a.mkv"), "w") as file:
        stream = file.add_stream("ffv1", rate=25, width=32, height=32, pix_fmt="yuv444p")
        frame = av.VideoFrame.from_ndarray(pixels, "yuv444p")
        frame.colorspace = stream.codec_context.colorspace = av.video.reformatter.Colorspace.ITU709
        file.mux([*stream.encode(frame), *stream.encode()])
    np.testing.assert_allclose(read(tmp_path / "a.mkv").values[0, 9, 9], [40, 200, 60], atol=2)


GREY = NOISE[:9, :12, :10, 0]


def appended(path):
    for frame in GREY:
        tifffile.imwrite(path, frame, append=True)


def lzw(path):
    pytest.importorskip("imagecodecs")
    first, *others = map(Image.fromarray, GREY)
    first.save(path, save_all=True, append_images=others, compression="tiff_lzw")


def stack(**options):
    return lambda path: tifffile.imwrite(path, GREY, **options)


@pytest.mark.parametrize(
    ("write", "rate"),
    [
        (appended, None),
        (lzw, None),
        (lambda path: tifffile.imwrite(path, GREY[..., None]), None),
        (stack(bigtiff=True, compression="zlib"), None),
        (stack(imagej=True), None),
        (stack(imagej=True, truncate=True, metadata={"axes": "TYX", "finterval": 0.05}), 20),
        (
            stack(
                ome=True, metadata={"axes": "TYX", "TimeIncrement": 8, "TimeIncrementUnit": "ms"}
            ),
            125,
        ),
        (stack(ome=True, metadata={"axes": "TYX", "Plane": {"DeltaT": [*range(0, 18, 2)]}}), 0.5),
    ],
)
def test_a_tiff_stack_is_a_clip_unless_it_is_cut(read, tmp_path, write, rate):
    write(path := tmp_path / "a.tif")
    clip = read(path)
    assert (clip.values.tolist(), clip.rate) == (GREY.tolist(), rate)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 3])
    with pytest.raises(InputError, match="is cut off"):
        read(path)


def test_a_hyperstack_is_projected_and_its_channels_are_colours(read, tmp_path):
    values = np.random.default_rng(0).integers(100, 611, (5, 3, 2, 8, 8)).astype(">u2")
    tifffile.imwrite(tmp_path / "a.tif", values, imagej=True, metadata={"axes": "TZCYX"})
    clip = read(tmp_path / "a.tif", levels=(100, 610))
    expected = (np.moveaxis(values.max(1), 1, -1) - 100) / 2
    np.testing.assert_allclose(clip.values[..., :2], expected, atol=0.51)
    assert not clip.values[..., 2].any()


def test_stacks_of_a_folder_share_one_scale_and_each_position_is_a_clip(read, tmp_path):
    (tmp_path / "drug").mkdir()
    values = np.linspace(0, 1, 9)[:, None, None] * np.ones((9, 8, 8))
    tifffile.imwrite(tmp_path / "drug/a.tif", (1000 * values).astype(np.uint16))
    tifffile.imwrite(tmp_path / "drug/mask.tif", GREY[0])
    with tifffile.TiffWriter(tmp_path / "drug/b.ome.tif") as file:
        for top in (2000, 4000):
            file.write((top * values).astype(np.uint16), metadata={"axes": "TYX"})
    clips = read(tmp_path)
    assert clips.ids.tolist() == ["drug/a.tif", "drug/b.ome.tif#1", "drug/b.ome.tif#2"]
    assert (clips.labels.tolist(), "mask.tif" in clips.notices[-1]) == (["drug"] * 3, True)
    assert np.asarray(clips)[:, -1, 0, 0].tolist() == [64, 128, 255]


@pytest.mark.parametrize("name", ["a.avi", "a.mp4", "a.mkv"])
def test_reordered_frames_are_neither_dropped_nor_repeated(read, tmp_path, name):
    clip = read(write_video(tmp_path / name, ramp(40), codec="h264", rate=30))
    assert (clip.times.tolist(), clip.covers, clip.notices) == (list(range(40)), None, ())


@pytest.mark.parametrize(
    ("name", "options"),
    [("cut.mp4", {}), ("cut.mp4", {"movflags": "faststart"}), ("cut.avi", {}), ("cut.mkv", {})],
)
def test_a_truncated_file_and_a_stray_one_are_named_and_skipped(read, tmp_path, name, options):
    whole = write_video(tmp_path / name, NOISE, codec="mpeg4", **options).read_bytes()
    (tmp_path / name).write_bytes(whole[: len(whole) * 2 // 3])
    (tmp_path / "Thumbs.db").write_bytes(b"\0")
    write_video(tmp_path / "good.mkv", ramp(5, 32, 32))
    clips = read(tmp_path)
    assert (clips.ids.tolist(), numbers_shown(clips.values)) == (["good.mkv"], [0, 1, 2, 3, 4])
    assert f"'{name}' is cut off" in clips.notices[0]
    assert "Thumbs.db" in clips.notices[1]
    with pytest.raises(InputError, match="holds no video that can be read"):
        read(tmp_path / name)


def test_an_empty_folder_or_a_wrong_path_is_refused_before_anything_is_built(command, tmp_path):
    (tmp_path / "clips").mkdir()
    for data, cause in (("clips", "holds no file"), ("clipz/", "neither a file")):
        outcome = command("train", "--data", data)
        assert (outcome.status, cause in outcome.err) == (2, True)
    assert [path.name for path in tmp_path.iterdir()] == ["clips"]


def test_video_is_decoded_once_and_again_only_if_it_changes(read, tmp_path, monkeypatch):
    path = write_video(tmp_path / "a.mkv", ramp(5))
    first = read(path)
    with monkeypatch.context() as patch:
        patch.setattr(av, "open", lambda *_, **__: pytest.fail("decoded again"))
        again = read(path, shape=first.step_shape, fps=first.rate)
    assert isinstance(again.values, np.memmap)
    assert np.array_equal(again.values, first.values)
    write_video(path, ramp(7))
    assert numbers_shown(read(path).values) == list(range(7))


def test_a_damaged_cache_is_rebuilt_and_an_old_one_removed(read, tmp_path):
    path = write_video(tmp_path / "a.mkv", ramp(5))
    read(path)
    (frames,) = cache.cache_folder().glob("*.frames")
    frames.unlink()
    frames.write_bytes(b"short")
    (old := cache.cache_folder() / "old.frames").touch()
    os.utime(old, (0, 0))
    assert numbers_shown(read(path).values) == [0, 1, 2, 3, 4]
    assert not old.exists()


def test_frames_that_are_mapped_are_never_replaced(read, tmp_path):
    path = write_video(tmp_path / "a.mkv", ramp(5))
    mapped = read(path).values
    before = mapped.filename.stat().st_ino
    for index in cache.cache_folder().glob("*.npz"):
        index.write_bytes(b"damaged")
    assert numbers_shown(read(path).values) == [0, 1, 2, 3, 4]
    assert mapped.filename.stat().st_ino == before


def test_too_much_video_is_refused_before_it_is_decoded(read, tmp_path, monkeypatch):
    monkeypatch.setattr(collection, "MAX_DECODED_BYTES", 10_000)
    with pytest.raises(InputError, match=r"would decode to .* past the limit"):
        read(write_video(tmp_path / "a.mkv", ramp(5)))
    assert not list(cache.cache_folder().glob("*.frames"))


def test_folders_of_frames_are_clips_in_natural_order(read, tmp_path):
    for clip in ("wave/one", "wave/two", "jump/bad"):
        (tmp_path / clip).mkdir(parents=True)
        for number, pixels in enumerate(ramp(11, 8, 8)):
            deep = pixels[..., 0].astype(np.uint16) << 8
            Image.fromarray(deep if "two" in clip else pixels).save(
                tmp_path / clip / f"f{number}.png"
            )
    (tmp_path / "jump/bad/f3.png").write_bytes(b"no picture")
    clips = read(tmp_path, fps=12)
    assert (clips.ids.tolist(), clips.labels.tolist()) == (["wave/one", "wave/two"], ["wave"] * 2)
    assert (numbers_shown(clips.values), clips.rate) == (list(range(11)) * 2, 12)
    assert "f3.png" in clips.notices[0]


def test_a_folder_with_as_many_tables_as_videos_needs_a_choice(read, tmp_path):
    write_video(tmp_path / "a.mkv", ramp(3))
    (tmp_path / "a.csv").write_text("a\n1\n2\n")
    with pytest.raises(InputError, match=r"data.reader.*table.* or"):
        read(tmp_path)
    assert (read(tmp_path, reader="table").kind, read(tmp_path, reader="video").kind) == (
        "series",
        "video",
    )


@pytest.mark.parametrize(
    ("values", "options"),
    [
        (255 - GREY, {"photometric": "miniswhite"}),
        (255 - GREY, {"colormap": np.tile(257 * np.arange(255, -1, -1, dtype=np.uint16), (3, 1))}),
        (np.stack([GREY, 0 * GREY + 255], -1), {"photometric": "minisblack", "extrasamples": [2]}),
    ],
    ids=["white is 0", "a palette", "alpha"],
)
def test_a_stack_is_read_as_a_viewer_shows_it(read, tmp_path, values, options):
    tifffile.imwrite(tmp_path / "a.tif", values, **options)
    assert read(tmp_path / "a.tif").values.tolist() == GREY.tolist()
