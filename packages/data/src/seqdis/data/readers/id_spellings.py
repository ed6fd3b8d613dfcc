"""Other spellings of a name: what a table may call a sequence, and labels that look alike."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath

from seqdis.core.data.column_names import listed, plain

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

    A cell may be a path on any machine. It goes to the ids that share most folders with it,
    and of those to the ones that are spelled alike.
    """
    rows: dict[str, list[int]] = {}
    for row, cell in enumerate(cells):
        rows.setdefault(cell.replace("\\", "/"), []).append(row)
    endings: dict[str, dict[str, None]] = {}
    for cell in rows:
        for parts in (_folded(own).split("/") for own in (cell, _SUFFIX.sub("", cell))):
            for depth in range(len(parts)):
                endings.setdefault("/".join(parts[depth:]), {})[cell] = None
    found, best = [], dict[str, tuple[int, bool]]()
    for name in map(str, ids):
        own = next((one for one in spellings(name) if one and _folded(one) in endings), "")
        named = [own] if own in rows else list(endings.get(_folded(own), ()))
        # One name in several folders is several recordings.
        named = named if own and len({cell.rpartition("/")[0] for cell in named}) == 1 else []
        found.append(fits := {cell: (own.count("/"), own in cell) for cell in named})
        best |= {cell: max(best.get(cell, fit), fit) for cell, fit in fits.items()}
    return [
        sorted(row for cell, fit in fits.items() if fit == best[cell] for row in rows[cell])
        for fits in found
    ]


def _folded(name: str) -> str:
    """Windows ignores the case of a file's name, and macOS stores its accents apart."""
    return unicodedata.normalize("NFKC", name).casefold()


def similar_label_notices(labels: Iterable[str]) -> list[str]:
    spellings: dict[str, list[str]] = {}
    for label in labels:
        spellings.setdefault(plain(label).rstrip("."), []).append(label)
    alike = [label for key, own in spellings.items() if key and len(own) > 1 for label in own]
    return [f"These labels look alike, but stay apart: {listed(alike)}."] if alike else []
