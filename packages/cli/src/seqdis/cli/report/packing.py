"""Long columns of numbers or text, compressed for the page. `unpacking.js` undoes it."""

import base64
import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from seqdis.core.data.sequences import Array

Packed = dict[str, Any]


def packed(values: Array) -> Packed:
    """Round (rows,) or (rows, columns) numbers to whole ones. What is not finite becomes NaN.

    Each is stored as its difference from the one above, and bytes of one rank stand together.
    """
    columns = values.reshape(len(values), -1).T.ravel()
    known = np.isfinite(columns)
    whole = np.where(known, columns, 0).round().astype(np.int64)
    zero = int(whole[known].min()) - 1 if known.any() else 0
    steps = np.diff(np.where(known, whole - zero, 0), prepend=0)
    folded = (2 * np.abs(steps) - (steps < 0)).astype("<u8")
    width = max(1, -(-int(folded.max()).bit_length() // 8))
    planes = folded.view(np.uint8).reshape(-1, 8)[:, :width].T
    return {"rows": len(values), "width": width, "zero": zero, "bytes": _deflated(planes.tobytes())}


def packed_lines(texts: Iterable[str]) -> Packed:
    lines = "\n".join(text.replace("\n", " ") for text in texts)
    return {"bytes": _deflated(lines.encode(errors="replace"))}


def _deflated(content: bytes) -> str:
    return base64.b64encode(zlib.compress(content, 4)).decode()
