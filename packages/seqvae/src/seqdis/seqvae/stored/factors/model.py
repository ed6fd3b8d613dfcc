"""Format 1's FAVAE: a ladder VAE beside curve registration, then maps that unmix its latents."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from seqdis.core import Batch, DataDescription, Registry
from seqdis.core.blocks import Gaussian
from seqdis.seqvae.factors.code import Code
from seqdis.seqvae.factors.coders import Coordinates, LadderCoder, log_lengths
from seqdis.seqvae.factors.template.coder import TemplateCoder
from seqdis.seqvae.fitted import store_with
from seqdis.seqvae.papers.favae.config import FavaeConfig
from seqdis.seqvae.papers.favae.model import Favae
from seqdis.seqvae.papers.favae.resampling import Resampled
from seqdis.seqvae.stored.factors.embedding import Embedding
from seqdis.seqvae.stored.factors.moves import Moves
from seqdis.seqvae.stored.factors.projection import Projection


class StoredFavae(Favae):
    """Its coordinates are the ladder's latents, the template's parameters and the log length.

    If there is a template, the ladder models its residuals.
    """

    active: Tensor
    moves: Moves
    template: TemplateCoder | None = None
    code: Code | None = None
    embedding: Embedding | None = None
    projection: Projection | None = None

    def __init__(
        self, config: FavaeConfig, description: DataDescription, registry: Registry
    ) -> None:
        super().__init__(config, description, registry)
        self.latents = sum(config.latents)
        self.register_buffer("active", torch.ones(self.latents, dtype=torch.bool))
        store_with(
            self,
            moves=("untangling", Moves),
            template=("template", TemplateCoder),
            code=("code", Code),
            embedding=("kinds", Embedding),
            projection=("condenser", Projection),
        )

    @property
    def rungs(self) -> tuple[int, ...]:
        further = (
            int((self.code.selection.kept >= self.latents).sum()) if self.code else 0,
            self.embedding.embedded.shape[1] if self.embedding else 0,
            len(self.projection.log_std) if self.projection else 0,
        )
        return (*self.config.latents, *filter(None, further))

    def encode_factors(self, batch: Batch) -> Gaussian:
        span = self.resampler.resample(batch)
        if self.code:
            posterior = self._encode_series(self.code, span, batch.lengths)
        else:
            posterior = self._ladder(span.values)
        if self.projection:
            projected = self.projection.encode(posterior.mean, span.values)
            posterior = projected.map(lambda part: pad(part, (self.latents, 0)))
        return posterior.map(lambda part: part.to(span.values))

    def decode_factors(self, factors: Tensor, length: int) -> Tensor:
        coordinates = self._coordinates(factors)
        latents = self.moves.decode(coordinates[:, : self.latents])
        decoded = LadderCoder(self.network).decode(latents, length)
        if self.template is None:
            return decoded
        curves = self.template.decode(coordinates[:, self.latents : -1], length).to(decoded)
        return curves + decoded if self.active.any() else curves

    def lengths_of(self, factors: Tensor) -> Tensor | None:
        if self.code is None or not self.code.selection.keeps_last:
            return None
        return self.resampler.steps_of(self._coordinates(factors)[:, -1])

    def _ladder(self, values: Tensor) -> Gaussian:
        posterior = self.moves.encode(self.network.encode(values))
        return posterior.map(lambda part: part.where(self.active.cpu(), 0))

    def _encode_series(self, code: Code, span: Resampled, lengths: Tensor) -> Gaussian:
        further, residuals = log_lengths(lengths), span.values
        if self.template:
            aligned = self.template.encode(span)
            curves = self.template.decode(aligned.mean, self.resampler.length).to(residuals)
            further, residuals = aligned.joined(further), span.masked(residuals - curves)
        posterior = code.encode(Coordinates.of(self._ladder(residuals)).joined(further))
        if self.embedding:
            posterior = self.embedding.encode(posterior, span.values)
        prior = posterior.mean.new_zeros(len(lengths), sum(self.rungs))
        return posterior.map(lambda part: prior.index_copy(1, self._places(code), part))

    def _coordinates(self, factors: Tensor) -> Tensor:
        factors = factors.cpu().double()
        if self.projection:
            return self.projection.decode(factors[:, self.latents :])
        if self.code is None:
            return factors
        latents = factors[:, self._places(self.code)]
        return self.code.decode(self.embedding.decode(latents) if self.embedding else latents)

    def _places(self, code: Code) -> Tensor:
        kept = code.selection.kept
        return torch.cat([kept[kept < self.latents], torch.arange(self.latents, sum(self.rungs))])
