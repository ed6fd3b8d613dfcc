import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import av
import numpy as np
import pytest
import torch
from PIL import Image

from seqdis.core import InputError
from seqdis.core.config.resolve import resolve_data
from seqdis.core.reading.dataset import open_dataset
from seqdis.core.testing import check_dataset
from seqdis.data.datasets import kth as kth_dataset

# One person of each official part: training, validation and test.
PERSONS = (11, 19, 22)


def write_counting_video(path):
    """The brightness of frame n, counted from 1, is 4n."""
    with av.open(path, "w") as file:
        stream = file.add_stream("rawvideo", 25, width=160, height=120, pix_fmt="gray")
        for number in range(1, 31):
            frame = av.VideoFrame.from_ndarray(np.full((120, 160), 4 * number, np.uint8), "gray")
            file.mux(stream.encode(frame))


@pytest.fixture(scope="module")
def official(tmp_path_factory):
    root, lines = tmp_path_factory.mktemp("kth"), []
    write_counting_video(video := tmp_path_factory.mktemp("video") / "one.avi")
    for action in ("running", "walking", "boxing"):
        with zipfile.ZipFile(root / f"{action}.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for name in (f"person{p}_{action}_d{scene}" for p in PERSONS for scene in (1, 4)):
                archive.write(video, f"{name}_uncomp.avi")
                lines.append(f"{name}\t\tframes\t3-12, 21-26")
    (root / "00sequences.txt").write_text("\r\n".join(lines))
    return root


def kth(installed, **options):
    settings = {f"data.{key}": value for key, value in {"length": 5, **options}.items()}
    return open_dataset(resolve_data({"data.source": "kth", **settings}, installed), installed)


def test_clips_are_the_listed_frames_of_outdoor_running_and_walking(official, installed):
    clips = kth(installed, root=official).sequences
    assert np.asarray(clips).shape == (3 * 2 * 3, 5, 64, 64)
    assert (np.asarray(clips)[:3, :, 0, 0] / 4).ravel().tolist() == [*range(3, 13), *range(21, 26)]
    assert all(
        f"{clips.class_names[k]}_d1" in name
        for k, name in zip(clips.labels, clips.ids, strict=True)
    )
    check_dataset("kth", settings={"data.root": official, "data.length": 5})


def test_no_person_is_in_two_parts_nor_streamed_unless_trained_on(official, installed):
    def persons(dataset):
        parts = dataset.split.train, dataset.split.validation, dataset.split.test
        return [sorted({int(name[-2:]) for name in dataset.sequences.groups[p]}) for p in parts]

    assert persons(dataset := kth(installed, root=official)) == [[11], [19], [22]]
    assert set(dataset.stream(torch.device("cpu")).sample(200, 5).ids.tolist()) == set(range(4))
    assert persons(kth(installed, root=official, test_persons=11)) == [[19, 22], [], [11]]
    with pytest.raises(InputError, match=r"names \[3\]"):
        kth(installed, root=official, test_persons="3")


def test_a_frame_is_cropped_to_its_centre_and_its_contrast_doubled():
    frame = np.full((120, 160), 255, np.uint8)
    frame[:60, 18:142], frame[60:, 18:142] = 90, 110
    prepared = kth_dataset.prepared(Image.fromarray(frame))
    assert (set(prepared[:30].ravel()), set(prepared[34:].ravel())) == ({80}, {120})


def test_it_is_downloaded_once(official, installed, tmp_path, monkeypatch):
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=official))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    monkeypatch.setattr(kth_dataset, "SITE", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with server:
        assert len(kth(installed).sequences) == 18
        server.shutdown()
    assert len(kth(installed).sequences) == 18
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "empty"))
    with pytest.raises(InputError, match=r"could not be downloaded.*data\.root"):
        kth(installed)
