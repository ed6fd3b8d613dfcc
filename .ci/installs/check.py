"""Runs every command of docs/install.md in a scratch environment, and puts the result to work.

Its argument is a Python that has pip and uv.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from scratch import Scratch

ROOT = Path(__file__).parents[2]
MEMBERS = {"core", "quantize", "data", "seqvae", "cli"}
TRAIN = "seqdis train --steps 2 --json"
# Nothing is imported that a package does not declare, even by a module that its example skips.
# A module may lack only what an extra of its package declares.
IMPORT_ALL = """
import importlib, importlib.metadata, pkgutil, re, sys
package = importlib.import_module(sys.argv[1])
needs = importlib.metadata.requires(sys.argv[1].replace(".", "-"))
extras = {re.match(r"[a-z]+", need)[0] for need in needs if "extra ==" in need}
for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
    try:
        if not module.name.endswith("__main__"):
            importlib.import_module(module.name)
    except Exception as error:
        missing = error.__cause__ or error
        if not (isinstance(missing, ModuleNotFoundError) and missing.name in extras):
            raise
"""


def repository_of_working_tree(clone: Path) -> None:
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0"):
        if (ROOT / name).is_file():
            (clone / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, clone / name)
    commit = "git -c user.name=ci -c user.email=ci@example.invalid commit -qm copy"
    subprocess.run(f"git init -q && git add -A && {commit}", shell=True, cwd=clone, check=True)


def check(command: str, package: str, clone: Path, path: Path) -> None:
    member, by_git = package.removeprefix("seqdis-"), "$URL" in command
    expected = MEMBERS & set(re.findall(r"\w+", command)) or MEMBERS
    scratch = Scratch(path, [clone / "packages" / name for name in expected])
    pip = f'"{sys.argv[1]}" -m pip --python "{scratch.python}"'
    # uv builds ten times as fast, but cannot see the linked packages. So pip checks its work.
    options = f'--no-config --no-sources --no-deps --python "{scratch.python}"'
    uv = f'"{sys.argv[1]}" -m uv pip "$@" {options}'
    installer = f'{pip} "$@"' if package == "seqdis" else f"{uv} && {pip} check"
    scratch.shell(f"pip() {{ {installer}; }}; {command}", clone, URL=clone.as_uri())
    require(scratch.ours() == expected, f"{command} installed {scratch.ours()}")
    check_contents(scratch, package, expected)
    if package == "seqdis" and by_git:
        check_trains(scratch, f"{TRAIN} favae --data reaching")
    elif package == "seqdis":
        scratch.shell(f"{pip} install ./examples/plugin", clone)
        check_plugin(scratch)
    elif not by_git:
        scratch.shell('python -c "$CODE" seqdis.' + member, CODE=IMPORT_ALL)
        readme = (clone / "packages" / member / "README.md").read_text(encoding="utf-8")
        ((language, example),) = re.findall(r"```(\w+)\n(.*?)```", readme, re.S)
        scratch.shell(example if language == "sh" else 'python -c "$CODE"', CODE=example)
    print(f"ok: {command}", flush=True)


def check_contents(scratch: Scratch, package: str, members: set[str]) -> None:
    (site,) = scratch.path.glob("lib/*/site-packages")
    wanted = [f"{name}/py.typed" for name in members]
    wanted += ["cli/report/assets/templates/page.html"] * ("cli" in members)
    require(all((site / "seqdis" / name).is_file() for name in wanted), f"{package} lacks a file")
    (metadata,) = site.glob(f"{package.replace('-', '_')}-*.dist-info/METADATA")
    require(f"\n# {package}\n" in metadata.read_text(encoding="utf-8"), f"{package} has no README")


def check_trains(scratch: Scratch, command: str) -> dict[str, float]:
    result = json.loads(scratch.shell(command))
    report = scratch.elsewhere / result["run"] / "report.html"
    require(report.is_file(), f"{command} wrote no report")
    return result["metrics"]


def check_plugin(scratch: Scratch) -> None:
    for preset in ("pdvae --policies 2", "favae"):
        metrics = check_trains(
            scratch, f"{TRAIN} {preset} --data orbits --set model.encoder=small-cnn"
        )
        require(metrics.get("brightness", 0) > 0, f"{preset} was not scored by the plugin's metric")


def require(holds: bool, fault: str) -> None:
    if not holds:
        sys.exit(f"Failed: {fault}.")


def main() -> None:
    manual = (ROOT / "docs/install.md").read_text(encoding="utf-8")
    commands = re.findall(r"^(pip install .*?)  # ([\w-]+)", manual, re.M)
    require(len(commands) == 2 * (1 + len(MEMBERS)), "the manual lacks a command")
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(2) as pool:
        repository_of_working_tree(clone := Path(folder, "clone"))
        checks = [
            pool.submit(check, command, package, clone, Path(folder, f"{package}-{index}"))
            for index, (command, package) in enumerate(commands)
        ]
        for each in checks:
            each.result()


if __name__ == "__main__":
    main()
