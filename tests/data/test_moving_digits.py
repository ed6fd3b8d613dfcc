import gzip
import struct

import numpy as np
import pytest
import torch
from attrs import evolve
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from seqdis.cli.report.provenance import changed_settings
from seqdis.core import InputError, train
from seqdis.core.config.resolve import resolve, resolve_data
from seqdis.core.config.settings import read_toml
from seqdis.core.reading.dataset import open_dataset
from seqdis.core.storage import digests
from seqdis.core.storage.folder import CONFIG, RunFolder

MOVES = [(0, -2), (0, 2), (-2, 0), (2, 0)]


def dataset(registry, name, **options):
    settings = {f"data.{key}": value for key, value in {"source": name, **options}.items()}
    return open_dataset(resolve_data(settings, registry), registry)


def follows(clip, label):
    return np.array_equal(np.roll(clip[:-1], MOVES[label], (1, 2)), clip[1:])


def write_idx(path, images):
    content = struct.pack(">4I", 0x803, *images.shape) + images.tobytes()
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)


@pytest.fixture(scope="module")
def digits(installed):
    return dataset(installed, "moving-digits", length=5)


def test_each_clip_moves_as_its_label_says(digits):
    x, labels = np.asarray(digits.sequences), digits.sequences.labels
    assert (x.shape, x.dtype) == ((1797, 5, 32, 32), np.uint8)
    assert all(map(follows, x, labels))
    assert digits.sequences.class_names == ("left", "right", "up", "down")


def test_the_stream_moves_training_digits_in_every_direction(digits):
    batch = digits.stream(torch.device("cpu")).sample(64, 3)
    clips = batch.values[:, :, 0].numpy()
    directions = [[follows(clip, label) for label in range(4)].index(True) for clip in clips]
    assert set(directions) == {0, 1, 2, 3}
    ink = np.asarray(digits.sequences)[:, 0].sum((1, 2))
    np.testing.assert_allclose(255 * clips[:, 0].sum((1, 2)), ink[batch.ids], rtol=1e-5)
    assert set(batch.ids.tolist()) <= set(digits.split.train.tolist())


def test_digits_start_in_the_centre_only_if_asked_to(digits, installed):
    centred = dataset(installed, "moving-digits", length=5, start="centre")
    x, labels = np.asarray(centred.sequences), centred.sequences.labels
    streamed = centred.stream(torch.device("cpu")).sample(64, 3).values[:, 0, 0].numpy()
    for first in (x[:, 0], streamed):
        assert first[:, 6:26, 6:26].sum() == pytest.approx(first.sum())
    assert all(map(follows, x, labels)) and labels.tolist() == digits.sequences.labels.tolist()
    assert np.asarray(digits.sequences)[:, 0].any(0).all()
    with pytest.raises(InputError, match="random or centre"):
        dataset(installed, "moving-digits", start="center")


def test_only_the_centred_start_gives_the_direction_away_to_k_means(installed):
    def agreement(start):
        clips = dataset(installed, "moving-digits", start=start).sequences.select(range(300))
        groups = KMeans(4, n_init=3, random_state=0).fit_predict(np.reshape(clips, (300, -1)))
        return adjusted_rand_score(clips.labels, groups)

    assert agreement("random") < 0.1 < 0.99 < agreement("centre")


@pytest.mark.parametrize(
    ("preset", "start"),
    [("pdvae-paper", "centre"), ("tdvae-paper-mnist", "centre"), ("pdvae", "random")],
)
def test_the_papers_presets_start_in_the_centre(installed, preset, start):
    assert resolve({"preset": preset}, installed, "video").data.start == start


def test_a_run_that_was_stored_without_a_start_keeps_the_random_one(installed, tmp_path):
    settings = {"data.start": "random", "data.length": 4}
    run = train("tdvae-paper", out=tmp_path, steps=1, settings=settings)
    folder, config = RunFolder(tmp_path), tmp_path / CONFIG
    config.write_text(config.read_text().replace('start = "random"\n', ""))
    manifest, digest = folder.read_manifest(), digests.of_content(read_toml(config))
    folder.write_manifest(evolve(manifest, digests=manifest.digests | {CONFIG: digest}))
    assert "data.start" not in folder.read_config()
    resumed = train(out=tmp_path, resume=True)
    random = dataset(installed, "moving-digits", length=4).sequences
    np.testing.assert_array_equal(resumed.read("moving-digits").values, random.values)
    assert changed_settings(run)["data.start"] == "random"


def test_the_truth_follows_a_switch(digits, installed):
    truth = installed.get("dataset", "moving-digits").load_truth()
    context = np.asarray(digits.sequences)[:1]
    future = truth(context, np.array([[1, 1, 3]]))
    np.testing.assert_array_equal(future[0, -1], np.roll(context[0, -1], (2, 4), (0, 1)))


@pytest.mark.parametrize("ending", ["", ".gz"])
def test_mnist_keeps_train_and_test_digits_apart(installed, tmp_path, ending):
    for part, count, shade in (("train", 30, 100), ("t10k", 7, 200)):
        images = np.full((count, 28, 28), shade, np.uint8)
        write_idx(tmp_path / f"{part}-images-idx3-ubyte{ending}", images)
    mnist = dataset(installed, "moving-mnist", root=tmp_path)
    shades = np.asarray(mnist.sequences).max((1, 2, 3))
    assert shades[mnist.split.test].tolist() == [200] * 7
    assert set(shades[mnist.split.train]) == set(shades[mnist.split.validation]) == {100}
    assert mnist.stream(torch.device("cpu")).sample(50, 2).values.max() == pytest.approx(100 / 255)


def test_missing_or_cut_off_mnist_is_refused(installed, tmp_path):
    with pytest.raises(InputError, match="holds neither train-images"):
        dataset(installed, "moving-mnist", root=tmp_path)
    file = tmp_path / "train-images-idx3-ubyte"
    write_idx(file, np.zeros((3, 28, 28), np.uint8))
    file.write_bytes(file.read_bytes()[:-1])
    with pytest.raises(InputError, match="train-images-idx3-ubyte cannot be read"):
        dataset(installed, "moving-mnist", root=tmp_path)


def test_without_a_root_mnist_comes_from_torchvision(installed, tmp_path, monkeypatch):
    def download(self):
        (folder := tmp_path / "hub/datasets/MNIST/raw").mkdir(parents=True)
        for part in ("train", "t10k"):
            write_idx(folder / f"{part}-images-idx3-ubyte", np.ones((20, 28, 28), np.uint8))
            labels = struct.pack(">2I", 0x801, 20) + bytes(20)
            (folder / f"{part}-labels-idx1-ubyte").write_bytes(labels)

    def offline(self):
        raise RuntimeError("Error downloading")

    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    monkeypatch.setattr("torchvision.datasets.MNIST.download", offline)
    with pytest.raises(InputError, match=r'"data\.root": "FOLDER"'):
        dataset(installed, "moving-mnist")
    monkeypatch.setattr("torchvision.datasets.MNIST.download", download)
    assert len(dataset(installed, "moving-mnist").sequences) == 40
