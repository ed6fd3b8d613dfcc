"""The root wheel bundles the five members, so its metadata must be their union."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def project(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text())["project"]


BUNDLE = project(ROOT)
MEMBERS = {folder.name: project(folder) for folder in sorted((ROOT / "packages").iterdir())}


def test_the_bundle_is_the_union_of_the_members():
    needed = {need for member in MEMBERS.values() for need in member["dependencies"]}
    siblings = {need for need in needed if need.startswith("seqdis-")}
    assert set(BUNDLE["dependencies"]) == needed - siblings
    assert {member["version"] for member in MEMBERS.values()} == {BUNDLE["version"]}
    assert all(need.endswith(f"=={BUNDLE['version']}") for need in siblings)
    plugins = [member.get("entry-points", {}).get("seqdis", {}) for member in MEMBERS.values()]
    assert BUNDLE["entry-points"]["seqdis"] == {k: v for each in plugins for k, v in each.items()}
    for table in ("scripts", "optional-dependencies"):
        tables = [member.get(table, {}) for member in MEMBERS.values()]
        assert BUNDLE[table] == {name: value for each in tables for name, value in each.items()}


@pytest.mark.parametrize("name", MEMBERS)
def test_a_member_declares_what_it_imports(name):
    imported = set()
    for file in (ROOT / "packages" / name / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                imported |= {alias.name.split(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module.split(".")[0])
    owners = packages_distributions()
    outside = imported - sys.stdlib_module_names - {"seqdis"}
    used = {owners.get(module, [module])[0].lower().replace("_", "-") for module in outside}

    def names(needs):
        return {re.split(r"[<>=]", need)[0] for need in needs if not need.startswith("seqdis-")}

    extras = MEMBERS[name].get("optional-dependencies", {})
    optional = names(need for extra in extras.values() for need in extra)
    assert used - optional == names(MEMBERS[name]["dependencies"])


def test_the_lock_names_public_hosts_only():
    hosts = set(re.findall(r"https?://([^/\"]+)", (ROOT / "uv.lock").read_text()))
    assert hosts == {"pypi.org", "files.pythonhosted.org"}
