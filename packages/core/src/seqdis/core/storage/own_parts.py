"""The components of a run that are not built in: an encoder from Python, and plugins."""

from __future__ import annotations

import copy
import warnings
from collections.abc import Callable, Collection

from seqdis.core.compute.deferred import torch
from seqdis.core.config.resolve import IN_MEMORY, data_provider
from seqdis.core.config.sections import RunConfig
from seqdis.core.data.description import DataDescription
from seqdis.core.errors import InputError
from seqdis.core.registry.component import KINDS, Component, Kind, refusal
from seqdis.core.registry.registry import Registry
from seqdis.core.shell import quoted
from seqdis.core.storage.manifest import Manifest

EncoderFactory = Callable[..., "torch.nn.Module"]

OWN_ENCODER = "<python>"
IN_A_MODEL: tuple[Kind, ...] = ("model", "encoder", "sequence-encoder", "policy-features")


def with_encoder(registry: Registry, factory: EncoderFactory | None) -> Registry:
    """Register the user's factory. It gets as many of (description, channels) as it takes."""
    if factory is None:
        return registry

    def build(description: DataDescription, channels: int) -> torch.nn.Module:
        if isinstance(factory, torch.nn.Module):
            return copy.deepcopy(factory)
        given = description, channels
        for count in (2, 1, 0):
            if refusal(factory, *given[:count]) is None:
                return factory(*given[:count])
        raise InputError("encoder must be a function of (description, channels), or of fewer.")

    return registry.including(Component(kind="encoder", name=OWN_ENCODER, target=build))


def warn_if_copied(factory: EncoderFactory | None) -> None:
    if any(one.requires_grad for one in getattr(factory, "parameters", tuple)()):
        warnings.warn(
            "The encoder is copied: the trained one is in run.model, and yours stays as it was. "
            "To train yours in place, pass encoder=lambda: module.",
            stacklevel=3,
        )


def plugins_of(config: RunConfig, registry: Registry) -> tuple[tuple[Kind, str, str], ...]:
    """Return `Manifest.plugins`."""
    named = [registry.get("preset", config.preset), registry.model(config.model.name)]
    if config.data.source != IN_MEMORY:
        reader = getattr(config.data, "reader", None)
        named.append(data_provider(config.data.source, registry, reader))
    for kind, name in config.model.named_components().items():
        named += filter(None, [registry.find(kind, str(name).partition(":")[0])])
    foreign = (part for part in named if not registry.is_built_in(part))
    return tuple((part.kind, part.name, registry.owner(part)) for part in foreign)


def require_plugins(
    manifest: Manifest, registry: Registry, run: object, kinds: Collection[Kind] = KINDS
) -> None:
    """Refuse a run that needs a component which the registry lacks, and say whose it is."""
    for kind, name, plugin in manifest.plugins:
        if kind not in kinds or registry.find(kind, name):
            continue
        if name == OWN_ENCODER:
            raise InputError(
                f"{run} has an encoder that was passed from Python. Pass the same factory again, "
                "as in load(run, encoder=factory)."
            )
        remedy = (
            f"Add {quoted('--plugin', plugin)}"
            if plugin.endswith(".py")
            else "Install or register it"
        )
        raise InputError(f"{run} needs the {kind} '{name}' of the plugin '{plugin}'. {remedy}.")
