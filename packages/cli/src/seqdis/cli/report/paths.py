"""Redacting paths in the report, which may be shared: it names no folder above the data's."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

from attrs import frozen

from seqdis.core import Evaluation, Run
from seqdis.core.config.recordings import PATH_KEYS
from seqdis.core.config.resolve import IN_MEMORY
from seqdis.core.storage.folder import RunFolder

_KEYS = (*PATH_KEYS, "data.source", "data.root")


@frozen(kw_only=True)
class Paths:
    """The files of a run, as seen from the folder in which the page's commands work.

    Attributes:
        anchor: The commands work in the folder that holds this: the data, or else the run.
        near: A path in this folder is given relative to it, and any other by its name alone.
        known: Every path that the run has stored.
    """

    anchor: Path
    near: Path
    known: tuple[str, ...]

    @classmethod
    def of(cls, run: Run) -> Self:
        folder, source = run.path.resolve(), Path(run.config.data.source)
        known = [*paths_among(RunFolder(run.path).read_config()), str(folder)]
        known += [each for one in run.refinements for each in (one.run, one.data) if each]
        beside = source.is_absolute() and source.exists() and folder.is_relative_to(source.parent)
        # A sweep over files spells their paths in the names of its folders, with percent signs.
        if beside and "%" not in str(folder):
            return cls(anchor=source, near=source.parent, known=tuple(known))
        return cls(anchor=folder, near=folder, known=tuple(known))

    def relative(self, path: str | Path) -> Path:
        """Return a word for a command. DATA stands for data that was passed from Python."""
        if (path := Path(path)).is_absolute() and path.is_relative_to(self.near):
            return path.relative_to(self.anchor.parent)
        return Path("DATA" if str(path) == IN_MEMORY else path.name)

    def hidden(self, text: str) -> str:
        """Return a message with the folders left out of its paths."""
        return without_folders(text, self.known)

    def advice(self, *used: str | Path) -> str:
        """Say where to run commands with these paths, and which of them to fill in."""
        text = f"Commands work in the folder that holds {self.anchor.name}."
        far = [
            str(self.relative(path))
            for path in map(Path, used)
            if str(path) == IN_MEMORY or (path.is_absolute() and not path.is_relative_to(self.near))
        ]
        return text + f" For {' and '.join(dict.fromkeys(far))}, put the full path." * bool(far)


def paths(subject: Evaluation) -> Paths:
    return Paths.of(subject.run)


def is_path(key: str, value: Any) -> bool:
    """A column may be named like a path, as "/imu/x" is."""
    if not isinstance(value, str) or Path(value).name == value:
        return False
    return key in _KEYS or (Path(value).is_absolute() and Path(value).exists())


def paths_among(settings: Mapping[str, Any]) -> list[str]:
    return [value for key, value in settings.items() if is_path(key, value)]


def without_folders(text: str, known: Iterable[str]) -> str:
    for path in sorted(known, key=len, reverse=True):
        text = text.replace(path, Path(path).name)
    return text
