"""How common each policy is, and how long it lasts."""

import numpy as np

from seqdis.core import Evaluation, Findings
from seqdis.seqvae.policy_metrics.common import segmentation

_UNUSED_BELOW = 0.01
# Bouts for each sequence, below which a duration would only repeat the sequences' length.
_SWITCHING_FROM = 1.2


def measure(evaluation: Evaluation) -> Findings:
    if (segments := evaluation.shared(segmentation)) is None or not segments.in_bout.any():
        return Findings()
    steps, policies = segments.in_bout.sum(), segments.probability.shape[1]
    shares = np.bincount(segments.policy[segments.in_bout], minlength=policies) / steps
    bouts, count = segments.bouts(), len(evaluation.sequences)
    duration = float(bouts.duration.mean())
    metrics = {"policy_shares": shares.tolist(), "mean_duration": duration}
    listed = ", ".join(f"{share:.0%}" for share in shares)
    summary = [f"It found {policies} policies. Their shares of the {steps:,} steps: {listed}."]
    lasting = f"{duration:.3g} steps" if duration < 1000 else f"{duration:,.0f} steps"
    if bouts.seconds is not None:
        metrics["mean_duration_seconds"] = float(bouts.seconds.mean())
        lasting += f" ({bouts.seconds.mean():.2f} s)"
    if len(bouts) >= _SWITCHING_FROM * count:
        summary.append(f"They change within a sequence, and last {lasting} on average.")
    warnings = []
    if unused := np.flatnonzero(shares < _UNUSED_BELOW).tolist():
        warnings.append(
            f"Unused: policy {', '.join(map(str, unused))} explains under 1% of these steps. "
            "If it is as rare in all your data, try fewer --policies."
        )
    return Findings(metrics=metrics, summary=tuple(summary), warnings=tuple(warnings))
