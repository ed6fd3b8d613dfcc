"""The options of the paper's networks, named after Table 5."""

from attrs import field, frozen

from seqdis.core import ModelConfig
from seqdis.core.config.sections import between
from seqdis.seqvae.papers.hqa.components import StackOptions


@frozen(kw_only=True, slots=False)
class QuantisedOptions(StackOptions):
    """The options of the paper's route to a policy.

    Attributes:
        policies: K.
        layer_steps: Steps that each HQA layer trains for, at `layer_batch_size` and
            `layer_learning_rate`.
        policy_layer_alone: Whether the policy layer also trains so, before it trains jointly.
        pseudo_label_weight: Factor of the cross entropy against that earlier policy layer.
        sequence_encoder: A registered one, in place of the HQA layers.
    """

    policies: int = field(default=4, validator=between(1, 64))
    layer_steps: int = field(default=600, validator=between(1))
    layer_batch_size: int = field(default=32, validator=between(1, 65536))
    layer_learning_rate: float = field(default=4e-3, validator=between(0))
    policy_layer_alone: bool = True
    pseudo_label_weight: float = field(default=0.0, validator=between(0))
    sequence_encoder: str | None = None


@frozen(kw_only=True)
class PaperTDVAEConfig(ModelConfig):
    """The networks of Table 3.

    Attributes:
        frames: Steps in a training clip.
        memory: C_h, the channels of the first ConvLSTM.
        belief: d_b, the numbers in a belief and the channels of the decoder.
        state: d_z, the numbers in each level's state.
        width: h, the hidden units of the D and HB blocks.
        levels: N_h.
        res_blocks: ResBlocks in the decoder.
        pairs: Random pairs of neighbouring frames on which each clip of a batch trains.
        decay: Whether the learning rate warms up and then falls, or is constant.
        standardise: Whether to standardise frames, scale the cross entropy by their variance, and
            use He initialisation. Without it, the posterior collapses on faint video.
    """

    name: str = "tdvae-paper"
    frames: int = field(default=20, validator=between(2, 256))
    memory: int = field(default=1, validator=between(1, 1024))
    belief: int = field(default=32, validator=between(2, 4096))
    state: int = field(default=16, validator=between(1, 4096))
    width: int = field(default=256, validator=between(1, 8192))
    levels: int = field(default=2, validator=between(1, 8))
    res_blocks: int = field(default=0, validator=between(0, 16))
    pairs: int = field(default=1, validator=between(1, 256))
    decay: bool = False
    standardise: bool = False


@frozen(kw_only=True)
class PaperPDVAEConfig(PaperTDVAEConfig, QuantisedOptions):
    """The same networks with the quantised route. `siamese_weight` is the paper's β."""

    name: str = "pdvae-paper"
    siamese_weight: float = field(default=1.0, validator=between(0))
