"""Confounds: whether the policies only encode the scene, the recording or the place."""

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_mutual_info_score

from seqdis.core import Evaluation, Findings
from seqdis.core.data.sequences import Array
from seqdis.seqvae.metrics.distances import in_model_units
from seqdis.seqvae.metrics.matching import segmentation

_MIN_CLIPS = 12
_MAX_CLIPS = 500
# Each metric's limit, and what a value beyond it means.
_WARNINGS = {
    "still_frame_accuracy": (
        0.85,
        "A clip's first frame alone predicts its policy ({:.0%} of the time).",
    ),
    "recording_ami": (0.6, "The policies mostly tell which recording a step is from (AMI {:.2f})."),
    "arena_ami": (0.3, "The policies follow the place in the arena (AMI {:.2f})."),
}


def measure(evaluation: Evaluation) -> Findings:
    segments = evaluation.shared(segmentation)
    if segments is None or not np.ptp(segments.policy):
        return Findings()
    policy = segments.policy
    return _scene(evaluation, policy) | _recording(evaluation, policy) | _arena(evaluation, policy)


def describe(found: Findings) -> Findings:
    warnings = (
        f"{symptom.format(found.metrics[name])} "
        "This may be the camera or the sensor, not behaviour."
        for name, (limit, symptom) in _WARNINGS.items()
        if found.metrics.get(name, 0) >= limit
    )
    return Findings(warnings=tuple(warnings))


def arena_cells(centres: Array) -> Array:
    """Number the cell of a 3×3 grid over the arena that holds each of the places (S, 2)."""
    low, high = np.nanpercentile(centres, [0.5, 99.5], axis=0)
    thirds = np.nan_to_num(3 * (centres - low) / np.maximum(high - low, 1e-12))
    return thirds.clip(0, 2).astype(int) @ [3, 1]


def _scene(evaluation: Evaluation, policy: Array) -> Findings:
    sequences = evaluation.sequences
    if sequences.kind != "video" or len(sequences) < _MIN_CLIPS:
        return Findings()
    first = policy[sequences.starts[:_MAX_CLIPS]]
    used = np.flatnonzero(np.bincount(first) >= 2)
    if len(used) < 2:
        return Findings()
    stills = in_model_units(evaluation, sequences.select(range(len(first)), slice(1)))
    distances = cdist(*[stills.reshape(len(first), -1)] * 2)
    np.fill_diagonal(distances, np.inf)
    predicted = first[distances.argmin(1)]
    accuracy = float(np.mean([np.mean(predicted[first == k] == k) for k in used]))
    return Findings(metrics={"still_frame_accuracy": float(accuracy)})


def _recording(evaluation: Evaluation, policy: Array) -> Findings:
    sequences, description = evaluation.sequences, evaluation.run.description
    source = sequences.ids if sequences.groups is None else sequences.groups
    distinct, index = np.unique(source, return_inverse=True)
    # Many short clips are meant to have one policy each.
    few = sequences.groups is not None or description.sequences <= 3 * (policy.max() + 1)
    if len(distinct) < 2 or not few:
        return Findings()
    shared = adjusted_mutual_info_score(index.repeat(sequences.lengths), policy)
    return Findings(metrics={"recording_ami": float(shared)})


def _arena(evaluation: Evaluation, policy: Array) -> Findings:
    if (anchors := evaluation.sequences.anchors) is None:
        return Findings()
    shared = adjusted_mutual_info_score(arena_cells(anchors[:, :2]), policy)
    return Findings(metrics={"arena_ami": float(shared)})
