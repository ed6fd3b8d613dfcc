"""The moving-digit datasets and their options."""

from attrs import field, frozen

from seqdis.core import Component, DataConfig
from seqdis.core.config.sections import between, one_of


@frozen(kw_only=True)
class MovingConfig(DataConfig):
    """`length` is the number of frames in a clip, and `start` where the digit is in the first."""

    length: int = field(default=20, validator=between(2, 200))
    start: str = field(default="random", validator=one_of("random", "centre"))


@frozen(kw_only=True)
class MovingMnistConfig(MovingConfig):
    """`root` is a folder with MNIST's IDX files, plain or gzipped, in place of the download."""

    root: str | None = None


_TRUTH = "seqdis.data.moving.clips:true_continuation"

COMPONENTS = (
    Component(
        kind="dataset",
        name="moving-digits",
        target="seqdis.data.moving.digits:moving_digits",
        config=MovingConfig,
        truth=_TRUTH,
        summary="scikit-learn's digits, enlarged, moving in four directions; no download",
    ),
    Component(
        kind="dataset",
        name="moving-mnist",
        target="seqdis.data.moving.mnist:moving_mnist",
        config=MovingMnistConfig,
        truth=_TRUTH,
        summary="MNIST digits moving in four directions, as in the PDVAE paper",
    ),
)
