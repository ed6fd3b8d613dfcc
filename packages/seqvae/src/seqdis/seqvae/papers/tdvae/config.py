"""The options of TD-VAE, which PDVAE shares."""

from attrs import field, frozen

from seqdis.core import ModelConfig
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
