import csv

import av
import numpy as np
import polars as pl
import pytest
from PIL import Image, ImageSequence
from toys import drifting_blobs

from seqdis.core import InputError, Policies, Sequences, write
from seqdis.core.data.sheet import Sheet

CODES = Policies(
    ids=np.array(["007", "7", "=1+1", "-3", "<script>"]), probability=np.eye(2)[[0, 1, 1, 0, 0]]
)


def test_a_csv_keeps_ids_distinct_and_inert(tmp_path):
    write(CODES, tmp_path / "codes.CSV")
    rows = list(csv.reader((tmp_path / "codes.CSV").read_text().splitlines()))
    assert rows[0] == ["sequence", "policy", "p_0", "p_1"]
    assert [row[0] for row in rows[1:]] == ["007", "7", "'=1+1", "-3", "<script>"]
    assert [row[1] for row in rows[1:]] == ["0", "1", "1", "0", "0"]


def test_parquet_keeps_ids_as_they_are(tmp_path):
    write(CODES, tmp_path / "codes.parquet")
    assert pl.read_parquet(tmp_path / "codes.parquet")["sequence"].to_list() == CODES.ids.tolist()


def test_a_gif_shows_every_frame_of_a_clip(tmp_path):
    x = drifting_blobs(1, 5)[0]
    write(Sequences.from_array(x), tmp_path / "clip.gif")
    with Image.open(tmp_path / "clip.gif") as gif:
        frames = np.stack([np.array(frame.convert("L")) for frame in ImageSequence.Iterator(gif)])
    np.testing.assert_array_equal(frames[:, 6:102:8, 6:102:8], x[0])


def test_a_film_tells_accented_letters_and_signs_apart(tmp_path):
    clip, pages = Sequences.from_array(drifting_blobs(1, 2)[0]), set()
    for title in "éü≈π":
        write(Sheet(cells=clip, columns=1, title=title), tmp_path / f"{ord(title)}.gif")
        pages.add((tmp_path / f"{ord(title)}.gif").read_bytes())
    assert len(pages) == 4


def test_an_mp4_has_every_frame(tmp_path):
    write(Sequences.from_array(drifting_blobs(3, 5, (9, 13))[0] / 255), tmp_path / "clips.mp4")
    with av.open(str(tmp_path / "clips.mp4")) as film:
        assert len(list(film.decode(video=0))) == 5


@pytest.mark.parametrize(
    ("result", "name"),
    [(CODES, "a.gif"), (CODES, "a.xyz"), (Sequences.from_array(drifting_blobs(2)[0]), "a.csv")],
)
def test_a_format_that_does_not_fit_leaves_the_old_file(tmp_path, result, name):
    (tmp_path / name).write_text("old")
    with pytest.raises(InputError, match=name):
        write(result, tmp_path / name)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
