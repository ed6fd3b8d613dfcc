"""Commands that are suggested to the user, quoted for the shell of their system."""

import re
import shlex
import sys

_PLAIN_ON_WINDOWS = re.compile(r"[\w+=:./\\-]+")


def quoted(*words: object) -> str:
    """Join the words so that a shell splits them as they were. cmd.exe knows no single quotes."""
    texts = list(map(str, words))
    if sys.platform != "win32":
        return shlex.join(texts)
    return " ".join(
        text if _PLAIN_ON_WINDOWS.fullmatch(text) else '"' + text.replace('"', '""') + '"'
        for text in texts
    )
