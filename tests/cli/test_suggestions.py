"""Suggested commands keep users' text as text."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from seqdis.core.shell import quoted

WORDS = [
    "+cost $(touch x)",
    "`touch x`",
    "it's",
    'a"b',
    "a;b&c|d",
    "*",
    "~",
    "=ls",
    "!!",
    "a\nb",
    "",
]


@pytest.mark.skipif(not shutil.which("sh"), reason="needs a POSIX shell")
def test_a_shell_passes_each_word_on_and_runs_nothing(tmp_path):
    line = quoted(sys.executable, "-c", "import sys; print(sys.argv[1:])", *WORDS)
    done = subprocess.run(["sh", "-c", line], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout.strip(), list(tmp_path.iterdir())) == (str(WORDS), [])


def test_a_path_is_never_taken_for_a_flag():
    assert quoted("--out", Path("-run"), "=ls") == "--out ./-run '=ls'"


def test_powershell_expands_nothing(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert quoted("+cost $(touch x)", "a`b", 'a"b') == '"+cost `$(touch x)" "a``b" "a""b"'
