"""The film that a training leaves: the same clips continued under every policy."""

from collections.abc import Mapping

import numpy as np

from seqdis.core import InfersPolicies, RollsOut, Run, Sequences
from seqdis.core.data.sheet import Sheet

_ROWS = 4
_CONTEXT = 4
_LENGTH = 16
_MOST_POLICIES = 12


def preview_sheet(run: Run, labels: Mapping[str, str]) -> Sheet | None:
    """Lay out held-out clips by policy, and under a switch. `labels` names the policies."""
    if not isinstance(run.model, RollsOut) or run.description.kind != "video":
        return None
    held_out = run.read()
    order = np.arange(len(held_out))
    if run.description.wraps:
        # What lies across an edge is hard to make out, so the emptiest edges come first.
        firsts = held_out.values[held_out.starts].astype(float)
        edges = np.concatenate([firsts[:, [0, -1]], firsts[:, :, [0, -1]].swapaxes(1, 2)], 2)
        order = edges.reshape(len(order), -1).sum(1).argsort(kind="stable")
    clips = held_out.select(order[:_ROWS])
    context = min(_CONTEXT, int(clips.lengths.min()))
    schedules: dict[str, str | None] = {"predicted": None}
    if isinstance(run.model, InfersPolicies):
        shown = [str(policy) for policy in range(min(run.model.policies, _MOST_POLICIES))]
        schedules = {f"{k}: {labels[k]}" if k in labels else f"policy {k}": k for k in shown}
        if len(shown) > 1:
            schedules["0, then 1"] = f"0:{_LENGTH // 2},1:{_LENGTH // 2}"
    given = np.asarray(clips.select(range(len(clips)), slice(context)))
    columns = []
    for schedule in schedules.values():
        new = run.generate(clips, policy=schedule, length=_LENGTH, context=context, temperature=0)
        columns.append(np.concatenate([given, new], 1))
    return Sheet(
        cells=Sequences.from_array(np.stack(columns, 1).reshape(-1, *columns[0].shape[1:])),
        columns=len(columns),
        title=f"{context} real frames (orange), then {_LENGTH} generated",
        column_titles=tuple(schedules),
        given=context,
    )
