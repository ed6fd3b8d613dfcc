"""What discovery saw in the training data: the grains that are sound, and what drifts."""

import numpy as np

from seqdis.core import DataDescription, Evaluation, Findings
from seqdis.core.data.column_names import listed
from seqdis.core.model import FindsPoliciesFirst
from seqdis.seqvae.discovery.discover import Discovery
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
    if finder is None or finder.discovery is None:
        return Findings()
    found = _drift(finder, finder.discovery)
    trains = finder.learns or hasattr(finder.features, "stages")
    if not trains and finder.feature_steps != PDVAEConfig().scout_steps:
        note = "model.scout_steps did nothing, for these policy features do not train."
        found |= Findings(summary=(note,))
    if finder.request.policies is None:
        return found | _grains(finder.discovery, finder.description)
    if finder.discovery.chosen < 0 and finder.policies > 1:
        warning = (
            f"The data does not fall into {finder.policies} distinct policies: these may be "
            "chance, or the phases of one cycle. Leave out --policies to see what it supports."
        )
        found |= Findings(warnings=(warning,))
    return found


def _grains(discovery: Discovery, description: DataDescription) -> Findings:
    if discovery.rule.policies == 1:
        return Findings(summary=("No stretch differs from the rest by more than chance.",))
    if not len(discovery.grains):
        return Findings()
    counts, lengths, scores = discovery.grains.T
    metrics = {
        "policies_by_grain": counts.astype(int).tolist(),
        "duration_by_grain": lengths.round(1).tolist(),
        "score_by_grain": scores.round(3).tolist(),
    }
    rate, own = description.rate, discovery.rule.policies
    others = {
        int(count): f"{length / rate:.3g} s" if rate else f"{length:,.0f} steps"
        for count, length in sorted(zip(counts, lengths, strict=True))
        if abs(np.log(count / own)) >= np.log(_OTHER_GRAIN_FROM)
    }
    offers = ", ".join(f"{count} (bouts of {length})" for count, length in others.items())
    summary = f"Other numbers of policies are sound too: {offers}. Choose with --policies."
    return Findings(metrics=metrics, summary=(summary,) if others else ())


def _drift(finder: PolicyFinder, discovery: Discovery) -> Findings:
    if not (drifting := np.flatnonzero(discovery.rule.scaling.drifts)).size:
        return Findings()
    names = getattr(finder.features, "names", ())
    which = listed([*dict.fromkeys(names[i] if names else f"feature {i}" for i in drifting)])
    warning = (
        f"There is slow drift in {which}. Drift is no policy, so only the change from step to "
        "step was used there, and not the level."
    )
    return Findings(warnings=(warning,))
