"""Labels that were probably meant to be one."""

from collections.abc import Iterable

from seqdis.core.data.column_names import listed, plain


def alike_notices(labels: Iterable[str]) -> list[str]:
    spellings: dict[str, list[str]] = {}
    for label in labels:
        spellings.setdefault(plain(label).rstrip("."), []).append(label)
    alike = [label for key, own in spellings.items() if key and len(own) > 1 for label in own]
    return [f"These labels look alike, but stay apart: {listed(alike)}."] if alike else []
