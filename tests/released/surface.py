"""All that a user's program may rely on, one fact a line. Run it to add new facts to the record."""

import inspect
import re
from importlib import import_module
from pathlib import Path

import attrs
from typer.main import get_command

from seqdis.cli.app import build_app
from seqdis.core import Registry, TrainConfig
from seqdis.core.registry.component import KINDS

RECORD = Path(__file__).with_name("surface.txt")
SOURCES = Path(__file__).parents[2] / "packages"


def of_callable(name, function):
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    needed = [p.name for p in parameters if p.default is p.empty and "VAR" not in p.kind.name]
    yield f"{name} needs ({', '.join(needed)})"
    for place, parameter in enumerate(parameters):
        where = "by name" if parameter.kind == parameter.KEYWORD_ONLY else f"at {place}"
        plain = isinstance(parameter.default, int | float | str | None)
        yield f"{name} takes {parameter.name} {where}" + f" = {parameter.default!r}" * plain


def of_class(name, kind):
    own = [base for base in kind.__mro__ if base.__module__.startswith("seqdis")]
    if any("__init__" in vars(base) for base in own) and not getattr(kind, "_is_protocol", False):
        yield from of_callable(name, kind)
    yield from (f"{name} is a {base.__name__}" for base in own[1:] if base.__name__[0] != "_")
    fields = getattr(kind, "_fields", ())
    for member in {*fields, *(key for base in own for key in vars(base))}:
        if not member.startswith("_"):
            yield f"{name}.{member}"
            if inspect.isroutine(value := getattr(kind, member)):
                yield from of_callable(f"{name}.{member}", value)


def of_command(name, command):
    yield name
    for parameter in command.params:
        yield from (f"{name} {flag}" for flag in (*parameter.opts, *parameter.secondary_opts))
    yield f"{name} needs ({', '.join(p.opts[0] for p in command.params if p.required)})"
    for word, inner in getattr(command, "commands", {}).items():
        yield from of_command(f"{name} {word}", inner)


def exporting_modules():
    for source in SOURCES.glob("*/src"):
        for file in source.rglob("*.py"):
            if re.search("^__all__", file.read_text(encoding="utf-8"), re.M):
                yield ".".join(file.relative_to(source).with_suffix("").parts).removesuffix(
                    ".__init__"
                )


def facts():
    for module in exporting_modules():
        for export in import_module(module).__all__:
            yield (name := f"{module}.{export}")
            value = getattr(import_module(module), export)
            if inspect.isclass(value) and not re.match(r"collections|typing", value.__module__):
                yield from of_class(name, value)
            elif inspect.isfunction(value):
                yield from of_callable(name, value)
    yield from of_command("$ seqdis", get_command(build_app()))
    yield from (f"key train.{part.name}" for part in attrs.fields(TrainConfig))
    for component in (each for kind in KINDS for each in Registry.installed().of_kind(kind)):
        yield (name := f"{component.kind} {component.name}")
        yield from (f"{name} serves {suffix}" for suffix in component.suffixes)
        if component.config:
            yield from (f"{name} has the key {key}" for key in attrs.fields_dict(component.config))


def broken(then, now):
    """Return the facts that no longer hold. An argument may become optional."""

    def needs(fact):
        name, found, names = fact.partition(" needs ")
        return name if found else None, set(re.findall(r"[\w-]+", names))

    needed = dict(map(needs, now))

    def is_relaxed(fact):
        name, before = needs(fact)
        return name is not None and name in needed and needed[name] <= before

    return sorted(fact for fact in then - now if not is_relaxed(fact))


def recorded():
    return set(RECORD.read_text(encoding="utf-8").splitlines())


if __name__ == "__main__":
    RECORD.write_text("\n".join(sorted(recorded() | set(facts()))) + "\n", encoding="utf-8")
