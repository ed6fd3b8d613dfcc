"""The manual is checked against the code."""

import re
from pathlib import Path

import attrs
import pytest
from typer.main import get_command

from seqdis.cli.app import build_app
from seqdis.core import TrainConfig

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def text_of(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["blocks.md", "commands.md", "plugins.md"])
def test_the_python_examples_run(name, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", text_of(name), re.S)
    assert examples
    for example in examples:
        exec(example, {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_page_command_and_key_is_listed(installed):
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if page.name not in readme] == []
    commands = [f"`seqdis {name}" for name in get_command(build_app()).commands]
    keys = [f"`train.{part.name}`" for part in attrs.fields(TrainConfig)]
    assert [word for word in commands + keys if word not in text_of("commands.md")] == []
    options = {part.name for part in attrs.fields(installed.get("model", "pdvae").config)}
    assert {name for name in options if f"`{name}`" not in text_of("pdvae.md")} == {"name"}


def test_ci_runs_the_readmes_test_command():
    last_line = (ROOT / ".ci/run").read_text().splitlines()[-1]
    assert "pytest" in last_line and last_line in PAGES[0].read_text(encoding="utf-8")
