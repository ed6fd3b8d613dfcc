"""From the name of policy features to their module."""

from torch import nn

from seqdis.core import DataDescription, InputError, Registry


def build_features(name: str | None, description: DataDescription, registry: Registry) -> nn.Module:
    """Without a name, take the built-in features that suit the data."""
    body = description.body
    usual = "channels" if body is None else "social" if body.partners else "posture"
    name = name or ("motion" if description.kind == "video" else usual)
    features = registry.get("policy-features", name).load()(description)
    if not isinstance(features, nn.Module):
        raise InputError(
            f"The policy features '{name}' must be a torch module, not {type(features).__name__}."
        )
    return features
