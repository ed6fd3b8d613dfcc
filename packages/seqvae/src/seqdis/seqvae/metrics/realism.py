"""Whether sampled roll-outs pass for real ones. An average of futures forecasts well, but fails."""

import numpy as np

from seqdis.core import Evaluation, Findings, RollsOut, Sequences
from seqdis.seqvae.metrics.distances import in_model_units
from seqdis.seqvae.metrics.matching import segmentation
from seqdis.seqvae.metrics.openings import cut_clips
from seqdis.seqvae.metrics.texture import (
    amount_of_motion,
    band_powers,
    moving_detail,
    told_apart,
)

# The steps that are given, and those that follow.
_STEPS = {"series": (32, 128), "video": (4, 16)}
_SHORTEST = 12
_FEWEST_STRETCHES, _MOST_STRETCHES = 16, 128
_MOST_VALUES = 2**23
_OBVIOUS = 0.9
_LEAST_KEPT = 0.5


def measure(evaluation: Evaluation) -> Findings:
    """Each stretch is continued under the policies that it is found to follow."""
    sequences = evaluation.sequences
    if not isinstance(evaluation.run.model, RollsOut) or not (steps := _fitting(sequences)):
        return Findings()
    context, horizon = steps
    affordable = _MOST_VALUES // (sum(steps) * int(np.prod(evaluation.run.description.shape)))
    count = min(max(affordable, _FEWEST_STRETCHES), _MOST_STRETCHES)
    clips, rows = cut_clips(sequences, context + horizon, count)
    segments = evaluation.shared(segmentation)
    policy = None if segments is None else segments.policy[rows[:, context:]]
    sampled = evaluation.run.generate(clips, policy=policy, length=horizon, context=context, seed=0)
    real = in_model_units(evaluation, clips)[:, context:]
    generated = np.where(np.isnan(real), np.nan, in_model_units(evaluation, sampled))
    if not (motion := amount_of_motion(real)) > 0:
        return Findings()
    features = moving_detail if sequences.kind == "video" else band_powers
    seen = features(real)
    told, kept = told_apart(seen, features(generated)), amount_of_motion(generated) / motion
    baseline = told_apart(seen[:-1:2], seen[1::2])
    return Findings(
        metrics={"told_from_real": told, "told_from_real_baseline": baseline, "motion_kept": kept},
        details={"realism_horizon": horizon},
    )


def describe(found: Findings) -> Findings:
    if (horizon := found.details.get("realism_horizon")) is None:
        return Findings()
    told, baseline = found.metrics["told_from_real"], found.metrics["told_from_real_baseline"]
    kept = found.metrics["motion_kept"]
    faults = [f"a classifier tells {told:.0%} of them from real ones"] * (told >= _OBVIOUS)
    if not _LEAST_KEPT <= kept <= 1 / _LEAST_KEPT:
        faults.append(f"they have {kept:.0%} of the real motion")
    warning = (
        f"The roll-outs are not lifelike: {', and '.join(faults)}. Take them as sketches, or "
        "train for longer. The labels do not depend on them."
    )
    return Findings(
        summary=(
            f"A classifier tells roll-outs of {horizon} steps from real stretches {told:.0%} of "
            f"the time (real from real: {baseline:.0%}). They have {kept:.0%} of the real motion.",
        ),
        warnings=(warning,) if faults else (),
    )


def _fitting(sequences: Sequences) -> tuple[int, int] | None:
    """Return the longest context and horizon of which the data holds enough stretches."""
    context, horizon = _STEPS[sequences.kind]
    for length in range(context + horizon, _SHORTEST - 1, -1):
        if (sequences.lengths // length).sum() >= _FEWEST_STRETCHES:
            given = min(context, max(4, length // 5))
            return given, length - given
    return None
