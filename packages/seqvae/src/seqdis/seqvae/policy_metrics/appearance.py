"""A policy is how things change. If a still frame reveals it, it may be the scene instead."""

import numpy as np
from scipy.spatial.distance import cdist

from seqdis.core import Evaluation, Findings
from seqdis.seqvae.policy_metrics.common import assignments, in_model_units

_FEWEST_CLIPS = 12
_MOST_CLIPS = 500
_SUSPICIOUS = 0.85


def measure(evaluation: Evaluation) -> Findings:
    found, sequences = evaluation.shared(assignments), evaluation.sequences
    if found is None or sequences.kind != "video" or len(sequences) < _FEWEST_CLIPS:
        return Findings()
    policy = found.policy[:_MOST_CLIPS]
    used = np.flatnonzero(np.bincount(policy) >= 2)
    if len(used) < 2:
        return Findings()
    first_frames = in_model_units(evaluation, sequences.select(range(len(policy)), slice(1)))
    stills = first_frames.reshape(len(policy), -1)
    distances = cdist(stills, stills)
    np.fill_diagonal(distances, np.inf)
    guessed = policy[distances.argmin(1)]
    accuracy = float(np.mean([np.mean(guessed[policy == k] == k) for k in used]))
    warning = (
        f"A clip's first frame alone gives its policy away ({accuracy:.0%} of the time). The "
        "policies may follow the camera, the scene or the place, not behaviour. Check the clips."
    )
    return Findings(
        metrics={"still_frame_accuracy": accuracy},
        warnings=(warning,) if accuracy >= _SUSPICIOUS else (),
    )
