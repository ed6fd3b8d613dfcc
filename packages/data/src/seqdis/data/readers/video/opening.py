"""Opening a video with PyAV, and turning and mirroring its frames as a player does."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import av
import numpy as np
from attrs import frozen
from av.container import InputContainer
from av.video.stream import VideoStream

from seqdis.core.data.sequences import Array
from seqdis.data.readers.video.clip import UnreadableClipError

# Cameras write tags in Latin-1. PyAV 19 accepts them by itself, and refuses this argument.
_ANY_TAGS: dict[str, Any] = (
    {"metadata_errors": "ignore"} if int(av.__version__.partition(".")[0]) < 19 else {}
)
# A playlist under a video's name must not reach for the network.
_FILES_ONLY = {"protocol_whitelist": "file"}


@contextmanager
def opened_video(source: Path | IO[bytes]) -> Iterator[tuple[InputContainer, VideoStream]]:
    """Yield a file and its first video stream. FFmpeg's errors become `UnreadableClipError`."""
    # FFmpeg would take the start of a relative name such as 12:30.mp4 for a protocol.
    named = str(source.absolute()) if isinstance(source, Path) else source
    try:
        with av.open(named, "r", container_options=_FILES_ONLY, **_ANY_TAGS) as file:
            if not file.streams.video:
                raise UnreadableClipError("has no pictures")
            yield file, file.streams.video[0]
    except av.FFmpegError as error:
        raise UnreadableClipError(f"is cut off, or is not a video ({error.strerror})") from error


@frozen(kw_only=True)
class Orientation:
    """Swap rows and columns if `transposed`, then step through each by 1 or −1."""

    transposed: bool = False
    down: int = 1
    across: int = 1

    @classmethod
    def of(cls, frame: av.VideoFrame) -> "Orientation":
        """Read FFmpeg's display matrix, which maps (x, y) to (a·x + c·y, b·x + d·y)."""
        if (stored := frame.side_data.get("DISPLAYMATRIX")) is None:
            return cls()
        a, b, _, c, d = np.frombuffer(bytes(stored), np.int32)[:5].tolist()
        transposed = abs(b) > abs(a)
        across, down = (c, b) if transposed else (a, d)
        return cls(
            transposed=transposed, down=-1 if down < 0 else 1, across=-1 if across < 0 else 1
        )

    def size(self, height: int, width: int) -> tuple[int, int]:
        """Map the stored size to the shown one, or back."""
        return (width, height) if self.transposed else (height, width)

    def upright(self, pixels: Array) -> Array:
        return (pixels.swapaxes(0, 1) if self.transposed else pixels)[:: self.down, :: self.across]
