"""What stands between the cells of a text table."""

import csv
import re

SPACES = " "
# A comma comes last because it may be a decimal mark between other separators.
SEPARATORS = "\t;|,"
_STARTS_AS_NUMBER = re.compile(r"[+\-−]?[.,]?\d[\d.,:/+\-\sTZeE]*")
_GROUPED = re.compile(r"\s*[+\-−]?\d{1,3}( \d{3})+([.,]\d*)?\s*")
_SAMPLED_LINES = 50


def is_number(cell: str) -> bool:
    """Dates and clock times count."""
    return _STARTS_AS_NUMBER.fullmatch(cell) is not None


def split(line: str, separator: str) -> list[str]:
    if separator == SPACES:
        return line.lstrip("#% ").split()
    quoted = '"' in line
    cells = next(csv.reader([line], delimiter=separator)) if quoted else line.split(separator)
    return [cell.strip() for cell in cells]


def find_separator(lines: list[str]) -> str:
    """Take the first separator that nearly all of the later lines have."""
    written = [line for line in lines if line.strip()]
    later = written[len(written) // 2 :][-_SAMPLED_LINES:]
    for separator in SEPARATORS:
        having = sum(len(split(line, separator)) > 1 for line in later)
        if having >= 0.8 * len(later) and not _only_in_text(written, separator):
            return separator
    spaced = sum(
        sum(map(is_number, line.split())) > 1 and not _GROUPED.fullmatch(line) for line in later
    )
    return SPACES if spaced >= 0.8 * len(later) else ","


def _only_in_text(lines: list[str], separator: str) -> bool:
    """Whether the first line lacks it or only ends in it, but has as many commas as the last."""
    if separator == "," or separator in lines[0].rstrip("\n;"):
        return False
    return len(split(lines[0], ",")) == len(split(lines[-1], ",")) > 2
