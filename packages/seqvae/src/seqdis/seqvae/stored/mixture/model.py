"""The model `pdvae-mixture`: PDVAE labelled by the mixture and the dynamics terms."""

from collections.abc import Iterable, Iterator, Sequence

import torch
from attrs import evolve
from torch import Tensor, nn

from seqdis.core import Batch, DataDescription, Registry, Stage, TrainConfig
from seqdis.core.chain import StickyChain
from seqdis.seqvae.papers.pdvae.model import PDVAE, ChainRoute, Choice
from seqdis.seqvae.papers.tdvae.build import build_networks, fit_recipe
from seqdis.seqvae.papers.tdvae.model import CONDITION_SIZE
from seqdis.seqvae.stored.components import MixtureConfig
from seqdis.seqvae.stored.dynamics import dynamics_costs
from seqdis.seqvae.stored.learned_motion import ACTION_SIZE
from seqdis.seqvae.stored.mixture.features import (
    SeriesSignal,
    Signal,
    VideoSignal,
    local_statistics,
    reach,
    statistics_size,
)

_STEPS_PER_CHUNK = 2**13
_MIN_DIMENSIONS = 12
_MAX_CHOSEN = 10
_SLOW_LAG = 3


class GaussianMixture(nn.Module):
    """Gives each policy a Gaussian over single actions, or over local statistics.

    Args:
        policies: K, or None if it was chosen.

    Attributes:
        span: Steps of the local statistics. 0 when actions are scored one by one.
        slow: Whether frames three steps apart are compared, and not neighbours.
    """

    means: Tensor
    own_shapes: Tensor
    shared_shape: Tensor
    typical: Tensor
    basis: Tensor

    def __init__(self, description: DataDescription, policies: int | None) -> None:
        super().__init__()
        self.description = description
        self.policies = policies or _MAX_CHOSEN
        video = description.kind == "video"
        self.signal = VideoSignal(description) if video else SeriesSignal(description)
        self.slow_signal = VideoSignal(description, _SLOW_LAG) if video else None
        self.span, self.slow = 0, False
        size = statistics_size(self.signal.channels)
        kept = min(size, max(_MIN_DIMENSIONS, 2 * (policies or 0)))
        self.register_buffer("means", torch.zeros(self.policies, kept))
        self.register_buffer("own_shapes", torch.eye(ACTION_SIZE).repeat(self.policies, 1, 1))
        self.register_buffer("shared_shape", torch.eye(kept)[None])
        self.register_buffer("basis", torch.eye(size, kept))
        self.register_buffer("typical", torch.zeros(size))

    def get_extra_state(self) -> Tensor:
        return torch.tensor([self.policies, self.span, self.slow, 0], dtype=torch.float64)

    def set_extra_state(self, state: Tensor) -> None:
        self.policies, self.span, self.slow = int(state[0]), int(state[1]), bool(state[2])

    @property
    def step_weight(self) -> float:
        """What one step's evidence counts for. Neighbours share most of their span."""
        return 2 / self.span if self.span else 1.0

    @torch.no_grad()
    def costs(self, batch: Batch) -> Tensor:
        """Return (B, T, K) in nats above each step's cheapest policy."""
        signal = (self.slow_signal if self.slow and self.slow_signal else self.signal)(batch)
        means = self.means[: self.policies]
        with torch.autocast(batch.values.device.type, enabled=False):
            if self.span:
                parts = [_costs(one, means, self.shared_shape) for one in self._statistics(signal)]
                costs = torch.cat(parts, 1) * self.step_weight
            else:
                actions, shapes = signal.values[..., :ACTION_SIZE], self.own_shapes[: len(means)]
                costs = _costs(actions, means[:, :ACTION_SIZE], shapes)
        return (costs - costs.amin(-1, keepdim=True)) * signal.mask.any(-1, keepdim=True)

    def _statistics(self, signal: Signal) -> Iterator[Tensor]:
        """Yield projected statistics piece by piece, so that any length fits in memory."""
        margin = reach(self.span)
        for start in range(0, signal.values.shape[1], _STEPS_PER_CHUNK):
            first = max(0, start - margin)
            piece = Signal(*(part[:, first : start + _STEPS_PER_CHUNK + margin] for part in signal))
            statistics = local_statistics(piece, self.span)[:, start - first :][
                :, :_STEPS_PER_CHUNK
            ]
            yield (statistics - self.typical).nan_to_num() @ self.basis


def _costs(points: Tensor, means: Tensor, whiteners: Tensor) -> Tensor:
    """Map (..., D) to (..., K): the negative log density of each Gaussian, but for a constant."""
    if len(whiteners) == 1:
        white, centres = points @ whiteners[0], means @ whiteners[0]
        return centres.square().sum(-1) / 2 - white @ centres.T
    white = torch.einsum("...kd,kde->...ke", points[..., None, :] - means, whiteners)
    return white.square().sum(-1) / 2 - whiteners.diagonal(dim1=1, dim2=2).log().sum(-1)


def build(config: MixtureConfig, description: DataDescription, registry: Registry) -> PDVAE:
    recipe = evolve(fit_recipe(config, description), siamese_weight=config.siamese_weight)
    mixture = GaussianMixture(description, None if config.policies == "auto" else config.policies)
    route = MixtureRoute(mixture, config.dynamics_evidence)
    return PDVAE(build_networks(config, description, registry), recipe, route)


class MixtureRoute(ChainRoute):
    """A step's cost under a policy is the mixture's, plus its dynamics terms under that code."""

    prior: Tensor
    log_redraw: Tensor

    def __init__(self, mixture: GaussianMixture, dynamics_evidence: float) -> None:
        super().__init__()
        self.codebook = nn.Parameter(torch.zeros(mixture.policies, CONDITION_SIZE))
        self.mixture = mixture
        self.dynamics_evidence = dynamics_evidence
        self.register_buffer("prior", torch.ones(mixture.policies))
        self.register_buffer("log_redraw", torch.zeros(()))

    def codes(self) -> Tensor:
        return self.codebook[: self.mixture.policies]

    def chain(self) -> StickyChain:
        return StickyChain(
            self.prior[: self.mixture.policies].log().log_softmax(0), self.log_redraw
        )

    def costs(self, batch: Batch, model: PDVAE) -> Tensor:
        costs = dynamics_costs(model, batch, self.codes())
        most = self.dynamics_evidence * self.mixture.step_weight
        return self.mixture.costs(batch) + (costs - costs.amin(-1, keepdim=True)).clamp(max=most)

    def choose(self, batch: Batch, model: PDVAE) -> Choice:
        return Choice(batch=batch, codes=self.codebook[self.path(batch, model)[0]])

    def joint_parameters(self) -> Sequence[nn.Parameter]:
        return ()

    def stages(self, train: TrainConfig, model: PDVAE) -> Iterable[Stage]:
        return ()
