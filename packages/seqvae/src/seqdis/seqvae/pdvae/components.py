"""The PDVAE model and its presets."""

from attrs import evolve

from seqdis.core import Component, DataConfig, Preset, TrainConfig
from seqdis.seqvae.pdvae.config import PDVAEConfig
from seqdis.seqvae.tdvae.components import DEPARTURES

_PDVAE = Preset(
    model=PDVAEConfig(),
    data=DataConfig(source="moving-digits"),
    train=TrainConfig(steps=3000, batch_size=8, learning_rate=5e-3),
    departures=(
        *DEPARTURES,
        "The policy posterior is exact, with a learned prior, in place of the HQA stack.",
        "The codes start from groups that a small scout network finds in the frame changes.",
        "There is one level of state, and the Siamese term is weighted by 0.1.",
    ),
    # The first run that anybody makes should be short.
    by_source={"moving-digits": {"train.steps": 800, "model.scout_steps": 400}},
)

_LARGE = evolve(
    _PDVAE,
    model=PDVAEConfig(features=48, state=16, width=128, rollout=12, scout_steps=3000),
    train=evolve(_PDVAE.train, steps=6000),
    by_source={},
)

COMPONENTS = (
    Component(
        kind="model",
        name="pdvae",
        target="seqdis.seqvae.pdvae.build:build_pdvae",
        config=PDVAEConfig,
        summary="Finds K policies, and generates under any of them",
    ),
    Component(kind="preset", name="pdvae", target=_PDVAE, summary="The default: minutes on a CPU"),
    Component(kind="preset", name="pdvae-large", target=_LARGE, summary="Wider, longer, sharper"),
)
