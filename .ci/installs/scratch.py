"""An environment that holds a few of our packages, and only what they declare."""

import os
import subprocess
import sys
import sysconfig
import tomllib
import venv
from collections.abc import Iterable
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement


class Scratch:
    """Third-party packages are links to the installed ones, which saves gigabytes of torch.

    Args:
        projects: The folders whose `pyproject.toml` says what to link.
    """

    def __init__(self, path: Path, projects: Iterable[Path]) -> None:
        venv.create(path, symlinks=True)
        self.path, self.python, self.elsewhere = path, path / "bin/python", path / "elsewhere"
        self.elsewhere.mkdir()
        # The links stay outside site-packages, where an installer would write through them.
        (linked := path / "linked").mkdir()
        site = Path(sysconfig.get_path("purelib", "venv", {"base": path}))
        (site / "linked.pth").write_text(str(linked))
        declared = [
            Requirement(need)
            for project in projects
            for need in tomllib.loads((project / "pyproject.toml").read_text())["project"][
                "dependencies"
            ]
            if not need.startswith("seqdis")
        ]
        for name in _with_their_needs(declared):
            package = distribution(name)
            for top in {file.parts[0] for file in package.files or ()} - {"..", "__pycache__"}:
                if not (linked / top).exists():
                    (linked / top).symlink_to(str(package.locate_file(top)))

    def shell(self, script: str, folder: Path | None = None, **variables: str) -> str:
        """Run bash with the environment active, by default in a folder that holds no source."""
        path = os.pathsep.join([str(self.path / "bin"), os.environ["PATH"]])
        active = {
            "PATH": path,
            "VIRTUAL_ENV": str(self.path),
            "PYTHONPATH": "",
            "OMP_NUM_THREADS": "1",
        }
        done = subprocess.run(
            ["bash", "-euc", script],
            cwd=folder or self.elsewhere,
            env=os.environ | active | variables,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            sys.exit(f"Failed in {self.path.name}:\n{script}\n{done.stdout}{done.stderr}")
        return done.stdout

    def ours(self) -> set[str]:
        """Name the parts of the namespace `seqdis` that are installed."""
        return {path.name for path in self.path.glob("lib/*/site-packages/seqdis/*")}


def _with_their_needs(needs: list[Requirement]) -> set[str]:
    seen: set[tuple[str, str]] = set()
    while needs:
        need = needs.pop()
        for extra in ("", *need.extras):
            if (need.name, extra) not in seen:
                seen.add((need.name, extra))
                further = map(Requirement, distribution(need.name).requires or ())
                needs += [n for n in further if not n.marker or n.marker.evaluate({"extra": extra})]
    return {name for name, _ in seen}
