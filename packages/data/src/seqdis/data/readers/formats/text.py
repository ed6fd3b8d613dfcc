"""The text of a file that is parsed whole."""

from pathlib import Path

from seqdis.data.readers.cells import check_size
from seqdis.data.readers.text.decoding import decoded


def whole_text(path: Path, encoding: str) -> str:
    check_size(path, size=path.stat().st_size)
    with path.open("rb") as raw, decoded(raw, path, encoding) as file:
        return file.read()
