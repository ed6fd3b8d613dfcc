"""Where downloads, decoded video and the hashes of results are kept."""

import os
from pathlib import Path


def cache_home(name: str) -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "seqdis" / name
