"""From a config to the part of a PDVAE that finds policies. This file imports no torch."""

from typing import Any

from seqdis.core import DataDescription, InputError, Registry
from seqdis.seqvae.pdvae.config import DURATION, PDVAEConfig
from seqdis.seqvae.policies.features.build import build_features, works_in_numpy
from seqdis.seqvae.policies.finder import PolicyFinder

_SECONDS = {"ms": 0.001, "s": 1.0, "min": 60.0}


def build_alone(
    config: PDVAEConfig, description: DataDescription, registry: Registry
) -> PolicyFinder | None:
    """Return None if the features need torch, or if the whole model may refuse its options."""
    usual = config.samples(description.kind) and not config.follows and description.length > 1
    if not (usual and works_in_numpy(config.policy_features, description, registry)):
        return None
    features = build_features(config.policy_features, description, registry)
    return PolicyFinder(features, description, **finder_options(config, description))


def finder_options(config: PDVAEConfig, description: DataDescription) -> dict[str, Any]:
    policies = None if config.policies == "auto" else config.policies
    window = min(config.context + config.rollout, description.length)
    windows = max(description.sequences, description.steps // window)
    if (policies or 1) > windows:
        raise InputError(
            f"{policies} policies cannot be found in {windows} training windows. "
            "Lower --policies, or bring more data."
        )
    duration = duration_in_steps(config.duration, description.rate)
    return {"policies": policies, "duration": duration, "styles": config.styles}


def duration_in_steps(duration: str | None, rate: float | None) -> float | None:
    """Convert `model.duration`, given the data's steps per second."""
    if not (match := DURATION.fullmatch(duration or "")):
        return None
    steps, unit = float(match[1]), match[2]
    if unit:
        if rate is None:
            raise InputError(f"A duration of {duration} needs the data's rate. Add --fps.")
        steps *= _SECONDS[unit] * rate
    if steps < 2:
        raise InputError(f"A duration of {duration} is {steps:.3g} steps, but must be 2 or more.")
    return steps
