"""What a TD-VAE is made of, and how it trains."""

from attrs import Factory, frozen
from torch import nn

from seqdis.core.blocks import Likelihood
from seqdis.core.model import OptimizerName
from seqdis.core.schedules import Piecewise, Schedule
from seqdis.seqvae.papers.tdvae.hierarchy import Hierarchy

CONDITION_SIZE = 16


@frozen(kw_only=True, eq=False)
class Networks:
    """The parts of a TD-VAE.

    Attributes:
        encoder: Steps (B, T, ...) -> features (B, T, F, h, w).
        memory: Features -> traces of the same shape, each from the steps up to its own.
        summary: Traces, or the features of single steps, -> beliefs.
        decoder: States (B, T, Z, h, w) -> the likelihood's input (B, T, ...).
        cells: h · w of the state.
        condition_size: Numbers in a policy's code.
    """

    encoder: nn.Module
    memory: nn.Module
    summary: nn.Module = Factory(nn.Identity)
    hierarchy: Hierarchy
    decoder: nn.Module
    likelihood: Likelihood
    cells: int
    condition_size: int = CONDITION_SIZE


@frozen(kw_only=True)
class Recipe:
    """A training window is `context` steps for the bound, then `rollout` steps to predict.

    Attributes:
        published: As in the PDVAE paper: a clip trains on so many random `pairs` of neighbours,
            and generated frames are left as they are decoded.
        decays: Whether the learning rate warms up and then falls.
    """

    context: int
    rollout: int
    rollout_temperature: float
    max_jump: int
    dynamics_weight: float
    siamese_weight: float = 0.0
    published: bool = False
    pairs: int = 1
    decays: bool = True
    optimizer: OptimizerName = "adam"

    @property
    def window(self) -> int:
        return self.context + self.rollout

    def learning_rate(self, peak: float) -> Schedule:
        if not self.decays:
            return Piecewise((0, peak))
        return Piecewise((0, 0), (0.02, peak), (0.4, peak), (1, peak / 50))
