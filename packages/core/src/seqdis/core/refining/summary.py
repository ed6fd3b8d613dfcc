"""The summary of a run's refinements, and leaving its examples out of its scores."""

import attrs
import numpy as np
from attrs import evolve

from seqdis.core.data.sequences import Array, Sequences
from seqdis.core.findings import Findings
from seqdis.core.storage.refinements import Refinement

_WEAK_F1 = 0.6


def describe_refinements(refinements: tuple[Refinement, ...]) -> Findings:
    """Return what was done, as a methods section could say it."""
    if not refinements:
        return Findings()
    taught = [one for one in refinements if one.examples]
    findings = Findings(
        summary=tuple(sentence for one in refinements for sentence in _sentences(one)),
        warnings=refinements[-1].warnings,
        details={"refinements": [attrs.asdict(one) for one in refinements]},
    )
    return findings | _cross_validation(taught[-1]) if taught else findings


def without_examples(sequences: Sequences, taught: Array) -> tuple[Sequences, Findings]:
    """Take the labels from the steps (S,) that were taught. A labelled clip goes whole."""
    if sequences.labels is not None:
        shown = np.logical_or.reduceat(taught, sequences.starts)
        what = f"{shown.sum():,} sequences"
        if shown.all():
            sequences = evolve(sequences, labels=None)
        elif shown.any():
            sequences = sequences.select(np.flatnonzero(~shown))
    elif sequences.step_labels is not None:
        what = f"{taught.sum():,} steps"
        sequences = evolve(sequences, step_labels=np.where(taught, "", sequences.step_labels))
    else:
        return sequences, Findings()
    note = f"Not scored against labels, for they are its own examples: {what}."
    return sequences, Findings(summary=(note,) if taught.any() else ())


def _sentences(one: Refinement) -> list[str]:
    request = one.wish
    edits = [
        *[f"level {request.level} was taken"] * bool(request.level),
        *(f"policies {', '.join(map(str, group))} were merged" for group in request.merge),
        *(f"policy {policy} was split in two" for policy in request.split),
        *[f"{request.policies} policies were sought"] * bool(request.policies),
    ]
    sentences = []
    if edits:
        sentences.append(f"Refined from {one.before} to {one.after} policies: {'; '.join(edits)}.")
    if one.examples:
        bouts = ", ".join(f"{name} {count}" for name, count in one.examples.items())
        rest = one.after - len(one.examples)
        unnamed = f" What resembles none is in {rest} unnamed polic{'ies' if rest > 1 else 'y'}."
        total = sum(one.examples.values())
        counted = f"{total} example{'s' * (total > 1)}"
        sentences.append(f"Taught from {counted}: {bouts}.{unnamed * bool(rest)}")
    if one.generator_steps:
        sentences[-1] += f" The generator was retrained for {one.generator_steps:,} steps."
    return sentences


def _cross_validation(refinement: Refinement) -> Findings:
    expected, summary, warnings = refinement.expected_f1, [], []
    if expected:
        scores = ", ".join(f"{name} {f1:.2f}" for name, f1 in expected.items())
        summary.append(f"Expected F1, from examples that were held out in turn: {scores}.")
    if lone := [name for name in refinement.examples if name not in expected]:
        summary.append(f"No F1 can be expected from one example: {', '.join(lone)}.")
    if weak := [name for name, f1 in expected.items() if f1 < _WEAK_F1]:
        warnings.append(
            f"Often mistaken in held-out examples: {', '.join(weak)}. Mark more such bouts."
        )
    return Findings(
        summary=tuple(summary),
        warnings=tuple(warnings),
        details={"expected_f1": {name: expected.get(name) for name in refinement.examples}},
        taught=True,
    )
