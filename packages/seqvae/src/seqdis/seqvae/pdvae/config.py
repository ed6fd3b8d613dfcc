"""The options of PDVAE."""

from attrs import field, frozen

from seqdis.core.config import between
from seqdis.seqvae.tdvae.config import TDVAEConfig


@frozen(kw_only=True)
class PDVAEConfig(TDVAEConfig):
    """TD-VAE's options, and these.

    Attributes:
        policies: K.
        siamese_weight: Factor of KL(p_B ‖ p_O), which keeps the policy out of the state.
        scout_steps: Length of the first stage, which finds the groups that the codes start from.
    """

    name: str = "pdvae"
    policies: int = field(default=4, validator=between(1, 64))
    siamese_weight: float = field(default=0.1, validator=between(0))
    scout_steps: int = field(default=1500, validator=between(1))
