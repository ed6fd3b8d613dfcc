"""The VizDoom dataset and its options."""

from attrs import field, frozen

from seqdis.core import Component, DataConfig
from seqdis.core.config.sections import between, one_of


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
            with the action that led into it.
    """

    episodes: int = field(default=1000, validator=between(10, 10_000))
    length: int = field(default=20, validator=between(2, 40))
    seed: int = field(default=0, validator=between(0, 2**32 - 1))
    root: str | None = None
    hold: int = field(default=1, validator=between(1, 100))
    label_by: str = field(default="hit", validator=one_of("hit", "action"))


COMPONENTS = (
    Component(
        kind="dataset",
        name="vizdoom",
        target="seqdis.data.doom.dataset:vizdoom",
        config=VizdoomConfig,
        summary="Doom's take_cover under random actions, recorded here. Needs the extra vizdoom",
    ),
)
