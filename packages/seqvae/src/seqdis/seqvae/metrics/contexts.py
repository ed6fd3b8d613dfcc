"""The context clips that generation metrics continue. Ask through `Evaluation.shared`."""

import numpy as np
from attrs import frozen

from seqdis.core import Evaluation, InfersPolicies, RollsOut, Sequences
from seqdis.core.data.sequences import Array, count_within, even_sample

HORIZON = 16
VIDEO_CONTEXT = 4
_CONTEXT = {"video": VIDEO_CONTEXT, "series": 8}
_MAX_CONTEXTS = 256
_MAX_CONTEXT_VALUES = 2**19


@frozen(kw_only=True, eq=False)
class ContextClips:
    """Equally long clips from all over the sequences, to generate from.

    Attributes:
        rows: (N, T) where each step stands in the sequences.
        context: How many steps of each are given to the model.
    """

    clips: Sequences
    rows: Array
    context: int


def context_clips(evaluation: Evaluation) -> ContextClips | None:
    """Evenly spread clips, if the model can continue them."""
    sequences = evaluation.sequences
    context = _CONTEXT[sequences.kind]
    length = min(context + HORIZON, int(np.median(sequences.lengths)))
    if not isinstance(evaluation.run.model, RollsOut) or length < 2:
        return None
    affordable = evaluation.run.affordable(_MAX_CONTEXT_VALUES // sequences.values[0].size)
    count = min(_MAX_CONTEXTS, max(16, affordable))
    clips, rows = cut_clips(sequences, length, count)
    return ContextClips(clips=clips, rows=rows, context=min(context, max(1, length // 2)))


def cut_clips(
    sequences: Sequences, length: int, most: int, among: Array | bool = True
) -> tuple[Sequences, Array]:
    """Return evenly spread clips that do not overlap, and their rows. `among` masks sequences."""
    fitting = sequences.lengths // length * among
    firsts = sequences.starts.repeat(fitting) + length * count_within(fitting)
    firsts = firsts[even_sample(len(firsts), most)]
    return sequences.clips(firsts, length), firsts[:, None] + np.arange(length)


def mean_rollouts(evaluation: Evaluation) -> list[Sequences]:
    """The clips continued under each policy in turn, with no noise."""
    run, contexts = evaluation.run, evaluation.shared(context_clips)
    if contexts is None or not isinstance(run.model, InfersPolicies):
        return []
    # Inputs and partners have no more future than the clips hold.
    length = contexts.rows.shape[1] - contexts.context if run.description.driven else HORIZON
    return [
        run.generate(
            contexts.clips, policy=k, length=length, context=contexts.context, temperature=0
        )
        for k in range(run.model.policies)
    ]
