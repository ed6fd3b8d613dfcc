"""How common each policy is, and how long it lasts."""

import numpy as np

from seqdis.core import Evaluation, Findings
from seqdis.seqvae.policy_metrics.common import segmentation
from seqdis.seqvae.policy_metrics.discovery import finder_of

_UNUSED_BELOW = 0.01
# Of an even share, for many policies are all rare.
_UNUSED_BELOW_EVEN = 0.1
# Bouts for each sequence, below which a duration would only repeat the sequences' length.
_SWITCHING_FROM = 1.2


def measure(evaluation: Evaluation) -> Findings:
    if (segments := evaluation.shared(segmentation)) is None or not segments.in_bout.any():
        return Findings()
    steps, policies = segments.in_bout.sum(), segments.probability.shape[1]
    shares = np.bincount(segments.policy[segments.in_bout], minlength=policies) / steps
    bouts = segments.bouts()
    duration = float(bouts.duration.mean())
    metrics = {"policy_shares": shares.tolist(), "mean_duration": duration}
    if bouts.seconds is not None:
        metrics["mean_duration_seconds"] = float(bouts.seconds.mean())
    switches, where = len(bouts) >= _SWITCHING_FROM * len(evaluation.sequences), f"{steps:,} steps"
    rate = None if bouts.seconds is None else duration / float(bouts.seconds.mean())
    # A short held-out part can lack a policy that is common, and cuts its bouts short.
    if (finder := finder_of(evaluation)) and (found := finder.discovery):
        shares = np.bincount(found.rule.policy, minlength=policies) / len(found.rule.policy)
        metrics["training_policy_shares"] = shares.tolist()
        duration, switches, where = found.bout_length, found.switches, "training data"
    if policies == 1:
        return Findings(metrics=metrics, summary=("It found one policy.",))
    listed = ", ".join(f"{share:.0%}" for share in shares)
    summary = [f"It found {policies} policies. Their shares of the {where}: {listed}."]
    if switches:
        lasting = f"{duration:.3g} steps" if duration < 1000 else f"{duration:,.0f} steps"
        lasting += f" ({duration / rate:.2f} s)" if rate else ""
        summary.append(f"They change within a sequence, and last {lasting} on average.")
    warnings = []
    least = min(_UNUSED_BELOW, _UNUSED_BELOW_EVEN / policies)
    chosen = finder and finder.request.policies is None
    if not chosen and (unused := np.flatnonzero(shares < least).tolist()):
        warnings.append(
            f"Unused: policy {', '.join(map(str, unused))} explains under {100 * least:.2g}% of "
            f"the {where}. If it is as rare in all your data, try fewer --policies."
        )
    return Findings(metrics=metrics, summary=tuple(summary), warnings=tuple(warnings))
