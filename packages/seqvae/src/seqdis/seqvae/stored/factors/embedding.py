"""The further latents of format 1's series: a spectral embedding of the training set."""

from typing import Annotated

import torch
from attrs import frozen
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool1d, conv1d, normalize, pad

from seqdis.core.blocks import Gaussian

_POOLED_VALUES = 2048
_RESPONSES_PER_CHUNK = 2**22
_MIN_SPREAD = 0.01


@frozen(kw_only=True, eq=False)
class Embedding:
    """Gives a series the mean embedding of its nearest training series.

    Their distance is in principal components of the values, and of how often random filters exceed
    thresholds, as in MiniRocket (Dempster et al. 2021).

    Attributes:
        filters: (dilations, F, C, taps).
        thresholds: (dilations, thresholds, F).
        anchors: (N, components) the training series.
        embedded: (N, P) their embeddings, on a sphere.
        regression: (P, d) from an embedding to the other latents.
    """

    dilations: Annotated[Tensor, "likeness.motifs.dilations"]
    filters: Annotated[Tensor, "likeness.motifs.filters"]
    thresholds: Annotated[Tensor, "likeness.motifs.thresholds"]
    centre: Annotated[Tensor, "likeness.centre"]
    components: Annotated[Tensor, "likeness.axes"]
    anchors: Annotated[Tensor, "anchors"]
    embedded: Annotated[Tensor, "places"]
    neighbours: Annotated[int, "neighbours"]
    regression: Annotated[Tensor, "typical"]

    def encode(self, latents: Gaussian, series: Tensor) -> Gaussian:
        """Return what the embedding of the series (N, L, C) leaves of the latents, and then it."""
        rows = max(1, _RESPONSES_PER_CHUNK // (series.shape[1] * self.filters.shape[1]))
        features = torch.cat([self._features(part) for part in series.cpu().split(rows)])
        distances = torch.cdist(
            (features - self.centre) @ self.components,
            self.anchors,
            compute_mode="donot_use_mm_for_euclid_dist",
        )
        near = self.embedded[distances.topk(self.neighbours, largest=False).indices]
        mean = normalize(near.mean(1)) * self.embedded[0].norm()
        spread = near.std(1) / self.neighbours**0.5 + _MIN_SPREAD * self.embedded.std(0) + 1e-9
        return Gaussian(
            torch.cat([latents.mean - mean @ self.regression, mean], 1),
            torch.cat([latents.log_std, spread.log()], 1),
        )

    def decode(self, latents: Tensor) -> Tensor:
        residuals, embedded = latents.tensor_split([self.regression.shape[1]], 1)
        return residuals + embedded @ self.regression

    def _features(self, series: Tensor) -> Tensor:
        steps = min(series.shape[1], max(1, _POOLED_VALUES // series.shape[2]))
        features = [adaptive_avg_pool1d(series.mT, steps).flatten(1)]
        banks = zip(self.filters, self.dilations.tolist(), self.thresholds, strict=True)
        for filters, dilation, thresholds in banks:
            padded = pad(series.mT, [filters.shape[2] // 2 * dilation] * 2, mode="replicate")
            responses = conv1d(padded, filters, dilation=dilation)
            features += [(responses > each[:, None]).float().mean(2) for each in thresholds]
        return torch.cat(features, 1)
