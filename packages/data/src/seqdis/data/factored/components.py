"""The datasets made from known factors, and their options."""

from attrs import field, frozen

from seqdis.core import Component, DataConfig
from seqdis.core.config.sections import between, one_of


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


COMPONENTS: tuple[Component, ...] = (
    Component(
        kind="dataset",
        name="reaching",
        target="seqdis.data.factored.trajectories:reaching",
        summary="20 arcs in the plane: 2 goals, 2 bends, 5 curvatures",
        config=TrajectoryConfig,
    ),
    Component(
        kind="dataset",
        name="wavy-reaching",
        target="seqdis.data.factored.trajectories:wavy_reaching",
        summary="320 paths in the plane: 5 goals, and a shape and curvature for each half",
        config=TrajectoryConfig,
    ),
    Component(
        kind="dataset",
        name="sprites",
        target="seqdis.data.factored.sprites:sprites",
        summary="Game characters in 8 frames: 4 colours, facing and motion. Needs data.root",
        config=SpritesConfig,
    ),
)
