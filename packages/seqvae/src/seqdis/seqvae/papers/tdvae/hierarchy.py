"""Stacked levels of state, sampled from the top down."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

from torch import Tensor, nn

from seqdis.core.blocks import Gaussian
from seqdis.seqvae.papers.tdvae.transition import Level, join

GRID = (-3, -2, -1)


class State(NamedTuple):
    """A sample of all levels, joined by channel, and the distribution that each was drawn from."""

    value: Tensor
    distribution: Gaussian

    def map(self, function: Callable[[Tensor], Tensor]) -> "State":
        return State(function(self.value), self.distribution.map(function))


class Hierarchy(nn.Module):
    """Levels of equal size, the top one first. Each is conditioned on the sample above it.

    A level has the methods of `Level`. Where a method takes `given`, it follows those values
    in place of sampling.
    """

    def __init__(self, levels: Sequence[nn.Module]) -> None:
        super().__init__()
        self.levels = nn.ModuleList(levels)

    def believe(self, belief: Tensor, temperature: float, given: Tensor | None = None) -> State:
        """Draw from p_B."""
        return self._descend(
            lambda level, _, above: level.believe(belief, above), temperature, given
        )

    def predict(
        self, earlier: Tensor, condition: Tensor, temperature: float, given: Tensor | None = None
    ) -> State:
        """Draw from p_T."""
        own = earlier.chunk(len(self.levels), -3)
        return self._descend(
            lambda level, index, above: level.predict(earlier, own[index], above, condition),
            temperature,
            given,
        )

    def dynamics(
        self, earlier_belief: Tensor, later: State, condition: Tensor, *, sample: bool
    ) -> tuple[Tensor, Tensor]:
        """Return the two dynamics terms of the bound for each pair of time steps, in nats.

            smoothing   KL(q_S(z_t1) ‖ p_B(z_t1))
            transition  log p_B(z_t2) − log p_T(z_t2 | z_t1)

        z_t1 depends on z_t2, so the second is an estimate at the sample, not a closed form.
        With `sample` false, z_t1 is held at its mean and the second becomes KL(p_B ‖ p_T).
        """
        divergences = []

        def smooth(level: Level, _: int, above: Tensor | None) -> Gaussian:
            believed = level.believe(earlier_belief, above)
            smoothed = level.smooth(earlier_belief, believed, later.value, above, condition)
            divergences.append(smoothed.kl(believed))
            return smoothed

        earlier = self._descend(smooth, float(sample), None).value
        predicted = self.predict(earlier, condition, 0, given=later.value).distribution
        if sample:
            surprise = later.distribution.log_prob(later.value) - predicted.log_prob(later.value)
        else:
            surprise = later.distribution.kl(predicted)
        return join(*divergences).sum(GRID), surprise.sum(GRID)

    def _descend(
        self,
        distribution_of: Callable[[Level, int, Tensor | None], Gaussian],
        temperature: float,
        given: Tensor | None,
    ) -> State:
        followed = None if given is None else given.chunk(len(self.levels), -3)
        above = None
        drawn = []
        for index, level in enumerate(self.levels):
            distribution = distribution_of(cast(Level, level), index, above)
            above = distribution.sample(temperature) if followed is None else followed[index]
            drawn.append((above, *distribution))
        value, mean, log_std = (join(*parts) for parts in zip(*drawn, strict=True))
        return State(value, Gaussian(mean, log_std))
