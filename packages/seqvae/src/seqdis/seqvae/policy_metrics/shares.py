"""How common each policy is."""

import numpy as np

from seqdis.core import Evaluation, Findings
from seqdis.seqvae.policy_metrics.common import assignments

_UNUSED_BELOW = 0.01


def measure(evaluation: Evaluation) -> Findings:
    if (found := evaluation.shared(assignments)) is None:
        return Findings()
    count, policies = found.probability.shape
    shares = np.bincount(found.policy, minlength=policies) / count
    warnings = []
    if unused := np.flatnonzero(shares < _UNUSED_BELOW).tolist():
        warnings.append(
            f"Unused: policy {', '.join(map(str, unused))} explains under 1% of the {count} "
            "sequences. Try fewer --policies, more data or longer training."
        )
    listed = ", ".join(f"{share:.0%}" for share in shares)
    return Findings(
        metrics={"policy_shares": shares.tolist()},
        summary=(f"The {count} sequences fall into {policies} policies, with shares of {listed}.",),
        warnings=tuple(warnings),
    )
