"""The flags and keys that there are now."""

import attrs
from typer.main import get_command

from seqdis.cli.app import build_app
from seqdis.core import Registry, TrainConfig


def flags_by_command(command=None, name=""):
    command = command or get_command(build_app())
    own = {flag for one in command.params for flag in (*one.opts, *one.secondary_opts)}
    found = {name: {flag for flag in own if flag.startswith("--")}}
    for word, inner in getattr(command, "commands", {}).items():
        found |= flags_by_command(inner, f"{name} {word}".strip())
    return found


def keys_by_owner():
    """An owner is "train", or a kind and a name, such as "model pdvae"."""
    found = {"train": set(attrs.fields_dict(TrainConfig))}
    for kind in ("model", "dataset", "reader"):
        for one in Registry.installed().of_kind(kind):
            found[f"{kind} {one.name}"] = set(attrs.fields_dict(one.config) if one.config else ())
    return found
