"""The HQA model with its options, preset and metric, and the frame encoder made of it."""

from typing import Any

from attrs import Attribute, field, frozen

from seqdis.core import Component, DataConfig, ModelConfig, Preset, TrainConfig
from seqdis.core.config.sections import between


def _widths(_: Any, attribute: "Attribute[Any]", widths: tuple[int, ...]) -> None:
    if not widths or not all(2 <= width <= 4096 for width in widths):
        raise ValueError(f"{attribute.name} must be numbers from 2 to 4096, such as 32,32,64")


# Without slots, so that a config can inherit from this and from another.
@frozen(kw_only=True, slots=False)
class StackOptions:
    """What every model with an HQA stack has to set.

    Attributes:
        frames: Steps of a clip, which become the channels of one grey image. 1 takes each frame
            alone, in its colours.
        differences: Take the changes between frames in place of the frames.
        encoder_widths: d_E of each layer, lowest first. The last serves any further layers.
        decoder_widths: d_D, likewise.
        code_size: d_π, the numbers in a code.
        codes: Codes of each compression layer.
        stack: A run whose trained layers are taken over, and not trained again.
    """

    frames: int = field(default=20, validator=between(1, 256))
    differences: bool = False
    encoder_widths: tuple[int, ...] = field(default=(32, 48, 64), validator=_widths)
    decoder_widths: tuple[int, ...] = field(default=(32, 48, 64), validator=_widths)
    code_size: int = field(default=32, validator=between(1, 4096))
    codes: int = field(default=256, validator=between(2, 65536))
    stack: str | None = None


@frozen(kw_only=True)
class HQAConfig(StackOptions, ModelConfig):
    """The stack alone. `train.steps` is the length of each layer's training.

    Attributes:
        layers: None halves the frame down to 2×2, as PDVAE's compression does.
        top_codes: Add a layer with this many codes: PDVAE's policy layer, trained alone.
    """

    name: str = "hqa"
    layers: int | None = field(default=None, validator=between(1, 8))
    top_codes: int | None = field(default=None, validator=between(1, 65536))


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
        migrations={1: "seqdis.seqvae.stored.format_1:hqa"},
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
