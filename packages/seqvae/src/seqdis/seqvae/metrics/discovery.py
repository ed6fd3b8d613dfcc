"""What discovery saw in the training data: the grains that are sound, and what drifts."""

import numpy as np

from seqdis.core import Evaluation, Findings
from seqdis.core.data.column_names import listed
from seqdis.core.model import FindsPoliciesFirst
from seqdis.seqvae.discovery.finder import PolicyFinder
from seqdis.seqvae.pdvae.config import PDVAEConfig

# A number of policies that is closer than this factor is the same answer.
_OTHER_GRAIN_FROM = 1.3


def finder_of(evaluation: Evaluation) -> PolicyFinder | None:
    model = evaluation.run.model
    part = model.without_generator() if isinstance(model, FindsPoliciesFirst) else None
    return part if isinstance(part, PolicyFinder) else None


def measure(evaluation: Evaluation) -> Findings:
    finder = finder_of(evaluation)
    if finder is None or (found := finder.discovery) is None:
        return Findings()
    names = getattr(finder.features, "names", ())
    drifting = np.flatnonzero(found.rule.scaling.drifts)
    trains = finder.learns or hasattr(finder.features, "stages")
    given = finder.request.policies is not None
    details = {
        "policies": finder.policies,
        "given": given,
        "supported": bool(found.chosen >= 0),
        "drifting": [*dict.fromkeys(names[i] if names else f"feature {i}" for i in drifting)],
        "idle_scout_steps": not trains and finder.feature_steps != PDVAEConfig().scout_steps,
        "rate": finder.description.rate,
    }
    if given or finder.policies == 1 or not len(found.grains):
        return Findings(details={"discovery": details})
    counts, lengths, scores = found.grains.T
    metrics = {
        "policies_by_grain": counts.astype(int).tolist(),
        "duration_by_grain": lengths.round(1).tolist(),
        "score_by_grain": scores.round(3).tolist(),
    }
    return Findings(metrics=metrics, details={"discovery": details})


def describe(found: Findings) -> Findings:
    if not (own := found.details.get("discovery")):
        return Findings()
    summary, warnings, policies, rate = [], [], own["policies"], own["rate"]
    if own["drifting"]:
        warnings.append(
            f"There is slow drift in {listed(own['drifting'])}. Drift is no policy, so only the "
            "change from step to step was used there, and not the level."
        )
    if own["given"] and not own["supported"] and policies > 1:
        warnings.append(
            f"The data does not fall into {policies} distinct policies: these may be "
            "chance, or the phases of one cycle. Leave out --policies to see what it supports."
        )
    if own["idle_scout_steps"]:
        summary.append("model.scout_steps did nothing, for these policy features do not train.")
    if not own["given"] and policies == 1:
        summary.append("No stretch differs from the rest by more than chance.")
    counts, lengths = (found.metrics.get(f"{one}_by_grain", ()) for one in ("policies", "duration"))
    others = {
        count: f"{length / rate:.3g} s" if rate else f"{length:,.0f} steps"
        for count, length in sorted(zip(counts, lengths, strict=True))
        if abs(np.log(count / policies)) >= np.log(_OTHER_GRAIN_FROM)
    }
    if offers := ", ".join(f"{count} (bouts of {length})" for count, length in others.items()):
        summary.append(
            f"Other numbers of policies are sound too: {offers}. Choose with --policies."
        )
    return Findings(summary=tuple(summary), warnings=tuple(warnings))
