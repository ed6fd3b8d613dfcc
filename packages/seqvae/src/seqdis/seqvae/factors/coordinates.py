"""What the ladder, the template and the length say of sequences, side by side."""

import torch
from attrs import evolve, frozen
from torch import Tensor

from seqdis.core import Batch
from seqdis.core.blocks import Gaussian
from seqdis.seqvae.factors.independence.code import Coordinates
from seqdis.seqvae.factors.template.coder import TemplateCoder
from seqdis.seqvae.factors.untangling import Untangling
from seqdis.seqvae.papers.favae.network import Network
from seqdis.seqvae.papers.favae.survey import on_host
from seqdis.seqvae.papers.favae.timeline import Resampled, Timeline, stretch

# A length is a whole number of steps.
_LENGTH_VARIANCE = 1 / 12


@frozen(kw_only=True, eq=False)
class Coders:
    """Maps sequences to coordinates on the CPU: the ladder's, the template's, the log length.

    Attributes:
        live: (Z,) the ladder's latents that are in use. The others are 0.
        template: If there is one, the ladder models what it leaves.
    """

    network: Network
    untangling: Untangling
    live: Tensor
    template: TemplateCoder | None
    timeline: Timeline

    def encode(self, batch: Batch) -> Coordinates:
        span = self.timeline.resample(batch)
        lengths = batch.lengths.cpu().double()[:, None]
        parts = [Coordinates(lengths.log(), (_LENGTH_VARIANCE / lengths**2)[..., None])]
        if self.template:
            found = self.template.encode(*on_host([span]))
            parts.insert(0, Coordinates(found.parameters.double(), found.precision.inverse()))
            span = self._less(span, found.parameters)
        mean, log_std = self.ladder(span.values).map(lambda part: part.cpu().double())
        parts.insert(0, Coordinates(mean, torch.diag_embed((2 * log_std).exp())))
        return Coordinates(
            torch.cat([part.mean for part in parts], 1),
            _block_diagonal([part.covariance for part in parts]),
        )

    def decode(self, coordinates: Tensor, length: int) -> Tensor:
        """Map (B, D) to the expected sequences, on the network's device."""
        latents, parameters = self._split(coordinates)
        if self.template is None:
            return self.climb_down(latents, length)
        drawn = self.template.decode(parameters, length).to(self.live.device)
        return drawn + self.climb_down(latents, length) if self.live.any() else drawn

    def left_by_template(self, batch: Batch) -> Batch:
        """Return what the ladder has to model."""
        if self.template is None:
            return batch
        span = self.timeline.resample(batch)
        left = Batch.of(self._less(span, self.template.encode(*on_host([span])).parameters).values)
        seen = span.observed
        return left if seen is None else evolve(left, mask=seen > 0, complete=False)

    def sensitivity(self, coordinates: Coordinates, probed: int) -> Tensor:
        """Return (N, D, D), the summed squared change of a sequence as a form in the coordinates.

        The ladder's is the mean over the first `probed` sequences. The length changes no value.
        """
        count, length = len(coordinates.mean), self.timeline.length
        latents, parameters = self._split(coordinates.mean)
        steps = coordinates.covariance.diagonal(0, 1, 2).mean(0)[: len(self.live)].sqrt().float()
        here, live = latents[:probed], self.live.nonzero()[:, 0].cpu()
        usual, ladder = self.climb_down(here, length), torch.zeros(len(steps), len(steps))
        if len(live):
            moved = (self.climb_down(here + step, length) for step in torch.diag(steps)[live])
            slopes = torch.stack([(each - usual).flatten().cpu() for each in moved])
            slopes /= steps[live, None]
            ladder[live[:, None], live] = slopes @ slopes.T / len(here)
        timing = [self.template.sensitivity(parameters, length)] if self.template else []
        return _block_diagonal([ladder.expand(count, -1, -1), *timing, torch.zeros(count, 1, 1)])

    def ladder(self, values: Tensor) -> Gaussian:
        """Map (B, L, ...) to the ladder's latents, on its device."""
        posterior = self.untangling.carry(self.network.encode(values))
        return posterior.map(lambda part: part.where(self.live, 0))

    def climb_down(self, latents: Tensor, length: int) -> Tensor:
        features = self.network.decode_features(
            self.untangling.invert(latents.to(self.live.device))
        )
        return self.network.steps.decode(stretch(features, length))

    def _split(self, coordinates: Tensor) -> tuple[Tensor, Tensor]:
        return coordinates[:, : len(self.live)].float(), coordinates[:, len(self.live) : -1].float()

    def _less(self, span: Resampled, parameters: Tensor) -> Resampled:
        assert self.template
        drawn = self.template.decode(parameters, self.timeline.length).to(span.values.device)
        return Resampled(span.masked(span.values - drawn), span.observed)


def _block_diagonal(blocks: list[Tensor]) -> Tensor:
    ends = torch.tensor([0, *(block.shape[1] for block in blocks)]).cumsum(0).tolist()
    whole = blocks[0].new_zeros(len(blocks[0]), ends[-1], ends[-1])
    for block, start, end in zip(blocks, ends, ends[1:], strict=False):
        whole[:, start:end, start:end] = block
    return whole
