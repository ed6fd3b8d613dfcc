"""The metric of Fréchet distances."""

from seqdis.core import Component

COMPONENTS = (
    Component(
        kind="metric",
        name="frechet",
        target="seqdis.seqvae.metrics.frechet.metric:measure",
        describe="seqdis.seqvae.metrics.frechet.metric:describe",
        summary="FID, FVD and other Fréchet distances, for each extractor that is asked for",
    ),
)
