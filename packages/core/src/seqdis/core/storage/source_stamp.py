"""A cheap sign that the files of a run's data are as they were."""

from pathlib import Path

from seqdis.core.registry.listing import files_below
from seqdis.core.storage import digests


def source_stamp(source: str) -> str | None:
    """Hash the names, sizes and times of a file or a folder's files. None if there are none."""
    path = Path(source)
    try:
        files = {file: file.stat() for file in (files_below(path) if path.is_dir() else [path])}
    except OSError:
        return None
    return digests.of_content([(file, own.st_size, own.st_mtime_ns) for file, own in files.items()])
