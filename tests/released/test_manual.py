"""A program that follows a released manual keeps working, or the changelog says what to change."""

import inspect
import re
import tomllib
from functools import cache
from pathlib import Path
from pkgutil import resolve_name

from options import flags_by_command, keys_by_owner

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
SHOWN = tomllib.loads((HERE / "manual-0.1.toml").read_text("utf-8"))
EXAMPLES = re.findall(
    r"^# From (\S+)\n(.*?)\n*(?=^# From |\Z)",
    (HERE / "manual-0.1.txt").read_text("utf-8"),
    re.S | re.M,
)


@cache
def upgrade_steps():
    return " ".join(
        re.findall(r"^### Upgrading\n(.*?)(?=^#|\Z)", _text("CHANGELOG.md"), re.S | re.M)
    )


def _text(name):
    return (ROOT / name).read_text("utf-8") if (ROOT / name).exists() else ""


def unannounced(shown, present):
    """Return those of the words `shown` that are gone without an upgrade step."""
    gone = set(shown.split()) - set(present)
    return [word for word in gone if not re.search(rf"[`.]{re.escape(word)}[`=]", upgrade_steps())]


def test_the_examples_run(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    assert len(EXAMPLES) == 8
    # test_docs.py runs those that today's manual still has.
    for page, example in EXAMPLES:
        if example not in _text(page):
            exec(example, {})


def test_calls_take_their_arguments():
    for name, shown in SHOWN["calls"].items():
        signature = inspect.signature(resolve_name(f"seqdis.{name}"))
        if "self" in signature.parameters:
            signature = signature.replace(parameters=list(signature.parameters.values())[1:])
        placed = [word.rstrip("=") for word in shown.partition("*")[0].split()]
        assert list(signature.parameters)[: len(placed)] == placed, name
        words = shown.replace("*", "").split()
        assert unannounced(shown.replace("*", "").replace("=", ""), signature.parameters) == []
        signature.bind(**{word: None for word in words if not word.endswith("=")})


def test_results_have_their_attributes():
    for name, shown in SHOWN["attributes"].items():
        assert unannounced(shown, dir(resolve_name(f"seqdis.{name}"))) == [], name


def test_commands_have_their_flags():
    now = flags_by_command()
    for command, shown in SHOWN["flags"].items():
        assert unannounced(shown, now[command]) == [], command


def test_components_have_their_names_suffixes_and_keys(installed):
    for kind, shown in SHOWN["components"].items():
        assert unannounced(shown, [one.name for one in installed.of_kind(kind)]) == []
    for kind, shown in SHOWN["suffixes"].items():
        assert (
            unannounced(shown, [s for one in installed.of_kind(kind) for s in one.suffixes]) == []
        )
    now = keys_by_owner()
    for owners, shown in SHOWN["keys"].items():
        kind, *names = owners.split()
        for owner in [f"{kind} {name}" for name in names] or [kind]:
            assert unannounced(shown, now[owner]) == [], owner
