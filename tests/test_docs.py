"""The manual is checked against the code."""

import re
from pathlib import Path

import pytest
from options import flags_by_command, keys_by_owner
from typer.main import get_command

from seqdis.cli.app import build_app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MANUAL = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)


def text_of(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["blocks.md", "commands.md", "live.md", "plugins.md", "refine.md"])
def test_the_python_examples_run(name, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", text_of(name), re.S)
    assert examples
    for example in examples:
        exec(example, {})


def test_the_five_minutes_go_as_they_are_told(command, tmp_path):
    blocks = re.findall(r"```(\w+)\n(.*?)```", text_of("start.md"), re.S)
    said = ""
    for language, text in blocks:
        if language == "python":
            exec(text, {})
        elif language == "sh":
            for line in text.replace("--steps 300", "--steps 20").splitlines():
                outcome = command(*line.split()[1:])
                assert outcome.status == 0, outcome.err
                said += outcome.out
    assert "3 policies" in said
    bouts = (tmp_path / "bouts.csv").read_text().splitlines()
    names = " ".join(row.split(",")[5] for row in bouts[1:])
    assert names == " ".join(3 * ["rest sway rest shake rest sway"])
    assert (tmp_path / "new.png").exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text(encoding="utf-8")
    ):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


def test_every_page_and_command_is_listed():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if page.name not in readme] == []
    commands = [f"`seqdis {name}" for name in get_command(build_app()).commands]
    assert [word for word in commands if word not in text_of("commands.md")] == []


def test_every_flag_and_key_is_in_the_manual():
    flags = set().union(*flags_by_command().values()) - {"--help"}
    keys = set().union(*keys_by_owner().values()) - {"source"}
    assert len(flags) > 20 and len(keys) > 50
    assert sorted(flag for flag in flags if not re.search(rf"{flag}(?![\w-])", MANUAL)) == []
    spellings = "`{0}`|(model|data|train)\\.{0}\\b|--{1}\\b"
    assert [
        key for key in keys if not re.search(spellings.format(key, key.replace("_", "-")), MANUAL)
    ] == []


def test_the_shell_examples_use_real_commands_and_flags():
    flags = flags_by_command()
    lines = re.findall(
        r"^seqdis ((?:data )?[a-z]+)( [^#\n]*)?",
        "".join(re.findall(r"```sh\n(.*?)```", MANUAL, re.S)),
        re.M,
    )
    assert len(lines) > 20
    for name, rest in lines:
        assert set(re.findall(r"--[\w-]+", rest)) <= flags[name], name


def test_ci_runs_the_readmes_test_command():
    last_line = (ROOT / ".ci/run").read_text().splitlines()[-1]
    assert "pytest" in last_line and last_line in PAGES[0].read_text(encoding="utf-8")
