"""Dotted settings such as `train.seed`: from text and TOML, to attrs configs, and back."""

import os
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin

import attrs
import cattrs

from seqdis.core.errors import InputError, suggest

Settings = dict[str, Any]
Config = TypeVar("Config")


def gather(
    file: str | os.PathLike[str] | None,
    settings: Mapping[str, Any] | None,
    named: Mapping[str, Any],
) -> Settings:
    """Join a config file, settings and those named arguments that are not None. Later wins."""
    return {
        **({} if file is None else read_toml(Path(file))),
        **flatten(settings or {}),
        **{key: value for key, value in named.items() if value is not None},
    }


def parse_assignments(assignments: Iterable[str]) -> Settings:
    """Read KEY=VALUE texts. A value stays text until its key's type is known."""
    settings: Settings = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals or not key.strip():
            raise InputError(f"'{assignment}' is not KEY=VALUE, such as train.batch_size=32.")
        settings[key.strip()] = value.strip()
    return settings


def read_toml(path: Path) -> Settings:
    """Read a config file as dotted settings."""
    try:
        return flatten(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read as TOML: {error}") from error


def flatten(tree: Mapping[str, Any], prefix: str = "") -> Settings:
    """Turn nested tables into dotted keys."""
    flat: Settings = {}
    for key, value in tree.items():
        if isinstance(value, Mapping):
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat


def build_section(
    kind: type[Config], section: str, settings: Mapping[str, Any], owner: str
) -> Config:
    """Make a config of the settings under `section`. `owner` is named when a key is not its own."""
    fields = {f"{section}.{part.name}": part for part in attrs.fields(kind)}  # type: ignore[arg-type]
    values = {}
    for key, value in settings.items():
        if not key.startswith(f"{section}."):
            continue
        if key not in fields:
            raise InputError(f"{owner} has no option '{key}'. {suggest(key, fields)}")
        values[fields[key].name] = _convert(key, value, fields[key].type)
    try:
        return kind(**values)
    except ValueError as error:
        raise InputError(f"{section}.{error.args[0]}.") from error


def _convert(key: str, value: Any, kind: Any) -> Any:
    if type(None) in get_args(kind) and str(value).lower() == "none":
        return None
    options = (kind,) if get_origin(kind) is Literal else get_args(kind)
    for option in options:
        if get_origin(option) is Literal:
            if value in (words := get_args(option)):
                return value
            if (kind := options[0]) is option:
                raise InputError(f"{key} takes {' or '.join(words)}, not '{value}'.")
    if get_origin(kind) is tuple and isinstance(value, str | int):
        parts = str(value).strip("[]()").split(",")
        value = [part.strip(" '\"") for part in parts if part.strip()]
    try:
        return _CONVERTER.structure(value, kind)
    except (ValueError, TypeError, cattrs.StructureHandlerNotFoundError) as error:
        first = (*get_args(kind), kind)[0]
        wanted = _TYPE_NAMES.get(first, str(first))
        wanted = f"a list, each {wanted}" if get_origin(kind) is tuple else wanted
        raise InputError(f"{key} takes {wanted}, not '{value}'.") from error


def _strict_converter() -> cattrs.Converter:
    """By default cattrs would read "false" as True and 1.5 as 1."""
    converter = cattrs.Converter(detailed_validation=False)
    converter.register_structure_hook(bool, lambda value, _: attrs.converters.to_bool(value))
    converter.register_structure_hook(int, lambda value, _: int(str(value)))
    converter.register_structure_hook(float, lambda value, _: float(str(value)))
    return converter


_CONVERTER = _strict_converter()
_TYPE_NAMES = {int: "a whole number", float: "a number", bool: "true or false"}
