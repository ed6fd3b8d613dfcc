"""Every registered component keeps its contract, and the checks notice one that does not."""

import attrs
import numpy as np
import pytest
import torch
from toys import DOUBLING, Line, drifting_blobs, line_registry, shrunk

from seqdis.core import (
    Component,
    Dataset,
    Findings,
    InputError,
    Losses,
    Registry,
    Sequences,
    Split,
    train,
)
from seqdis.core.testing import check_dataset, check_metric, check_model

INSTALLED = Registry.installed()
VIDEO, LABELS = drifting_blobs(12, 10, (9, 14))
DATA = {
    "colour": np.stack([VIDEO / 255] * 3, -1).astype(np.float32),
    "series": 100 + VIDEO.mean(2)[..., ::5],
}
ONLY_VIDEO = ("hqa", "mocogan", "pdvae-paper", "tdvae-paper")


def names(kind):
    return [part.name for part in INSTALLED.of_kind(kind)]


@pytest.mark.parametrize("kind", DATA)
@pytest.mark.parametrize("preset", names("preset"))
def test_a_preset_keeps_its_contract_or_refuses_the_kind_of_data(preset, kind):
    data = Sequences.from_array(DATA[kind], LABELS)
    settings = shrunk(preset) | {"train.batch_size": 16}
    if kind == "series" and preset.startswith(ONLY_VIDEO):
        with pytest.raises(InputError, match="video"):
            check_model(preset, data, settings=settings)
    else:
        check_model(preset, data, settings=settings)


@pytest.mark.parametrize("name", ["moving-digits"])
def test_a_dataset_keeps_its_contract(name):
    check_dataset(name)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    data = Sequences.from_array(VIDEO, LABELS)
    return [
        train(preset, data=data, steps=2, out=tmp_path_factory.mktemp("run"), device="cpu")
        for preset in ("pdvae", "favae", "hqa")
    ]


@pytest.mark.parametrize("name", names("metric"))
def test_a_metric_keeps_its_contract(name, runs):
    for run in runs:
        check_metric(name, run)


class Syncing(Line):
    def loss(self, batch, progress=None):
        return Losses(terms={"error": self.slope.square() * batch.values.sum().item()})


class WithIdleParameter(Line):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.idle = torch.nn.Parameter(torch.zeros(()))


@pytest.mark.parametrize(
    ("model", "fault"), [(Syncing, "syncs"), (WithIdleParameter, r"No stage trains \['idle'\]")]
)
def test_a_faulty_model_is_noticed(model, fault):
    sound = line_registry()
    check_model("line", DOUBLING, registry=sound)
    faulty = sound.including(attrs.evolve(sound.get("model", "line"), target=model))
    with pytest.raises(AssertionError, match=fault):
        check_model("line", DOUBLING, registry=faulty)


@pytest.mark.parametrize(
    ("values", "split", "fault"),
    [
        (lambda: np.random.default_rng().random((4, 3, 2)), None, "differs from call to call"),
        (lambda: DOUBLING, Split(train=[0, 1], validation=[], test=[1]), "two parts"),
    ],
)
def test_a_faulty_dataset_is_noticed(values, split, fault):
    def build(config):
        return Dataset(sequences=Sequences.from_array(values()), split=split)

    registry = Registry([Component(kind="dataset", name="own", target=build)])
    with pytest.raises(AssertionError, match=fault):
        check_dataset("own", registry=registry)


@pytest.mark.parametrize(
    ("findings", "fault"), [({}, "must return"), (Findings(metrics={"x": np.float32(1)}), "JSON")]
)
def test_a_faulty_metric_is_noticed(runs, findings, fault):
    metric = Component(kind="metric", name="own", target=lambda _: findings)
    run = attrs.evolve(runs[0], registry=INSTALLED.including(metric))
    with pytest.raises(AssertionError, match=fault):
        check_metric("own", run)
