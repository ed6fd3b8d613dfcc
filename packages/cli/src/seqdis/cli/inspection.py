"""How an input was understood, as facts and as text."""

from typing import Any

import numpy as np
from rich.table import Table

from seqdis.cli.output import console
from seqdis.core import Sequences
from seqdis.core.data.column_names import listed
from seqdis.core.reading.training_data import TrainingData

_MAX_ROWS = 24
_MAX_IDS = 100


def facts_of(data: TrainingData, reader: str) -> dict[str, Any]:
    """Sum the data up in what JSON can hold."""
    sequences, body = data.dataset.sequences, data.body
    lengths = sequences.lengths
    return {
        "reader": reader,
        "kind": sequences.kind,
        "shape": sequences.step_shape,
        "sequences": len(sequences),
        "first_ids": sequences.ids[:_MAX_IDS].tolist(),
        "steps": int(lengths.sum()),
        "shortest": int(lengths.min()),
        "longest": int(lengths.max()),
        "rate": sequences.rate,
        "gaps": 0 if sequences.gaps is None else int(sequences.gaps.sum()),
        "channels": _channels(sequences),
        "left_out": [
            {"name": name, "why": f"Columns that {why} are left out.", "flag": flag or None}
            for name, why, flag in sequences.left_out
        ],
        "pose": body and {"parts": body.parts, "front": body.front, "back": body.back},
        "labels": _labels(sequences),
        "labels_by_step": sequences.step_labels is not None,
        "split_rule": data.parts.rule,
        "split": {
            name: {"sequences": len(np.unique(part.owners)), "steps": int(part.lengths.sum())}
            for name, part in data.parts.by_name().items()
        },
        "notices": data.notices,
    }


def _channels(sequences: Sequences) -> list[dict[str, Any]]:
    if sequences.kind == "video":
        return []
    facts = []
    for name, column in zip(sequences.channel_names, sequences.values.T, strict=True):
        seen = column[~np.isnan(column)].astype(float)
        spread = (seen.min(), seen.mean(), seen.max()) if seen.size else (np.nan,) * 3
        ranges = dict(zip(("min", "mean", "max"), map(float, spread), strict=True))
        facts.append({"name": name, **ranges, "missing": len(column) - seen.size})
    return facts


def _labels(sequences: Sequences) -> dict[str, int]:
    """Count each label. Of several columns of labels, count the values in each."""
    labels = sequences.labels if sequences.step_labels is None else sequences.step_labels
    if labels is None:
        return {}
    if labels.ndim == 2 and labels.shape[1] > 1:
        names = sequences.label_names or [f"label_{index}" for index in range(labels.shape[1])]
        return {name: len(np.unique(one)) for name, one in zip(names, labels.T, strict=True)}
    values, counts = np.unique(labels, return_counts=True)
    named = [sequences.class_names[value] for value in values] if sequences.class_names else values
    return {str(name): int(count) for name, count in zip(named, counts, strict=True) if name != ""}


def _rate(rate: float | None) -> str:
    if not rate:
        return "not known; --fps gives it"
    return f"{rate:.4g} steps a second" if rate >= 1 else f"a step every {1 / rate:,.1f} seconds"


def print_facts(facts: dict[str, Any]) -> None:
    shape, shortest, longest = facts["shape"], facts["shortest"], facts["longest"]
    each = f"{longest:,}" if shortest == longest else f"{shortest:,} to {longest:,}"
    step = f"{shape[0]} channel{'s' * (shape[0] > 1)}"
    if facts["kind"] == "video":
        step = f"{shape[2]} wide, {shape[1]} high, {'grey' if shape[0] == 1 else 'colour'}"
    ids = listed(facts["first_ids"][:3]) + ", …" * (facts["sequences"] > 3)
    counts = [f"{name} ({count:,})" for name, count in facts["labels"].items()]
    labels = ", ".join(counts[:_MAX_ROWS]) + ", …" * (len(counts) > _MAX_ROWS)
    sides = (
        f"{name} {part['steps']:,} in {part['sequences']:,}"
        for name, part in facts["split"].items()
    )
    rows = {
        "Read as": f"{facts['kind']}, by {facts['reader']}",
        "Sequences": f"{facts['sequences']:,} of {each} steps: {ids}",
        "Steps": f"{facts['steps']:,}, each {step}",
        "Rate": _rate(facts["rate"]),
        "Labels": "by step: " * facts["labels_by_step"] + labels or "none",
        "Split": f"{facts['split_rule']} (steps in sequences): {', '.join(sides)}",
    }
    summary = Table.grid(padding=(0, 2))
    summary.add_column(style="bold")
    summary.add_column(overflow="fold")
    for row in rows.items():
        summary.add_row(*row)
    out = console()
    out.print(summary)
    if channels := facts["channels"]:
        table = Table("Channel", box=None, pad_edge=False)
        for heading in ("Least", "Mean", "Most", "Missing"):
            table.add_column(heading, justify="right")
        for one in channels[:_MAX_ROWS]:
            numbers = (f"{one[key]:.5g}" for key in ("min", "mean", "max"))
            table.add_row(one["name"], *numbers, f"{one['missing']:,}")
        if len(channels) > _MAX_ROWS:
            table.add_row(f"and {len(channels) - _MAX_ROWS:,} more")
        out.print("", table)
    if facts["left_out"]:
        out.print("\nLeft out", style="bold")
    # Not a table, whose cells would wrap a flag that is meant to be pasted.
    for one in facts["left_out"]:
        remedy = f" To use it: {one['flag']}" if one["flag"] else ""
        out.print(f"{one['name']}: {one['why']}{remedy}", soft_wrap=True)
    out.print()
    for notice in facts["notices"]:
        out.print(f"Note: {notice}", soft_wrap=True)
