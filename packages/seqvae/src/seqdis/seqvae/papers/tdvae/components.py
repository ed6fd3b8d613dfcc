"""The TD-VAE model, its preset, and its options, which PDVAE shares."""

from attrs import field, frozen

from seqdis.core import Component, DataConfig, ModelConfig, Preset, TrainConfig
from seqdis.core.config.sections import between


@frozen(kw_only=True)
class TDVAEConfig(ModelConfig):
    """Channels are counted for each cell of the encoder's grid.

    Attributes:
        encoder: A registered frame encoder.
        features: Channels of the encoded frame, and of the belief.
        memory: Channels of the ConvLSTM.
        state: Channels of each level's state. None sizes it to the patches.
        levels: Stacked levels of state.
        width: Hidden channels of the transition.
        context: Steps that a belief is formed from.
        rollout: Steps of the open-loop roll-out that is trained. 0 leaves only the bound.
        rollout_temperature: Its noise. At 1 the model learns to repair its own noise, and makes
            little; at 0 the bound alone sets how much a sample varies.
        max_jump: The two time steps of a training pair are 1 to this many steps apart.
        dynamics_weight: Factor of the smoothing and transition terms.
        muon: Train the weight matrices with Muon in place of Adam.
    """

    name: str = "tdvae"
    encoder: str = "patch"
    features: int = field(default=32, validator=between(1, 1024))
    memory: int = field(default=16, validator=between(1, 1024))
    state: int | None = field(default=None, validator=between(1, 1024))
    levels: int = field(default=1, validator=between(1, 8))
    width: int = field(default=64, validator=between(1, 2048))
    context: int = field(default=4, validator=between(2, 256))
    rollout: int = field(default=8, validator=between(0, 256))
    rollout_temperature: float = field(default=1.0, validator=between(0, 1))
    max_jump: int = field(default=1, validator=between(1, 255))
    dynamics_weight: float = field(default=0.1, validator=between(0))
    muon: bool = False

    def __attrs_post_init__(self) -> None:
        if self.max_jump >= self.context:
            raise ValueError(f"max_jump must be less than the context of {self.context} steps")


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
        migrations={1: "seqdis.seqvae.stored.format_1:tdvae"},
        summary="Temporal-difference VAE: predicts, but has no policies",
    ),
    Component(kind="preset", name="tdvae", target=_TDVAE, summary="Two levels, jumps of 1 to 4"),
)
