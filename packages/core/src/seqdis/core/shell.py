"""Commands that are suggested to the user, quoted for the shell of their system."""

import os
import re
import shlex
import sys

_PLAIN_ON_WINDOWS = re.compile(r"[\w+=:./\\-]+")
# Between double quotes PowerShell still expands $ and `, and takes curly quotes for closing ones.
_SPECIAL_IN_POWERSHELL = re.compile("[$`\u201c-\u201e]")


def quoted(*words: object) -> str:
    """Join the words so that a shell passes each on unchanged, and runs nothing that is in them.

    Every command or flag that a message suggests goes through this, one whole word at a time:
    `quoted("--channels", f"+{column}")`.
    """
    quote = _for_windows if sys.platform == "win32" else _for_posix
    return " ".join(quote(_as_text(word)) for word in words)


def _as_text(word: object) -> str:
    """A path that starts with a dash would be taken for a flag."""
    text = str(word)
    return f"./{text}" if isinstance(word, os.PathLike) and text.startswith("-") else text


def _for_posix(text: str) -> str:
    word = shlex.quote(text)
    # zsh replaces =name with the path of that program.
    return f"'{word}'" if word.startswith("=") else word


def _for_windows(text: str) -> str:
    """Use double quotes, the only ones that both cmd.exe and PowerShell know."""
    if _PLAIN_ON_WINDOWS.fullmatch(text):
        return text
    return '"' + _SPECIAL_IN_POWERSHELL.sub(r"`\g<0>", text).replace('"', '""') + '"'
