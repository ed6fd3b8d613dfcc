"""The one place where PyAV opens a video for reading."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import av
from av.container import InputContainer
from av.video.stream import VideoStream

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
