"""A policy is how things change. These checks ask whether it is only where or when they were."""

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_mutual_info_score

from seqdis.core import Evaluation, Findings
from seqdis.core.data.sequences import Array
from seqdis.seqvae.metrics.distances import in_model_units
from seqdis.seqvae.metrics.matching import segmentation

_FEWEST_CLIPS = 12
_MOST_CLIPS = 500
_STILL_FRAME_LIMIT = 0.85
_RECORDING_LIMIT = 0.6
_ARENA_LIMIT = 0.3
_ADVICE = "This may be the camera or the sensor, not behaviour."


def measure(evaluation: Evaluation) -> Findings:
    segments = evaluation.shared(segmentation)
    if segments is None or not np.ptp(segments.policy):
        return Findings()
    policy = segments.policy
    return _scene(evaluation, policy) | _recording(evaluation, policy) | _arena(evaluation, policy)


def arena_cells(centres: Array) -> Array:
    """Number the cell of a 3×3 grid over the arena that holds each of the places (S, 2)."""
    low, high = np.nanpercentile(centres, [0.5, 99.5], axis=0)
    thirds = np.nan_to_num(3 * (centres - low) / np.maximum(high - low, 1e-12))
    return thirds.clip(0, 2).astype(int) @ [3, 1]


def _scene(evaluation: Evaluation, policy: Array) -> Findings:
    sequences = evaluation.sequences
    if sequences.kind != "video" or len(sequences) < _FEWEST_CLIPS:
        return Findings()
    opening = policy[sequences.starts[:_MOST_CLIPS]]
    used = np.flatnonzero(np.bincount(opening) >= 2)
    if len(used) < 2:
        return Findings()
    stills = in_model_units(evaluation, sequences.select(range(len(opening)), slice(1)))
    distances = cdist(*[stills.reshape(len(opening), -1)] * 2)
    np.fill_diagonal(distances, np.inf)
    guessed = opening[distances.argmin(1)]
    accuracy = float(np.mean([np.mean(guessed[opening == k] == k) for k in used]))
    symptom = f"A clip's first frame alone gives its policy away ({accuracy:.0%} of the time)."
    return _finding("still_frame_accuracy", accuracy, _STILL_FRAME_LIMIT, symptom)


def _recording(evaluation: Evaluation, policy: Array) -> Findings:
    sequences, description = evaluation.sequences, evaluation.run.description
    source = sequences.ids if sequences.groups is None else sequences.groups
    distinct, index = np.unique(source, return_inverse=True)
    # Many short clips are meant to have one policy each.
    few = sequences.groups is not None or description.sequences <= 3 * (policy.max() + 1)
    if len(distinct) < 2 or not few:
        return Findings()
    shared = adjusted_mutual_info_score(index.repeat(sequences.lengths), policy)
    symptom = f"The policies mostly tell which recording a step is from (AMI {shared:.2f})."
    return _finding("recording_ami", shared, _RECORDING_LIMIT, symptom)


def _arena(evaluation: Evaluation, policy: Array) -> Findings:
    if (anchors := evaluation.sequences.anchors) is None:
        return Findings()
    shared = adjusted_mutual_info_score(arena_cells(anchors[:, :2]), policy)
    symptom = f"The policies follow the place in the arena (AMI {shared:.2f})."
    return _finding("arena_ami", shared, _ARENA_LIMIT, symptom)


def _finding(name: str, value: float, limit: float, symptom: str) -> Findings:
    warnings = (f"{symptom} {_ADVICE}",) if value >= limit else ()
    return Findings(metrics={name: float(value)}, warnings=warnings)
