"""A MkDocs hook that writes the reference from the code, where a page has `<!-- made: NAME -->`."""

import ast
import inspect
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import attrs
from griffe import Docstring, DocstringSectionAttributes, DocstringSectionText
from typer.main import get_command

from seqdis.cli.app import build_app
from seqdis.core import Preset, Registry, TrainConfig
from seqdis.core.registry.component import Kind

PACKAGES = Path(__file__).parents[2] / "packages"
_SECTIONS: dict[Kind, str] = {"model": "model", "dataset": "data", "reader": "data"}
# Of seqdis.core's own names, users need these, and plugin authors the rest.
_FOR_USERS = (
    *("train", "load", "write", "Run", "Sequences", "Policies", "Factors", "Segments", "Live"),
    *("Traversal", "Findings", "Progress", "SeqdisError", "InputError", "TrainingError"),
)
_USER_MODULES = ("seqdis.cli", "seqdis.seqvae", "seqdis.core.sweep")
_BLOCK_MODULES = ("blocks", "capacity", "chain", "quantize")
# Classes that have further members for seqdis's own use show only these.
_SHOWN = {
    "Sequences": "values lengths ids times labels step_labels channels rate notices kind starts "
    "from_array from_arrays arrays select columns",
    "Segments": "ids lengths times policy probability missing unsure novelty names bouts columns",
    "Findings": "metrics summary warnings details taught",
    "Batch": "values mask lengths ids times labels marks present",
    "DataDescription": "kind shape length sequences steps rate wraps channels offset scale classes",
    "Component": "load",
    "Registry": "installed add_plugin including of_kind find get",
}


def on_page_markdown(markdown: str, **_: object) -> str:
    makers = {"flags": flags, "keys": keys, "presets": presets, "python": python}
    return re.sub(r"<!-- made: (\w+) -->", lambda mark: "\n\n".join(makers[mark[1]]()), markdown)


def flags() -> Iterator[str]:
    for name, command in _commands("seqdis", get_command(build_app())):
        given = [one for one in command.params if one.param_type_name == "argument" or one.required]
        yield f"## {name}"
        yield f"```text\n{' '.join([name, *map(_usage, given)])} [OPTIONS]\n```"
        yield inspect.cleandoc(command.help or "")
        rows = [(f"`{_spelled(one)}`", _default(one), one.help or "") for one in command.params]
        yield _table(("Argument or flag", "Default", "Meaning"), rows)


def keys() -> Iterator[str]:
    yield "## Training"
    yield from _keys_of(TrainConfig, "train")
    for kind, section in _SECTIONS.items():
        yield f"## {kind.capitalize()}s"
        users = defaultdict(list)
        for component in Registry.installed().of_kind(kind):
            users[component.config].append(component)
        for config, components in users.items():
            yield f"### {', '.join(one.name for one in components)}"
            yield "\n".join(f"- `{one.name}`: {one.summary}." for one in components)
            if config:
                yield from _keys_of(config, section)


def presets() -> Iterator[str]:
    for component in Registry.installed().of_kind("preset"):
        preset: Preset = component.load()
        own = {"model.name": preset.model.name, "data.source": preset.data.source}
        for section in ("model", "data", "train"):
            config = getattr(preset, section)
            for key in attrs.fields(type(config)):
                if (value := getattr(config, key.name)) != key.default:
                    own[f"{section}.{key.name}"] = value
        cases = {
            "Always": own,
            **{f"On {kind}": settings for kind, settings in preset.by_kind.items()},
            **{f"On `{source}`": settings for source, settings in preset.by_source.items()},
        }
        yield f"### Preset {component.name}"
        yield f"{component.summary}."
        yield _table(("When", "It sets"), ((when, _settings(one)) for when, one in cases.items()))


