"""The code of the first release, against which times are taken."""

import os
import subprocess
import tarfile
from io import BytesIO
from pathlib import Path

COMMIT = "eac78de"
REPOSITORY = Path(__file__).resolve().parents[1]


def unpacked(folder: Path, commit: str = COMMIT) -> Path:
    archive = subprocess.check_output(["git", "archive", commit], cwd=REPOSITORY)
    with tarfile.open(fileobj=BytesIO(archive)) as files:
        files.extractall(folder / commit, filter="data")
    return folder / commit


def importing_from(tree: Path) -> dict[str, str]:
    """Return the environment in which Python finds seqdis in that checkout."""
    return os.environ | {"PYTHONPATH": os.pathsep.join(map(str, tree.glob("packages/*/src")))}
