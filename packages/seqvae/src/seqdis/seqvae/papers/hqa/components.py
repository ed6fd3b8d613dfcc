"""The HQA model, its preset and its metric, and the frame encoder made of it."""

from seqdis.core import Component, DataConfig, Preset, TrainConfig
from seqdis.seqvae.papers.hqa.config import HQAConfig

_HQA = Preset(
    model=HQAConfig(),
    data=DataConfig(source="moving-digits"),
    train=TrainConfig(steps=600, batch_size=32, learning_rate=4e-3),
    departures=("The layers are narrow, and train briefly at ten times the learning rate.",),
)

COMPONENTS = (
    Component(
        kind="model",
        name="hqa",
        target="seqdis.seqvae.papers.hqa.model:HQA",
        migrations={1: "seqdis.seqvae.stored.papers_format_1:hqa"},
        config=HQAConfig,
        summary="Hierarchical quantised autoencoder of clips or frames",
    ),
    Component(kind="preset", name="hqa", target=_HQA, summary="The compression stack alone"),
    Component(
        kind="encoder",
        name="hqa",
        target="seqdis.seqvae.papers.hqa.frame_encoder:StackEncoder",
        summary="As hqa:RUN, the frozen lowest layers of a trained stack",
    ),
    Component(
        kind="metric",
        name="compression",
        target="seqdis.seqvae.papers.hqa.metric:measure",
        describe="seqdis.seqvae.papers.hqa.metric:describe",
        needs="generator",
        summary="Distortion and code use of each HQA layer",
    ),
)
