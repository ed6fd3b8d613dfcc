"""Cycle consistency: whether a roll-out, classified again, has the policy that was asked for."""

import numpy as np
from attrs import evolve

from seqdis.core import Evaluation, Findings, Run, Sequences
from seqdis.core.data.sequences import Array, even_sample
from seqdis.seqvae.metrics.contexts import HORIZON, context_clips, cut_clips
from seqdis.seqvae.metrics.matching import segmentation

# A series shows its policy over more steps than a video does.
_HORIZON = {"video": HORIZON, "series": 128}
_ROLLOUTS, _MIN_CONTEXTS = 96, 4
# A warning comes below this share of the baseline.
_DISOBEYS = 0.6


def measure(evaluation: Evaluation) -> Findings:
    """Continue each context under each policy, at temperature 1.

    The baseline is how often a real stretch of the same length keeps its policy when it is
    labelled alone. It is low where the policies show only over longer times.
    """
    contexts, segments = evaluation.shared(context_clips), evaluation.shared(segmentation)
    if contexts is None or segments is None or (count := segments.policies) < 2:
        return Findings()
    run, sequences, context = evaluation.run, evaluation.sequences, contexts.context
    length = min(context + _HORIZON[sequences.kind], int(np.median(sequences.lengths)))
    clips, rows = cut_clips(sequences, length, _ROLLOUTS)
    chosen = even_sample(len(clips), max(_MIN_CONTEXTS, run.affordable(_ROLLOUTS) // count))
    asked = np.tile(np.arange(count), len(chosen))
    generated = run.generate(
        clips.select(chosen.repeat(count)),
        policy=asked[:, None].repeat(length - context, 1),
        context=context,
    )
    obeyed = _labelled(run, generated) == asked
    alone = _labelled(run, clips.select(range(len(clips)), slice(context, None)))
    baseline = alone == _commonest(segments.policy[rows[:, context:]])
    return Findings(
        metrics={"obedience": float(obeyed.mean()), "obedience_baseline": float(baseline.mean())},
        details={"obedience_by_policy": obeyed.reshape(-1, count).mean(0).tolist()},
    )


def describe(found: Findings) -> Findings:
    if (obedience := found.metrics.get("obedience")) is None:
        return Findings()
    baseline, by_policy = found.metrics["obedience_baseline"], found.details["obedience_by_policy"]
    sentence = (
        f"Labelled again, {obedience:.0%} of the roll-outs have the policy that was asked for "
        f"(by chance {1 / len(by_policy):.0%}; real stretches keep theirs in {baseline:.0%})."
    )
    warning = (
        f"The generator often does not obey: only {obedience:.0%} of its roll-outs have the policy "
        "that was asked for. Try fewer --policies, or longer training. The labels do not depend "
        "on it."
    )
    disobeys = obedience < _DISOBEYS * baseline
    return Findings(summary=(sentence,), warnings=(warning,) if disobeys else ())


def _labelled(run: Run, clips: Sequences) -> Array:
    """Return the commonest policy in each of equally long clips."""
    labels = run.segment(evolve(clips, covers=None), styles=False).policy
    return _commonest(labels.reshape(len(clips), -1))


def _commonest(labels: Array) -> Array:
    return (labels[..., None] == np.arange(labels.max() + 1)).sum(1).argmax(1)
