"""Pictures of more than 8 bits."""

import av
import numpy as np
import pytest
from PIL import Image

from seqdis.core import InputError

# Frame n of 24 has the grey 10 n + 25, beside a black column.
GREYS = np.broadcast_to(25 + 10 * np.arange(24)[:, None, None], (24, 16, 16)) * (np.arange(16) > 0)


def write_frames(folder, frames):
    folder.mkdir(parents=True)
    for number, frame in enumerate(frames):
        Image.fromarray(frame).save(folder / f"{number}.tif")
    return folder


def encode(path, frames, given, codec, stored):
    with av.open(str(path), "w") as file:
        stream = file.add_stream(codec, 25)
        context = stream.codec_context
        context.height, context.width, context.pix_fmt = *frames.shape[1:3], stored
        for frame in frames.astype(np.uint16):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(frame, given)))
        file.mux(stream.encode())
    return path


@pytest.mark.parametrize(
    ("dtype", "black", "step"),
    [
        (np.uint16, 100, 1),
        (np.uint16, 0, 4),
        (np.uint16, 0, 16),
        (np.int32, -70_000, 1000),
        (np.float32, 0, 1 / 255),
        (np.float32, -1, 1e-4),
    ],
)
def test_one_scale_serves_all_clips_whatever_the_type(read, tmp_path, dtype, black, step):
    values = (black + step * GREYS).astype(dtype)
    write_frames(tmp_path / "clips/dark", values[:8])
    write_frames(tmp_path / "clips/light", values[8:])
    clips = read(tmp_path / "clips")
    assert np.array_equal(clips.values, GREYS)
    assert f"with {black} as black" in clips.notices[0]


def test_pictures_that_fill_16_bits_keep_their_upper_8(read, tmp_path):
    clip = read(write_frames(tmp_path / "a", (GREYS[:20] * 256 + 77).astype(np.uint16)))
    assert np.array_equal(clip.values, GREYS[:20])
    assert "by the range of their type" in clip.notices[0]


def test_a_hot_pixel_and_a_nan_do_not_set_the_scale(read, tmp_path):
    values = GREYS.repeat(4, 1).repeat(4, 2).astype(np.float32)
    values[:, 0, :2] = 1e6, np.nan
    clip = read(write_frames(tmp_path / "a", values))
    assert np.array_equal(clip.values[:, 2::4, 2::4], GREYS)


def test_12_bits_in_a_16_bit_film_or_colour_picture_are_stretched(read, tmp_path):
    film = encode(tmp_path / "a.mkv", 16 * GREYS, "gray16le", "ffv1", "gray16le")
    np.testing.assert_allclose(read(film).values, GREYS, atol=1)
    colour = GREYS[..., None] * np.array([1, 0, 1])
    (tmp_path / "clip").mkdir()
    encode(tmp_path / "clip/%d.png", 16 * colour, "rgb48le", "png", "rgb48be")
    np.testing.assert_allclose(read(tmp_path / "clip").values, colour, atol=1)


def test_a_10_bit_film_keeps_its_brightness(read, tmp_path):
    film = encode(tmp_path / "a.mkv", 257 * GREYS[:20], "gray16le", "ffv1", "yuv444p10le")
    np.testing.assert_allclose(read(film).values, GREYS[:20], atol=2)


def test_new_pictures_get_the_scale_of_the_run(fit, read, tmp_path):
    values = (100 + 4 * GREYS).astype(np.uint16)
    run = fit(write_frames(tmp_path / "a", values))
    dark = write_frames(tmp_path / "b", values[:5])
    assert np.array_equal(run.read(dark).values, GREYS[:5])
    assert np.array_equal(read(dark, levels="100,1120").values, GREYS[:5])
    with pytest.raises(InputError, match="a low and a higher"):
        read(dark, levels="9,1")
