"""MoCoGAN with and without labels."""

from attrs import evolve, field, frozen

from seqdis.core import Component, DataConfig, ModelConfig, Preset, TrainConfig
from seqdis.core.config.sections import between
from seqdis.seqvae.papers.pdvae.components import KNOWN_POLICIES


@frozen(kw_only=True)
class MocoganConfig(ModelConfig):
    """With labels, which give the number of categories.

    Attributes:
        frames: Steps in a training clip.
        content: Numbers that a clip keeps throughout.
        motion: Numbers that a GRU moves from frame to frame.
        width: Channels of the layers that are nearest to the pixels.
        aids: Whether to depart from the published model so that it learns in minutes. The GRU
            starts at rest and is fed the category, clips of a category must differ, the image
            discriminator sees more frames, and the learning rate falls.
        smooth: Whether the discriminators have a gradient penalty in place of batch norm, and
            that of video also judges a clip as a whole. The category then counts for less.
    """

    name: str = "mocogan"
    frames: int = field(default=16, validator=between(2, 256))
    content: int = field(default=50, validator=between(1, 4096))
    motion: int = field(default=10, validator=between(1, 4096))
    width: int = field(default=16, validator=between(1, 512))
    aids: bool = False
    smooth: bool = False


@frozen(kw_only=True)
class UnlabelledMocoganConfig(MocoganConfig):
    """Without labels. `policies` is the number of categories."""

    name: str = "mocogan-unlabelled"
    policies: int = field(default=4, validator=between(1, 64))


def _components(config: MocoganConfig, summary: str) -> tuple[Component, Component]:
    preset = Preset(
        model=evolve(config, motion=16, content=16, aids=True, smooth=True),
        data=DataConfig(source="moving-digits"),
        train=TrainConfig(steps=20_000, batch_size=8, learning_rate=5e-4),
        departures=(
            "The networks are a quarter as wide, as deep as the frame needs, and learn faster.",
            "The discriminators have the gradient penalty R1 in place of batch norm.",
            "The class head pools over the clip, and counts a fifth as much for the generator.",
            "One batch of generated clips serves both discriminators.",
            "The GRU starts at rest and is fed the category, which the generator else ignores.",
            "A mode-seeking term (Mao et al., 2019) keeps the clips of a category apart.",
            "The image discriminator sees four frames of a clip, and the learning rate falls.",
        ),
        by_source=KNOWN_POLICIES if isinstance(config, UnlabelledMocoganConfig) else {},
    )
    model = Component(
        kind="model",
        name=config.name,
        target="seqdis.seqvae.papers.mocogan.model:Mocogan",
        config=type(config),
        summary=summary,
    )
    return model, Component(kind="preset", name=config.name, target=preset, summary=summary)


COMPONENTS = (
    *_components(MocoganConfig(), "Baseline: MoCoGAN, which trains on the labels"),
    *_components(UnlabelledMocoganConfig(), "Baseline: MoCoGAN with the InfoGAN term alone"),
)
