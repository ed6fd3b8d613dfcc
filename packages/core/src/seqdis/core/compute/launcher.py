"""What `torchrun` told this process, which can be asked before torch is imported."""

import os


def has_peers() -> bool:
    return int(os.environ.get("WORLD_SIZE", 1)) > 1


def follows() -> bool:
    """Whether this process is another rank than 0, which alone speaks."""
    return has_peers() and os.environ.get("RANK", "0") != "0"
