"""What another table may call a sequence."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath

_SUFFIX = re.compile(r"(?<=[^/])\.[A-Za-z]\w{1,4}$")
# Trackers name their files after the video.
_VIDEO = tuple(
    map(
        re.compile,
        (
            r"(.+)(?:DLC_|DeepCut_|_superanimal_)",
            r"(.+?)DLC",
            r".*\.\d{3,}_(.+)\.analysis\.\w+$",
            r"(.+?)\.(?:mp4|avi|mov|mkv|mpe?g|wmv|h264)\.",
            r"(?!.*\.\d{3,}_.+\.analysis)([^.]+)\.\D.*\.",
        ),
    )
)


def spellings(name: str) -> Iterator[str]:
    """Yield the most exact first."""
    yield name
    path = PurePosixPath(name.replace(".gz/", "/").removesuffix(".gz"))
    # An animal in a file is FILE/INDIVIDUAL.
    for file in (path, path.parent) if path.parent.suffix else (path,):
        videos = [match[1] for video in _VIDEO if (match := video.match(file.name))]
        names = [file.name, _SUFFIX.sub("", file.name), *videos] if file.name else []
        for depth in range(len(file.parts)):
            yield from ("/".join([*file.parts[depth:-1], own]) for own in names)
        yield from (f"{video}.{suffix}" for video in videos for suffix in ("mp4", "avi", "mov"))


def matching_rows(cells: Sequence[str], ids: Iterable[object]) -> list[list[int]]:
    """Return, for each id, the rows whose cell names it, its file or its video.

    A cell may be a path on any machine. It goes to the ids that share most folders with it.
    """
    rows: dict[str, list[int]] = {}
    for row, cell in enumerate(cells):
        rows.setdefault(cell.replace("\\", "/"), []).append(row)
    endings: dict[str, dict[str, None]] = {}
    for cell in rows:
        for parts in (cell.split("/"), _SUFFIX.sub("", cell).split("/")):
            for depth in range(len(parts)):
                endings.setdefault("/".join(parts[depth:]), {})[cell] = None
    found, depths = [], dict[str, int]()
    for name in map(str, ids):
        own = next((one for one in spellings(name) if one and one in endings), "")
        named = [own] if own in rows else list(endings.get(own, ()))
        # One name in several folders is several recordings.
        named = named if own and len({cell.rpartition("/")[0] for cell in named}) == 1 else []
        found.append((named, own.count("/")))
        depths |= {cell: max(depths.get(cell, 0), own.count("/")) for cell in named}
    return [
        sorted(row for cell in named if depths[cell] == depth for row in rows[cell])
        for named, depth in found
    ]
