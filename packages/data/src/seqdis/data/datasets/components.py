"""The datasets of the PDVAE and FAVAE papers, and their options."""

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


_TRUTH = "seqdis.data.datasets.moving:true_continuation"


@frozen(kw_only=True)
class KthConfig(DataConfig):
    """Options of `kth`.

    Attributes:
        root: A folder with `00sequences.txt` and the videos or their zip files, in place of the
            download.
        length: Frames in a clip.
        test_persons: Hold these out and train on all others, in place of the official split.
    """

    root: str | None = None
    length: int = field(default=20, validator=between(2, 200))
    test_persons: tuple[int, ...] = ()


@frozen(kw_only=True)
class VizdoomConfig(DataConfig):
    """Options of `vizdoom`.

    Attributes:
        episodes: How many to record. Each gives one clip.
        length: Frames in a clip.
        seed: Fixes the episodes. A larger set begins with a smaller one.
        root: The folder that keeps the recordings, in place of the cache.
        hold: For how many frames each random action is held.
        label_by: "hit" labels a clip by whether health drops in it. "action" labels each frame
            with the action that led into it. With "script", one that dodges fireballs and one that
            seeks them play in turn, and label their clips.
    """

    episodes: int = field(default=1000, validator=between(10, 10_000))
    length: int = field(default=20, validator=between(2, 40))
    seed: int = field(default=0, validator=between(0, 2**32 - 1))
    root: str | None = None
    hold: int = field(default=1, validator=between(1, 100))
    label_by: str = field(default="hit", validator=one_of("hit", "action", "script"))


@frozen(kw_only=True)
class TrajectoryConfig(DataConfig):
    """`length` is the points on each trajectory. The paper uses 100 and 1000."""

    length: int = field(default=100, validator=between(2, 10_000))


@frozen(kw_only=True)
class SpritesConfig(DataConfig):
    """Options of `sprites`.

    Attributes:
        root: The folder that holds body/, bottomwear/, topwear/, hair/ and shoes/.
        size: "small" has two looks of each layer (144 clips), "full" six (11,664).
    """

    root: str | None = None
    size: str = field(default="small", validator=one_of("small", "full"))


COMPONENTS = (
    Component(
        kind="dataset",
        name="moving-digits",
        target="seqdis.data.datasets.moving:moving_digits",
        config=MovingConfig,
        truth=_TRUTH,
        summary="scikit-learn's digits, enlarged, moving in four directions; no download",
    ),
    Component(
        kind="dataset",
        name="moving-mnist",
        target="seqdis.data.datasets.moving:moving_mnist",
        config=MovingMnistConfig,
        truth=_TRUTH,
        summary="MNIST digits moving in four directions, as in the PDVAE paper",
    ),
    Component(
        kind="dataset",
        name="kth",
        target="seqdis.data.datasets.kth:kth",
        config=KthConfig,
        summary="People running and walking outdoors, 64×64, split by person",
    ),
    Component(
        kind="dataset",
        name="vizdoom",
        target="seqdis.data.datasets.doom:vizdoom",
        config=VizdoomConfig,
        summary="Doom's take_cover under random actions, recorded here. Needs the extra vizdoom",
    ),
    Component(
        kind="dataset",
        name="reaching",
        target="seqdis.data.datasets.trajectories:reaching",
        summary="20 arcs in the plane: 2 goals, 2 bends, 5 curvatures",
        config=TrajectoryConfig,
    ),
    Component(
        kind="dataset",
        name="wavy-reaching",
        target="seqdis.data.datasets.trajectories:wavy_reaching",
        summary="320 paths in the plane: 5 goals, and a shape and curvature for each half",
        config=TrajectoryConfig,
    ),
    Component(
        kind="dataset",
        name="sprites",
        target="seqdis.data.datasets.sprites:sprites",
        summary="Game characters in 8 frames: 4 colours, facing and motion. Needs data.root",
        config=SpritesConfig,
    ),
)
