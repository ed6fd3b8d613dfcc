"""Messages name options by their flags. For a caller in Python, these become its arguments."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

# Each stands for the key data.NAME. Any other flag is an argument of its own name.
DATA_FLAGS = (
    *("sequence", "time", "label", "labels", "channels", "fps", "align", "meta", "encoding"),
    *("split-by", "val-data", "test-data"),
)
_SWITCHES = ("resume", "overwrite", "follow", "forget", "partners")
_NO_ARGUMENT = ("plugin", "nproc-per-node")
_WORD = r"""(?:'[^']*'|"[^"]*"|[^\s]*[^\s.,;:)])"""
# The word after a flag is its value if it is not plain lower-case, ends a sentence, or is a choice.
_VALUE = rf"(?=\S*[^a-z\s.,;:)]){_WORD}|[a-z]+(?=[.)]?$|\.\s)|(?:none|cpu|direction)\b"
_COMMAND = rf"\bseqdis(?: [a-z]+)+(?: --[a-z-]+(?: (?!--){_WORD})?)+"
_FLAG = re.compile(
    rf"(?P<command>{_COMMAND})|(?<![^\s(])--(?P<name>[a-z][a-z-]*)(?: (?!--)(?P<value>{_VALUE}))?"
)
_in_command = False


@contextmanager
def naming_flags() -> Iterator[None]:
    """Leave the flags in messages, for the user of a command."""
    global _in_command
    before, _in_command = _in_command, True
    try:
        yield
    finally:
        _in_command = before


def for_caller(message: str) -> str:
    """Turn `--policies 3` into `policies=3`, unless a command runs. Whole commands stay."""
    return message if _in_command else _FLAG.sub(_as_argument, message)


def _as_argument(found: re.Match[str]) -> str:
    name, value = found["name"], found["value"]
    if found["command"] or name in _NO_ARGUMENT:
        return found[0]
    argument = name.removeprefix("no-").replace("-", "_")
    if name in _SWITCHES or name.startswith("no-"):
        return f"{argument}={name in _SWITCHES}" + (f" {value}" if value else "")
    value = value and value.strip("'\"")
    if name == "set" and value:
        key, _, value = value.partition("=")
    elif name in DATA_FLAGS:
        key = f"data.{argument}"
    else:
        return f"`{argument}`" if value is None else f"{argument}={_literal(value)}"
    return f'settings={{"{key}": {"..." if value is None else _literal(value)}}}'


def _literal(value: str) -> str:
    return value if re.fullmatch(r"\d[\d.e-]*", value) else f'"{value}"'
