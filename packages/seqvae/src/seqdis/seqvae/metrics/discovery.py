"""Discovery's diagnostics: the alternative segmentations, and the features that drift."""

import numpy as np

from seqdis.core import Evaluation, Findings
from seqdis.core.data.column_names import listed
from seqdis.core.inference.discovered import bout_in_words
from seqdis.seqvae.pdvae.config import PDVAEConfig
from seqdis.seqvae.policies.finder import PolicyFinder


def finder_of(evaluation: Evaluation) -> PolicyFinder | None:
    part = evaluation.run.labeller
    return part if isinstance(part, PolicyFinder) else None


def measure(evaluation: Evaluation) -> Findings:
    finder = finder_of(evaluation)
    if finder is None or (found := finder.discovery) is None:
        return Findings()
    names = getattr(finder.features, "names", ())
    drifting = np.flatnonzero(found.scaling.drifts)
    stages = getattr(finder.features, "stages", lambda _: ())(1)
    trains = getattr(finder, "learns", False) or any(hasattr(one, "steps") for one in stages)
    steps = getattr(evaluation.run.config.model, "scout_steps", None)
    details = {
        "policies": finder.policies,
        "given": finder.request.policies is not None,
        "supported": found.significant,
        "drifting": [*dict.fromkeys(names[i] if names else f"feature {i}" for i in drifting)],
        "idle_scout_steps": not trains and steps != PDVAEConfig().scout_steps,
        "rate": finder.description.rate,
    }
    metrics = {
        "policies_by_level": [level.policies for level in finder.levels],
        "duration_by_level": [round(level.bout_steps, 1) for level in finder.levels],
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
    if not (own["given"] or own["supported"]) and policies == 1:
        summary.append("No stretch differs from the rest by more than chance.")
    counts, lengths = (found.metrics.get(f"{one}_by_level", ()) for one in ("policies", "duration"))
    lines = [
        f"  level {level}: {count} policies, in bouts of {bout_in_words(length, rate)}"
        for level, (count, length) in enumerate(zip(counts, lengths, strict=True))
    ]
    if lines[1:]:
        summary.append("\n".join(["Other segmentations on offer, by --level:", *lines[1:]]))
    return Findings(summary=tuple(summary), warnings=tuple(warnings))
