"""The film that a training leaves: the same clips continued under every policy."""

import numpy as np

from seqdis.cli.figures.style import numbered, policy_titles
from seqdis.core import Findings, InfersPolicies, RollsOut, Run, Sequences
from seqdis.core.data.sheet import Sheet
from seqdis.seqvae.metrics.shares import Usage

_ROWS = 4
_CONTEXT = 4
_LENGTH = 16
_MOST_POLICIES = 12


def preview_sheet(run: Run, findings: Findings) -> Sheet | None:
    """Lay out held-out clips by policy, and under a switch."""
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
    title = f"{context} real frames (orange), then {_LENGTH} generated"
    if isinstance(run.model, InfersPolicies):
        count, usage = run.model.policies, Usage.stored(findings)
        shown = sorted((usage.by_share if usage else range(count))[:_MOST_POLICIES])
        titles = numbered(policy_titles(run, count, findings))
        schedules = {"policy " * titles[k].isdecimal() + titles[k]: str(k) for k in shown}
        if len(shown) < count:
            title += f". Only {len(shown)} of {count} policies fit: see the report"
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
        title=title,
        column_titles=tuple(schedules),
        given=context,
    )
