"""The hook that plugins implement, and where they come from: entry points and named files."""

import os
import sys
from collections.abc import Callable, Iterator
from functools import partial
from importlib.metadata import entry_points
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

import pluggy

from seqdis.core.errors import InputError
from seqdis.core.registry.component import Component

PROJECT = "seqdis"
hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


@hookspec
def seqdis_register(register: Callable[[Component], None]) -> None:
    """Call `register` once for each component that the plugin offers."""


# A variable of the environment, so that the processes of a sweep inherit it.
PLUGIN_FILES = "SEQDIS_PLUGINS"


def discover() -> Iterator[tuple[str, Callable[[], object]]]:
    """Yield the name of each plugin, and what imports it."""
    for entry in sorted(entry_points(group=PROJECT), key=lambda entry: entry.name):
        yield entry.name, entry.load
    names = filter(None, os.environ.get(PLUGIN_FILES, "").split(os.pathsep))
    for file in dict.fromkeys(Path(name).expanduser().resolve() for name in names):
        if not (file.is_file() and file.suffix == ".py"):
            raise InputError(f"The plugin {file} is not a .py file that exists.")
        yield file.name, partial(_import_once, file)


def _import_once(file: Path) -> object:
    name = f"seqdis_plugin_{file.stem}"
    if getattr(sys.modules.get(name), "__file__", None) != str(file):
        spec = spec_from_file_location(name, file)
        assert spec and spec.loader
        sys.modules[name] = module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