def python() -> Iterator[str]:
    """List the exported names for mkdocstrings, which reads their source and imports nothing."""
    exports = {}
    for source in PACKAGES.glob("*/src"):
        for file in (*source.rglob("*.py"), *source.rglob("*.pyi")):
            module = ".".join(file.relative_to(source).with_suffix("").parts)
            module, text = module.removesuffix(".__init__"), file.read_text("utf-8")
            if file.suffix == ".pyi":
                exports[module] = re.findall(r" as (\w+)", text)
            elif names := re.search(r"^__all__ = (\[.*?\])", text, re.S | re.M):
                exports[module] = ast.literal_eval(names[1])
    groups: dict[str, dict[str, list[str]]] = {
        title: defaultdict(list) for title in ("For users", "For plugin authors", "Building blocks")
    }
    for module in sorted(exports, key=lambda name: (not name.startswith("seqdis.core"), name)):
        for name in sorted(exports[module], key=_functions_first):
            groups[_audience(module, name)][module].append(name)
    for title, modules in groups.items():
        yield f"## {title}"
        for module, listed in modules.items():
            yield f"### {module}"
            yield from (_entry(module, name) for name in listed)


def _audience(module: str, name: str) -> str:
    if module.startswith(_USER_MODULES) or (module == "seqdis.core" and name in _FOR_USERS):
        return "For users"
    return "Building blocks" if module.endswith(_BLOCK_MODULES) else "For plugin authors"


def _entry(module: str, name: str) -> str:
    options = {"heading_level": 4, "inherited_members": True, "filters": ["!^_", "^__call__$"]}
    if name in _SHOWN:
        options |= {"members": _SHOWN[name].split(), "inherited_members": False}
    return f"::: {module}.{name}\n    options: {json.dumps(options)}"


def _functions_first(name: str) -> tuple[bool, str]:
    return name[0].isupper(), name


def _commands(name: str, command: Any) -> Iterator[tuple[str, Any]]:
    if not (inner := getattr(command, "commands", None)):
        yield name, command
    for word in sorted(inner or ()):
        yield from _commands(f"{name} {word}", command.commands[word])


def _spelled(parameter: Any) -> str:
    value = parameter.metavar or parameter.name.upper()
    if parameter.param_type_name == "argument":
        return value
    names = ", ".join([*parameter.opts, *parameter.secondary_opts])
    return names if parameter.is_flag else f"{names} {value}"


def _usage(parameter: Any) -> str:
    return _spelled(parameter) if parameter.required else f"[{_spelled(parameter).strip('[]')}]"


def _default(parameter: Any) -> str:
    if parameter.required:
        return "required"
    if isinstance(parameter.show_default, str):
        return parameter.show_default
    unset = parameter.default is None or parameter.default is False
    return "" if unset else f"`{_value(parameter.default)}`"


def _keys_of(config: type, section: str) -> Iterator[str]:
    meanings: dict[str, str] = {}
    remarks = []
    for base in reversed(config.__mro__[:-1]):
        for part in Docstring(base.__doc__ or "").parse("google", warnings=False):
            if isinstance(part, DocstringSectionAttributes):
                meanings |= {one.name: one.description for one in part.value}
            elif isinstance(part, DocstringSectionText):
                remarks.append(part.value)
    listed = [key for key in attrs.fields(config) if key.name not in ("name", "source")]
    # A small config explains its keys in a sentence.
    unexplained = [f"`{key.name}`" for key in listed if key.name not in meanings]
    yield " ".join(text for text in remarks if any(name in text for name in unexplained))
    rows = [
        (f"`{section}.{key.name}`", f"`{_value(key.default)}`", meanings.get(key.name, ""))
        for key in listed
    ]
    yield _table(("Key", "Default", "Meaning"), rows)


def _settings(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"`{key}={_value(value)}`" for key, value in settings.items())


def _value(value: object) -> str:
    """Spell it as `--set` takes it."""
    if isinstance(value, tuple | list):
        return f"[{','.join(map(_value, value))}]"
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)


def _table(titles: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    def line(cells: Iterable[str]) -> str:
        return (
            "| " + " | ".join(" ".join(cell.replace("|", r"\|").split()) for cell in cells) + " |"
        )

    return "\n".join(map(line, [titles, ["---"] * len(titles), *rows]))
