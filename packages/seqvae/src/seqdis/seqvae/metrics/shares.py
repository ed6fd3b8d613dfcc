"""How common each policy is, and how long it lasts."""

from itertools import groupby
from typing import Any, Self

import numpy as np
from attrs import asdict, evolve, frozen

from seqdis.core import Evaluation, Findings
from seqdis.core.inference.segments import Segments
from seqdis.seqvae.metrics.discovery import finder_of
from seqdis.seqvae.metrics.label_table import percent
from seqdis.seqvae.metrics.matching import segmentation

_UNUSED_BELOW = 0.01
# Of an even share, for many policies are all rare.
_UNUSED_BELOW_EVEN = 0.1
# Bouts for each sequence, below which a duration would only repeat the sequences' length.
_SWITCHING_FROM = 1.2
# In a longer row of shares, nobody can count out which is whose.
_MAX_IN_A_ROW = 6


@frozen(kw_only=True)
class Usage:
    """The use of the policies in the data that `of` names.

    Attributes:
        duration: The mean steps of a bout.
        rate: Steps a second, if it is known.
        switches: Whether policies commonly change within a sequence.
        asked: Whether the user gave the number of policies.
    """

    of: str
    shares: list[float]
    duration: float
    rate: float | None
    switches: bool
    asked: bool

    @classmethod
    def counted(cls, evaluation: Evaluation, segments: Segments, of: str) -> Self:
        steps, bouts, finder = segments.steps, segments.bouts(), finder_of(evaluation)
        duration = float(bouts.duration.mean())
        return cls(
            of=of,
            shares=(steps / steps.sum()).tolist(),
            duration=duration,
            rate=None if bouts.seconds is None else duration / float(bouts.seconds.mean()),
            switches=bool(len(bouts) >= _SWITCHING_FROM * segments.begins.sum()),
            asked=finder is None or finder.request.policies is not None,
        )

    @classmethod
    def stored(cls, findings: Findings) -> Self | None:
        content = findings.details.get("usage")
        return cls(**content) if content else None

    @property
    def by_share(self) -> list[int]:
        """The policies, commonest first."""
        return sorted(range(len(self.shares)), key=lambda policy: -self.shares[policy])

    def details(self) -> dict[str, Any]:
        return {"usage": asdict(self)}

    def findings(self) -> Findings:
        """Return its sentences."""
        policies = len(self.shares)
        if policies == 1:
            return Findings(summary=("It found one policy.",))
        summary = [f"It found {policies} policies. Their shares of {self.of}: {self._listed()}."]
        if self.switches:
            steps = self.duration
            lasting = f"{steps:.3g} steps" if steps < 1000 else f"{steps:,.0f} steps"
            lasting += f" ({steps / self.rate:.2f} s)" if self.rate else ""
            summary.append(f"They change within a sequence, and last {lasting} on average.")
        least = min(_UNUSED_BELOW, _UNUSED_BELOW_EVEN / policies)
        unused = [str(policy) for policy, share in enumerate(self.shares) if share < least]
        which = "policies {} each explain" if len(unused) > 1 else "policy {} explains"
        warning = (
            f"Unused: {which.format(', '.join(unused))} under {100 * least:.2g}% of {self.of}. "
            "Try fewer --policies, unless so rare a policy is what you look for."
        )
        warnings = (warning,) if unused and self.asked else ()
        return Findings(summary=tuple(summary), warnings=warnings)

    def _listed(self) -> str:
        if len(self.shares) <= _MAX_IN_A_ROW:
            return ", ".join(map(percent, self.shares))
        alike = groupby(self.by_share, lambda policy: percent(self.shares[policy]))
        told = "; ".join(f"{share} for {', '.join(map(str, sorted(own)))}" for share, own in alike)
        return told.replace(" for ", " for policy ", 1)


def measure(evaluation: Evaluation) -> Findings:
    if (segments := evaluation.shared(segmentation)) is None or not segments.in_bout.any():
        return Findings()
    usage = Usage.counted(evaluation, segments, f"the {segments.in_bout.sum():,} scored steps")
    metrics = {"policy_shares": usage.shares, "mean_duration": usage.duration}
    if (seconds := segments.bouts().seconds) is not None:
        metrics["mean_duration_seconds"] = float(seconds.mean())
    # A short held-out part can lack a policy that is common, and cuts its bouts short.
    if (finder := finder_of(evaluation)) and finder.discovery and not evaluation.run.refinements:
        found = finder.discovery.summaries[0]
        shares = np.pad(found.shares, (0, len(usage.shares) - len(found.shares)))
        usage = evolve(
            usage,
            of="the training data as discovery saw it",
            shares=(shares / shares.sum()).tolist(),
            duration=float(found.bout_steps),
            switches=bool(found.switches),
        )
        metrics["training_policy_shares"] = usage.shares
    return Findings(metrics=metrics, details=usage.details())


def describe(found: Findings) -> Findings:
    return usage.findings() if (usage := Usage.stored(found)) else Findings()
