"""Checking what is asked of a run's policies, before any data is read."""

from collections.abc import Iterable, Sequence
from operator import index

from seqdis.core.errors import InputError, suggest
from seqdis.core.storage.refinements import RefineRequest

Policy = int | str
MAX_POLICIES = 64
_MAX_PROPOSALS = 1000


def checked_request(
    count: int,
    names: Sequence[str],
    *,
    policies: int | str | None,
    merge: Sequence[Sequence[Policy]] | Sequence[Policy] | str = (),
    split: Sequence[Policy] | Policy = (),
    proposals: int | None = None,
) -> RefineRequest:
    """Turn the names of `count` policies into numbers. A group to merge may be text, as "1,4"."""

    def number(policy: Policy) -> int:
        text = str(policy).strip()
        if text and text in names:
            return names.index(text)
        if not text.isdecimal() or int(text) >= count:
            known = [name for name in names if name]
            advice = f" {suggest(text, known)}" if known and not text.isdecimal() else ""
            raise InputError(f"There is no policy '{text}': this run has 0 to {count - 1}.{advice}")
        return int(text)

    groups = tuple(tuple(map(number, group)) for group in _groups(merge))
    parted = tuple(map(number, _members(split)))
    if any(len(set(group)) < 2 for group in groups):
        raise InputError("--merge takes two or more policies, such as --merge 1,4.")
    touched = [*(policy for group in groups for policy in group), *parted]
    if twice := [policy for policy in touched if touched.count(policy) > 1]:
        raise InputError(
            f"Policy {twice[0]} is named twice. Join three as --merge 1,4,5, and split a merged "
            "policy in a second refine."
        )
    if count + len(parted) - sum(len(group) - 1 for group in groups) > MAX_POLICIES:
        raise InputError(f"A run has at most {MAX_POLICIES} policies. Split fewer.")
    return RefineRequest(
        policies=None if policies is None else _within("--policies", policies, 1, MAX_POLICIES),
        merge=groups,
        split=parted,
        proposals=RefineRequest().proposals
        if proposals is None
        else _within("--proposals", proposals, 1, _MAX_PROPOSALS),
    )


def _groups(merge: Sequence[Sequence[Policy]] | Sequence[Policy] | str) -> list[list[Policy]]:
    groups = [_members(one) for one in ([merge] if isinstance(merge, str) else merge)]
    # A flat list of policies is one group.
    flat = groups and all(len(group) == 1 for group in groups) and isinstance(merge[0], int)
    return [[group[0] for group in groups]] if flat else groups


def _members(given: Sequence[Policy] | Policy) -> list[Policy]:
    if isinstance(given, str):
        return [*given.split(",")]
    if not isinstance(given, Iterable):
        return [str(given)]
    return [member for one in given for member in _members(one)]


def _within(flag: str, value: int | str, low: int, high: int) -> int:
    try:
        if low <= (number := int(value) if isinstance(value, str) else index(value)) <= high:
            return number
    except (TypeError, ValueError):
        pass
    raise InputError(f"{flag} must be a whole number from {low} to {high}, not {value}.")
