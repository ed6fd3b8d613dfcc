"""The TD-VAE model and its preset."""

from seqdis.core import Component, DataConfig, Preset, TrainConfig
from seqdis.seqvae.papers.tdvae.config import TDVAEConfig

DEPARTURES = (
    "The state is a grid of cells, and the D blocks are convolutional.",
    "The transition carries a gated share of the state forward; smoothing corrects the belief.",
    "The pixel loss of an open-loop roll-out is added, and the dynamics terms are weighted by 0.1.",
    "Generated video takes from the last real frame what the model predicts to stay.",
    "A belief is formed from a few recent steps, not from the whole past.",
    "On video, the weight matrices are trained with Muon.",
)

VIDEO = {"model.muon": True}
SERIES = {
    "model.encoder": "dense",
    "model.features": 48,
    "model.memory": 48,
    "model.state": 16,
    "model.width": 128,
    "model.context": 8,
    "model.rollout_temperature": 0,
    "train.batch_size": 32,
}

_TDVAE = Preset(
    model=TDVAEConfig(state=12, levels=2, context=5, max_jump=4, memory=24),
    data=DataConfig(source="moving-digits"),
    train=TrainConfig(steps=2000, batch_size=8, learning_rate=5e-3),
    departures=DEPARTURES,
    by_kind={"video": VIDEO, "series": SERIES},
)

COMPONENTS = (
    Component(
        kind="model",
        name="tdvae",
        target="seqdis.seqvae.papers.tdvae.build:build_tdvae",
        config=TDVAEConfig,
        migrations={1: "seqdis.seqvae.stored.papers_format_1:tdvae"},
        summary="Temporal-difference VAE: predicts, but has no policies",
    ),
    Component(kind="preset", name="tdvae", target=_TDVAE, summary="Two levels, jumps of 1 to 4"),
)
