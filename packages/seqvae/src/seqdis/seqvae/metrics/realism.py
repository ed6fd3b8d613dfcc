"""A classifier two-sample test of roll-outs against real data, and their amount of motion."""

import numpy as np
import torch
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from torch.nn.functional import avg_pool2d

from seqdis.core import Evaluation, Findings, RollsOut, Sequences
from seqdis.core.data.sequences import Array
from seqdis.seqvae.metrics.contexts import cut_clips
from seqdis.seqvae.metrics.distances import in_model_units
from seqdis.seqvae.metrics.matching import segmentation

# The steps that are given, and those that follow.
_STEPS = {"series": (32, 128), "video": (4, 16)}
_SHORTEST = 12
_MIN_STRETCHES, _MAX_STRETCHES = 16, 128
_MAX_VALUES = 2**23
_OBVIOUS = 0.9
_MIN_KEPT = 0.5
BANDS = 8
_FOLDS = 4
# Of full brightness. Less change than this is a camera's noise, which need not be generated.
_NOISE = 0.03
_TINY = 1e-6


def measure(evaluation: Evaluation) -> Findings:
    """Each stretch is continued under the policies that it is found to follow."""
    sequences = evaluation.sequences
    if not isinstance(evaluation.run.model, RollsOut) or not (steps := _fitting(sequences)):
        return Findings()
    context, horizon = steps
    affordable = _MAX_VALUES // (sum(steps) * int(np.prod(evaluation.run.description.shape)))
    count = min(max(evaluation.run.affordable(affordable), _MIN_STRETCHES), _MAX_STRETCHES)
    clips, rows = cut_clips(sequences, context + horizon, count)
    segments = evaluation.shared(segmentation)
    policy = None if segments is None else segments.policy[rows[:, context:]]
    sampled = evaluation.run.generate(clips, policy=policy, length=horizon, context=context, seed=0)
    real = in_model_units(evaluation, clips)[:, context:]
    generated = np.where(np.isnan(real), np.nan, in_model_units(evaluation, sampled))
    if evaluation.run.description.inputs:
        real, generated = (
            one[..., evaluation.run.description.outputs] for one in (real, generated)
        )
    if not (motion := amount_of_motion(real)) > 0:
        return Findings()
    features = moving_detail if sequences.kind == "video" else band_powers
    seen = features(real)
    accuracy = discriminative_accuracy(seen, features(generated))
    kept = amount_of_motion(generated) / motion
    baseline = discriminative_accuracy(seen[:-1:2], seen[1::2])
    return Findings(
        metrics={
            "told_from_real": accuracy,
            "told_from_real_baseline": baseline,
            "motion_kept": kept,
        },
        details={"realism_horizon": horizon},
    )


def describe(found: Findings) -> Findings:
    if (horizon := found.details.get("realism_horizon")) is None:
        return Findings()
    accuracy, baseline = found.metrics["told_from_real"], found.metrics["told_from_real_baseline"]
    kept = found.metrics["motion_kept"]
    faults = [f"a classifier tells {accuracy:.0%} of them from real ones"] * (accuracy >= _OBVIOUS)
    if not _MIN_KEPT <= kept <= 1 / _MIN_KEPT:
        faults.append(f"they have {kept:.0%} of the real motion")
    warning = (
        f"The roll-outs are not lifelike: {', and '.join(faults)}. Take them as sketches, or "
        "train for longer. The labels do not depend on them."
    )
    return Findings(
        summary=(
            f"A classifier tells roll-outs of {horizon} steps from real stretches "
            f"{accuracy:.0%} of the time (real from real: {baseline:.0%}). "
            f"They have {kept:.0%} of the real motion.",
        ),
        warnings=(warning,) if faults else (),
    )


def _fitting(sequences: Sequences) -> tuple[int, int] | None:
    """Return the longest context and horizon of which the data holds enough stretches."""
    context, horizon = _STEPS[sequences.kind]
    for length in range(context + horizon, _SHORTEST - 1, -1):
        if (sequences.lengths // length).sum() >= _MIN_STRETCHES:
            given = min(context, max(4, length // 5))
            return given, length - given
    return None


def band_powers(series: Array) -> Array:
    """Map (N, T, C) to each channel's mean, and its log power in equal bands. NaN is the mean."""
    known = np.ma.masked_invalid(series)
    mean = known.mean(1, keepdims=True).filled(0)
    power = np.abs(np.fft.rfft((known - mean).filled(0), axis=1))[:, 1:] ** 2
    bands = [band.mean(1) for band in np.array_split(power, min(BANDS, power.shape[1]), 1)]
    return np.concatenate([mean[:, 0], *(np.log(band + _TINY) for band in bands)], 1)


def moving_detail(video: Array) -> Array:
    """Map (N, T, H, W, [C]) to how much changes and how sharply, by scale, early and late."""
    grey, measures = torch.as_tensor(video).reshape(*video.shape[:4], -1).mean(4), []
    for _ in range(3):
        change = _beyond_noise(grey.diff(dim=1))
        edges = (grey - grey.roll(1, 2)).abs() + (grey - grey.roll(1, 3)).abs()
        for amount in (change, change.square(), change * edges[:, 1:]):
            measures += [half.mean(1) for half in amount.mean((2, 3)).tensor_split(2, 1)]
        grey = avg_pool2d(grey, 2, ceil_mode=True)
    return (torch.stack(measures, 1) + _TINY).log().numpy()


def amount_of_motion(stretches: Array) -> float:
    """The mean over stretches (N, T, ...) of their root mean squared change in a step."""
    changes = (one.diff(dim=0) for one in torch.as_tensor(stretches))
    sizes = [(_beyond_noise(one) if one.ndim > 2 else one).square().nanmean() for one in changes]
    return float(torch.stack(sizes).sqrt().nanmean())


def discriminative_accuracy(one: Array, other: Array) -> float:
    """Return a random forest's accuracy at separating pairs of rows (N, F), by cross-validation.

    A pair stays in one fold, or the forest would learn each row's label, flipped, from its twin.
    """
    side = np.repeat([0, 1], len(one))
    folds = PredefinedSplit(np.tile(np.arange(len(one)) % _FOLDS, 2))
    forest = RandomForestClassifier(64, random_state=0)
    return float(np.mean(cross_val_predict(forest, np.r_[one, other], side, cv=folds) == side))


def _beyond_noise(change: torch.Tensor) -> torch.Tensor:
    return (change.abs() - _NOISE).clamp(min=0)
