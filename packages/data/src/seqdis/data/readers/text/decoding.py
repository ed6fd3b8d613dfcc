"""The one place where the bytes of a user's file become text."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TextIO

from seqdis.core import InputError
from seqdis.data.readers.cells import check_size

ENCODING_ADVICE = "Name its encoding, such as --encoding cp1252 or --encoding utf-16."


@contextmanager
def decoded(raw: IO[bytes], origin: Path | str, encoding: str) -> Iterator[TextIO]:
    """Read `raw` as text, unzipped if `origin` ends in .gz. Refuse bytes of another encoding."""
    codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    stream = gzip.GzipFile(fileobj=raw) if str(origin).lower().endswith(".gz") else raw
    try:
        with io.TextIOWrapper(stream, codec) as file:
            yield file
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{origin} is cut off, or is not a gzip file: {error}.") from error
    except UnicodeError as error:
        raise InputError(
            f"{origin} is not {encoding.upper()} text{_near(error)}. {ENCODING_ADVICE}"
        ) from error


def _near(error: UnicodeError) -> str:
    if not isinstance(error, UnicodeDecodeError):
        return ""
    return f", near {repr(error.object[max(0, error.start - 20) : error.end])[1:]}"


def whole_text(path: Path, encoding: str) -> str:
    check_size(path, size=path.stat().st_size)
    with path.open("rb") as raw, decoded(raw, path, encoding) as file:
        return file.read()
