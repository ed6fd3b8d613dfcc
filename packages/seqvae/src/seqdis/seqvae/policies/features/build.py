"""From the name of policy features to what computes them."""

from abc import ABC, abstractmethod
from typing import Any

from seqdis.core import DataDescription, InputError, Registry
from seqdis.core.compute.deferred import torch
from seqdis.core.data.sequences import Array
from seqdis.core.data.stretches import Stretches


class ArrayFeatures(ABC):
    """Policy features that are computed in NumPy. All others are torch modules."""

    @abstractmethod
    def __call__(self, stretches: Stretches) -> Array:
        """Return (B, T, F), with NaN for what is not known."""


def build_features(name: str | None, description: DataDescription, registry: Registry) -> Any:
    """Without a name, take the built-in features that suit the data."""
    features = _factory(name, description, registry)(description)
    if isinstance(features, ArrayFeatures):
        return features
    if not isinstance(features, torch.nn.Module):
        raise InputError(
            f"The policy features '{name}' must be a torch module, not {type(features).__name__}."
        )
    return features


def works_in_numpy(name: str | None, description: DataDescription, registry: Registry) -> bool:
    factory = _factory(name, description, registry)
    return isinstance(factory, type) and issubclass(factory, ArrayFeatures)


def _factory(name: str | None, description: DataDescription, registry: Registry) -> Any:
    body = description.body
    usual = "channels" if body is None else "social" if body.partners else "posture"
    name = name or ("motion" if description.kind == "video" else usual)
    return registry.get("policy-features", name).load()
