"""MoCoGAN with and without labels."""

from attrs import field, frozen

from seqdis.core import Component, DataConfig, ModelConfig, Preset, TrainConfig
from seqdis.core.config.sections import between
from seqdis.seqvae.pdvae.components import KNOWN_POLICIES


@frozen(kw_only=True)
class MocoganConfig(ModelConfig):
    """With labels, which give the number of categories.

    Attributes:
        frames: Steps in a training clip.
        content: Numbers that a clip keeps throughout.
        motion: Numbers that a GRU moves from frame to frame.
        width: Channels of the layers that are nearest to the pixels.
    """

    name: str = "mocogan"
    frames: int = field(default=16, validator=between(2, 256))
    content: int = field(default=50, validator=between(1, 4096))
    motion: int = field(default=10, validator=between(1, 4096))
    width: int = field(default=16, validator=between(1, 512))


@frozen(kw_only=True)
class UnlabelledMocoganConfig(MocoganConfig):
    """Without labels. `policies` is the number of categories."""

    name: str = "mocogan-unlabelled"
    policies: int = field(default=4, validator=between(1, 64))


def _components(config: MocoganConfig, summary: str) -> tuple[Component, Component]:
    preset = Preset(
        model=config,
        data=DataConfig(source="moving-digits"),
        train=TrainConfig(steps=3000, batch_size=8, learning_rate=5e-4),
        departures=(
            "The networks are a quarter as wide, as deep as the frame needs, and learn faster.",
            "The video discriminator pools over the clip, so it takes any length.",
            "One batch of generated clips serves both discriminators.",
        ),
        by_source=KNOWN_POLICIES if isinstance(config, UnlabelledMocoganConfig) else {},
    )
    model = Component(
        kind="model",
        name=config.name,
        target="seqdis.seqvae.mocogan.model:Mocogan",
        config=type(config),
        summary=summary,
    )
    return model, Component(kind="preset", name=config.name, target=preset, summary=summary)


COMPONENTS = (
    *_components(MocoganConfig(), "Baseline: MoCoGAN, which trains on the labels"),
    *_components(UnlabelledMocoganConfig(), "Baseline: MoCoGAN with the InfoGAN term alone"),
)
