"""Latent traversals of style: one latent is varied at a time, under one policy."""

import numpy as np
import torch
from attrs import evolve

from seqdis.core.data.description import DataDescription
from seqdis.core.data.sequences import Sequences
from seqdis.core.errors import InputError
from seqdis.core.inference.factors import (
    ENOUGH_SEQUENCES,
    Traversal,
    check_points,
    rows_of,
    varied_codes,
)
from seqdis.core.inference.generation import continue_sequences
from seqdis.core.inference.segments import Segments
from seqdis.core.inference.simulator import RollsOut

# Steps that are given, and that are generated.
_STEPS = {"video": (4, 18), "series": (32, 96)}


def traverse_style(
    model: RollsOut,
    sequences: Sequences,
    segments: Segments,
    description: DataDescription,
    device: torch.device,
    *,
    policy: int | None,
    sequence: str | int | None,
    points: int,
) -> Traversal:
    """Continue the most typical long bout, of `sequence` and of `policy` if there is one.

    By default the policy is the commonest, or that of the sequence.
    """
    check_points(points)
    bouts, (given, new) = segments.bouts(), _STEPS[sequences.kind]
    if not len(bouts):
        raise InputError("The data has no bout to start from: all its steps are unsure.")
    assert bouts.mean is not None
    assert segments.styles
    fits = np.ones(len(bouts), bool) if sequence is None else rows_of(bouts.ids, sequence)
    if policy is None:
        policy = int(np.bincount(bouts.policy[fits], bouts.duration[fits]).argmax())
    own = bouts.policy == policy
    lasting = np.minimum(bouts.duration, given)
    start = np.lexsort((np.square(bouts.mean).sum(1), -lasting, ~own, ~fits))[0]
    latents = np.flatnonzero(segments.styles.names)
    low, high = np.outer([-1.5, 1.5], np.ones(len(latents)))
    if own.sum() >= ENOUGH_SEQUENCES:
        low, high = np.quantile(bouts.mean[own][:, latents], [0.02, 0.98], axis=0)
    values = np.linspace(low, high, points, axis=1, dtype=np.float32)
    styles, ids = varied_codes(bouts.mean[start], latents, values)
    first, count = bouts.first[start], values.size
    contexts = sequences.clips(np.full(count, first), lasting[start])
    future = None
    if description.driven:
        # Inputs go on as they really did, and stay as they are from the bout's end.
        later = first + (lasting[start] + np.arange(new)).clip(max=bouts.duration[start] - 1)
        future = sequences.take(np.tile(later, count), np.full(count, new), np.zeros(count, int))
    generated = continue_sequences(
        model,
        contexts,
        description,
        device,
        policy=np.full((count, new), policy),
        length=new,
        samples=1,
        temperature=0,
        style=styles,
        future=future,
    )
    return Traversal(
        origin=str(bouts.ids[start]),
        latents=latents,
        values=values,
        sequences=evolve(generated, ids=ids),
        policy=policy,
        names=tuple(segments.styles.names[latent] for latent in latents),
    )
