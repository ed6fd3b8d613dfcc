"""SHA-256 checksums of a run's files. They guard against accidents, not against forgery."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from seqdis.core.compute.deferred import torch
from seqdis.core.registry.listing import files_below


def of_bytes(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def of_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def of_content(content: object, tensors: Mapping[str, Any] | None = None) -> str:
    """Hash what a text says, so that its line endings and spacing may change."""
    digest = hashlib.sha256(json.dumps(content, sort_keys=True, default=str).encode())
    for name, tensor in sorted((tensors or {}).items()):
        digest.update(name.encode())
        if not isinstance(tensor, np.ndarray):
            tensor = tensor.detach().cpu().contiguous().flatten().view(torch.uint8).numpy()
        digest.update(np.ascontiguousarray(tensor).data)
    return digest.hexdigest()


def check(stored: str | None, found: str) -> None:
    """A file without a stored hash passes, for not every run of format 1 has them."""
    if stored not in (None, found):
        raise ValueError("it was cut off or edited after it was written")


def source_stamp(source: str) -> str | None:
    """Hash the names, sizes and times of a file or a folder's files. None if there are none."""
    path = Path(source)
    try:
        files = {file: file.stat() for file in (files_below(path) if path.is_dir() else [path])}
    except OSError:
        return None
    return of_content([(file, own.st_size, own.st_mtime_ns) for file, own in files.items()])
