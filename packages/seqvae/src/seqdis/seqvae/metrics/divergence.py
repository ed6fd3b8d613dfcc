"""The RMS distance between the policies' roll-outs, which shows a policy that is ignored."""

from itertools import combinations

import numpy as np
from scipy.spatial.distance import pdist

from seqdis.core import Evaluation, Findings
from seqdis.core.data.on_disk import spans
from seqdis.seqvae.metrics.contexts import context_clips, mean_rollouts
from seqdis.seqvae.metrics.distances import in_model_units, squared_error

_ALIKE_BELOW = 0.15
_CLIPS = 32
_MAX_NAMED = 6


def measure(evaluation: Evaluation) -> Findings:
    """Distances are in units of how far the real sequences move from their first step."""
    rollouts, contexts = evaluation.shared(mean_rollouts), evaluation.shared(context_clips)
    if contexts is None or len(rollouts) < 2:
        return Findings()
    clips = contexts.clips
    real = in_model_units(evaluation, clips)
    movement = max(squared_error(real[:, 1:], real[:, :1]), 1e-10)
    few = np.arange(0, len(clips), max(1, len(clips) // _CLIPS))
    pairs = [*combinations(range(len(rollouts)), 2)]
    squares, count = np.zeros(len(pairs)), 0
    for span in spans(len(few), rollouts[0].values.size // len(clips)):
        made = np.stack([in_model_units(evaluation, one.select(few[span])) for one in rollouts])
        made = made.reshape(len(made), -1)
        made = made[:, ~np.isnan(made).any(0)]
        squares, count = squares + pdist(made, "sqeuclidean"), count + made.shape[1]
    distances = dict(zip(pairs, np.sqrt(squares / count / movement).tolist(), strict=True))
    nearest_first = sorted(distances, key=distances.__getitem__)
    alike = [list(pair) for pair in nearest_first if distances[pair] < _ALIKE_BELOW]
    return Findings(
        metrics={"policy_divergence": min(distances.values())},
        details={"alike_policies": alike, "policy_pairs": len(distances)},
    )


def describe(found: Findings) -> Findings:
    if not (alike := found.details.get("alike_policies")):
        return Findings()
    named = "; ".join(f"{first} and {second}" for first, second in alike[:_MAX_NAMED])
    more = f", as do {len(alike):,} of the {found.details['policy_pairs']:,} pairs in all"
    warning = (
        f"Policies {named} generate nearly the same thing{more * (len(alike) > _MAX_NAMED)}. "
        "Try fewer --policies, or longer training."
    )
    return Findings(warnings=(warning,))
