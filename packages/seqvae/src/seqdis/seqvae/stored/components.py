"""Registers the retired models, which only stored runs use."""

from typing import Literal

from attrs import frozen

from seqdis.core import Component
from seqdis.seqvae.papers.favae.config import FavaeConfig
from seqdis.seqvae.papers.tdvae.components import TDVAEConfig
from seqdis.seqvae.pdvae.config import PDVAEConfig, QuantisedPDVAEConfig


@frozen(kw_only=True)
class MixtureConfig(TDVAEConfig):
    """The options of the first release's `pdvae`."""

    name: str = "pdvae-mixture"
    policies: int | Literal["auto"]
    duration: str | None
    siamese_weight: float
    scout_steps: int
    dynamics_evidence: float


@frozen(kw_only=True)
class KnnConfig(PDVAEConfig):
    """The options of a `pdvae` whose policies were found under format 1.

    Attributes:
        keep_moved: Whether its TD-VAE copies the detail of what moves from the last real frame.
        camera_painter: Whether it draws a moving camera by one warp and a painter.
    """

    name: str = "pdvae-knn"
    dynamics_evidence: float = 0.0
    keep_moved: bool = False
    camera_painter: bool = False


@frozen(kw_only=True)
class MovedTDVAEConfig(TDVAEConfig):
    name: str = "tdvae-moved"


@frozen(kw_only=True)
class MovedHQAConfig(QuantisedPDVAEConfig):
    name: str = "pdvae-hqa-moved"


COMPONENTS = (
    Component(
        kind="stored-model",
        name="favae-0.1",
        target="seqdis.seqvae.stored.factors.model:StoredFavae",
        config=FavaeConfig,
        summary="Opens the favae runs of the first release",
    ),
    Component(
        kind="stored-model",
        name="pdvae-knn",
        target="seqdis.seqvae.stored.knn.model:build",
        config=KnnConfig,
        summary="Opens the pdvae runs that label by nearest neighbours",
    ),
    Component(
        kind="stored-model",
        name="pdvae-mixture",
        target="seqdis.seqvae.stored.mixture.model:build",
        config=MixtureConfig,
        summary="Opens the pdvae runs of the first release",
    ),
    *(
        Component(
            kind="stored-model",
            name=config().name,
            target="seqdis.seqvae.stored.moved_detail:build",
            config=config,
            summary="Opens the runs that were trained with model.keep_moved",
        )
        for config in (MovedTDVAEConfig, MovedHQAConfig)
    ),
)
