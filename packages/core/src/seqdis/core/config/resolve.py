"""From a preset and the user's settings to the config of a run."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import attrs

from seqdis.core.config.recordings import PATH_KEYS, TableConfig, VideoConfig
from seqdis.core.config.sections import DataConfig, ModelConfig, Preset, RunConfig, TrainConfig
from seqdis.core.config.settings import Settings, build_section, flatten
from seqdis.core.data.sequences import DataKind
from seqdis.core.errors import InputError, suggest
from seqdis.core.registry.component import Component
from seqdis.core.registry.registry import Registry

DEFAULT_PRESET = "pdvae"
IN_MEMORY = "<memory>"
SECTIONS = ("model", "data", "train")


def resolve(
    settings: Mapping[str, Any], registry: Registry, kind: DataKind | None = None
) -> RunConfig:
    """Apply dotted settings to the preset that their key `preset` names.

    `kind` is the kind of the data, once that has been read.
    """
    name = str(settings.get("preset", DEFAULT_PRESET))
    preset: Preset = registry.get("preset", name).load()
    base = {section: attrs.asdict(getattr(preset, section)) for section in SECTIONS}
    source = str(settings.get("data.source", preset.data.source))
    for_kind = preset.by_kind.get(kind, {}) if kind else {}
    model = for_kind.get("model.name", preset.model.name)
    # A preset's options for one dataset or model mean nothing to another.
    if source != preset.data.source:
        base["data"] = {}
    if settings.get("model.name", model) != model:
        for_kind = {key: value for key, value in for_kind.items() if not key.startswith("model.")}
    if settings.get("model.name", model) != preset.model.name:
        base["model"] = {}
    merged = {**flatten(base), **for_kind, **preset.by_source.get(source, {}), **settings}
    merged["preset"] = name
    config = structure(merged, registry, data=resolve_data(merged, registry))
    side = config.model.frame_side
    if side and isinstance(config.data, VideoConfig) and "data.size" not in merged:
        return attrs.evolve(config, data=attrs.evolve(config.data, size=side))
    return config


def resolve_before_reading(settings: Mapping[str, Any], registry: Registry) -> RunConfig:
    """The kind of the data is not known yet, so options pass if they suit either kind."""
    with suppress(InputError):
        return resolve(settings, registry, "series")
    return resolve(settings, registry, "video")


def structure(settings: Mapping[str, Any], registry: Registry, *, data: DataConfig) -> RunConfig:
    """Build a config from complete settings."""
    model = registry.model(str(settings.get("model.name")))
    config = RunConfig(
        preset=str(settings.get("preset", "")),
        model=build_section(
            model.config or ModelConfig, "model", settings, f"The model {model.name}"
        ),
        data=data,
        train=build_section(TrainConfig, "train", settings, "Training"),
    )
    for key in settings:
        if key != "preset" and not key.startswith(tuple(f"{name}." for name in SECTIONS)):
            known = to_settings(config)
            meant = [full for full in known if full.endswith(f".{key}")]
            raise InputError(f"There is no option '{key}'. {suggest((*meant, key)[0], known)}")
    return config


def resolve_data(settings: Mapping[str, Any], registry: Registry) -> DataConfig:
    """Build the `data` section for the dataset or file that `data.source` names."""
    source = str(settings["data.source"])
    paths = {
        key: _absolute(key, str(settings[key]))
        for key in PATH_KEYS
        if str(settings.get(key)).lower() != "none"
    }
    settings = {**settings, **paths}
    if source == IN_MEMORY:
        return build_section(TableConfig, "data", settings, "Data passed from Python")
    provider = data_provider(source, registry, settings.get("data.reader"))
    if provider.kind == "reader":
        settings = {**settings, "data.source": _absolute("data.source", source)}
    owner = f"The {provider.kind} {provider.name}"
    return build_section(provider.config or DataConfig, "data", settings, owner)


def as_stored(settings: Mapping[str, Any], registry: Registry) -> Settings:
    """Give keys that came after a run was stored their defaults, so that no preset sets them."""
    data = DataConfig(source=str(settings.get("data.source")))
    # Files are not looked for, since they may have moved.
    if registry.find("dataset", data.source):
        data = resolve_data(settings, registry)
    return to_settings(structure(settings, registry, data=data)) | dict(settings)


def _absolute(key: str, path: str) -> str:
    if not Path(path).expanduser().exists():
        raise InputError(f"{key}: there is no file or folder '{path}'.")
    return str(Path(path).expanduser().resolve())


def only_data(settings: Mapping[str, Any]) -> Mapping[str, Any]:
    """Refuse settings outside the `data` section, where nothing trains."""
    for key in settings:
        if not key.startswith("data."):
            raise InputError(f"'{key}' would have no effect: only data.* options apply here.")
    return settings


def data_provider(source: str, registry: Registry, reader: str | None = None) -> Component:
    """Return the registered dataset of this name, or else the reader for this path."""
    if dataset := registry.find("dataset", source):
        return dataset
    path = Path(source).expanduser()
    if not source or not path.exists():
        names = [dataset.name for dataset in registry.of_kind("dataset")]
        advice = "" if path.suffix else " " + registry.advice("dataset", source, names)
        raise InputError(f"'{source}' is neither a file nor a registered dataset.{advice}")
    if str(reader).lower() != "none":
        return registry.get("reader", str(reader))
    return registry.for_file("reader", path)


def to_settings(config: RunConfig) -> Settings:
    """Spell out a config as dotted settings."""
    return flatten(attrs.asdict(config))
