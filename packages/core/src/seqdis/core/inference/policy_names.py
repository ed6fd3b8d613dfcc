"""The names that a user gives to policies."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from itertools import count

import numpy as np

from seqdis.core.data.sequences import Array
from seqdis.core.errors import InputError

_LONGEST = 64
_NUMBER = re.compile(r"[+-]?\d+")
# Commas and colons build a schedule.
_RESERVED = re.compile(r"[,:\x00-\x1f]+")


def renamed(names: tuple[str, ...], changes: Mapping[int, str], policies: int) -> tuple[str, ...]:
    """Return one name for each policy, "" where it has none, or () if none has."""
    result = list(names or [""] * policies)
    for policy, name in changes.items():
        if not 0 <= policy < policies:
            raise InputError(f"There is no policy {policy}: this run has 0 to {policies - 1}.")
        name = result[policy] = name.strip()
        if _NUMBER.fullmatch(name) or _RESERVED.search(name) or len(name) > _LONGEST:
            raise InputError(
                f"'{name}' cannot name a policy. A name is not a number, has no comma or colon, "
                f"and has at most {_LONGEST} characters."
            )
    for name in result:
        if name and result.count(name) > 1:
            raise InputError(f"Two policies would be called '{name}'.")
    return tuple(result) if any(result) else ()


def name_for_label(label: str) -> str:
    """Turn any label into a valid name."""
    name = _RESERVED.sub(" ", label).strip()[:_LONGEST]
    return f"label {name}" if _NUMBER.fullmatch(name) else name


def names_for_labels(labels: Mapping[int, str], taken: Collection[str] = ()) -> dict[int, str]:
    """Name policies by their labels. Those that share one are numbered, in the order given."""
    plain = {policy: name_for_label(label) for policy, label in labels.items()}
    uses = Counter([*plain.values(), *taken])
    names, used = {}, set(uses)
    for policy, name in plain.items():
        if uses[name] > 1:
            numbered = (f"{name[: _LONGEST - 4].rstrip()} {number}" for number in count(1))
            name = next(each for each in numbered if each not in used)
        used.add(name)
        names[policy] = name
    return names


def name_column(names: tuple[str, ...], policy: Array) -> dict[str, Array]:
    """Return the column `name` of a table, if policies have names."""
    return {"name": np.array(names)[policy]} if names else {}
