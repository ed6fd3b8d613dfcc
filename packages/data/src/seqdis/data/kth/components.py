"""The KTH dataset and its options."""

from attrs import field, frozen

from seqdis.core import Component, DataConfig
from seqdis.core.config.sections import between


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


COMPONENTS = (
    Component(
        kind="dataset",
        name="kth",
        target="seqdis.data.kth.dataset:kth",
        config=KthConfig,
        summary="People running and walking outdoors, 64×64, split by person",
    ),
)
