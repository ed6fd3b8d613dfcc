"""What another table may call a sequence."""

from collections.abc import Iterator
from pathlib import PurePosixPath


def spellings(name: str) -> Iterator[str]:
    """Yield the most exact first."""
    yield name
    path = PurePosixPath(name.replace(".gz/", "/").removesuffix(".gz"))
    # An animal in a file is FILE/INDIVIDUAL.
    for file in (path, path.parent) if path.parent.suffix else (path,):
        if file.name:
            yield from (file.as_posix(), file.with_suffix("").as_posix(), file.name, file.stem)
            # DeepLabCut names its table after the video, then DLC and the network.
            if (video := file.stem.partition("DLC")[0]) and video != file.stem:
                yield from (video, f"{video}.mp4", f"{video}.avi", f"{video}.mov")
            # SLEAP adds endings to the video's name.
            if (video := file.name.partition(".")[0]) and video != file.stem:
                yield video
