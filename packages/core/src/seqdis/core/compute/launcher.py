"""The rank and world size that `torchrun` set, read without importing torch."""

import os


def has_peers() -> bool:
    return int(os.environ.get("WORLD_SIZE", 1)) > 1


def follows() -> bool:
    """Whether this process has a rank above 0, and so prints nothing."""
    return has_peers() and os.environ.get("RANK", "0") != "0"
