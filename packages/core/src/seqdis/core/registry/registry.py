"""Components by kind and name, gathered from plugins."""

import copy
import warnings
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Self

import pluggy

from seqdis.core.errors import InputError, suggest
from seqdis.core.registry import plugins
from seqdis.core.registry.component import Component, Kind
from seqdis.core.registry.listing import SIDECAR_SUFFIXES, files_below, suffix_of

_CALLER = "your code"
_BUILT_IN_OWNER: dict[Kind, str] = {
    "preset": "seqdis-seqvae",
    "model": "seqdis-seqvae",
    "stored-model": "seqdis-seqvae",
    "encoder": "seqdis-seqvae",
    "sequence-encoder": "seqdis-seqvae",
    "policy-features": "seqdis-seqvae",
    "metric": "seqdis-seqvae",
    "dataset": "seqdis-data",
    "reader": "seqdis-data",
    "example-reader": "seqdis-data",
    "writer": "seqdis-data",
    "section": "seqdis-cli",
}


class Registry:
    """Everything that can be named in a config. Build one and pass it along."""

    def __init__(self, components: Iterable[Component] = ()) -> None:
        self._components: dict[tuple[Kind, str], Component] = {}
        self._owners: dict[tuple[Kind, str], str] = {}
        self._skipped: list[str] = []
        for component in components:
            self.add(component)

    @classmethod
    def installed(cls) -> Self:
        """Gather the components of every installed plugin, and of the files in SEQDIS_PLUGINS."""
        registry = cls()
        for name, load in plugins.discover():
            try:
                components = _offered(load())
            except (Exception, SystemExit) as error:
                registry._skipped.append(name)
                warnings.warn(f"Plugin '{name}' was skipped: {error!r}", stacklevel=1)
                continue
            for component in components:
                registry.add(component, name)
        return registry

    def add_plugin(self, plugin: object, name: str) -> None:
        """Add the components of a module or object that implements `seqdis_register`."""
        for component in _offered(plugin):
            self.add(component, name)

    def including(self, component: Component) -> Self:
        """Return a copy with one more component, which replaces any of its kind and name."""
        other, key = copy.copy(self), (component.kind, component.name)
        other._components = self._components | {key: component}
        other._owners = self._owners | {key: _CALLER}
        return other

    def add(self, component: Component, owner: str = _CALLER) -> None:
        """Add one component."""
        key = (component.kind, component.name)
        if key in self._components:
            raise InputError(
                f"The {component.kind} '{component.name}' is registered by both "
                f"{self._owners[key]} and {owner}. Rename or remove one."
            )
        self._components[key] = component
        self._owners[key] = owner

    def of_kind(self, kind: Kind) -> list[Component]:
        """List the components of a kind, in the order of registration."""
        return [part for part in self._components.values() if part.kind == kind]

    def owner(self, component: Component) -> str:
        """Name the plugin that registered a component."""
        return self._owners[component.kind, component.name]

    def is_built_in(self, component: Component) -> bool:
        return self.owner(component) == _BUILT_IN_OWNER[component.kind]

    def find(self, kind: Kind, name: str) -> Component | None:
        """Return a component if it is registered."""
        return self._components.get((kind, name))

    def get(self, kind: Kind, name: str) -> Component:
        """Return a component, or refuse with the nearest name."""
        if component := self.find(kind, name):
            return component
        names = [part.name for part in self.of_kind(kind)]
        raise InputError(f"There is no {kind} '{name}'. {self.advice(kind, name, names)}")

    def model(self, name: str) -> Component:
        """Return a model, which may be one that only stored runs use."""
        return self.find("stored-model", name) or self.get("model", name)

    def for_file(self, kind: Kind, path: Path) -> Component:
        """Return the reader or writer that serves a file's suffix, or most of a folder's files."""
        if kind == "reader" and path.is_dir():
            return self._for_folder(path)
        served = {suffix: part for part in self.of_kind(kind) for suffix in part.suffixes}
        suffix = suffix_of(path)
        if suffix not in served:
            advice = self.advice(kind, suffix, served)
            raise InputError(f"{path}: there is no {kind} for '{suffix}' files. {advice}")
        return served[suffix]

    def _for_folder(self, folder: Path) -> Component:
        readers = [part for part in self.of_kind("reader") if part.folders]
        served = {suffix: part.name for part in readers for suffix in part.suffixes}
        files = files_below(folder)
        for reader in readers:
            if any(file.match(marker) for marker in reader.markers for file in files):
                return reader
        suffixes = [suffix for suffix in map(suffix_of, files) if suffix in served]
        suffixes = [suffix for suffix in suffixes if suffix not in SIDECAR_SUFFIXES] or suffixes
        ranked = Counter(served[suffix] for suffix in suffixes).most_common(2)
        if not ranked:
            advice = self.advice("reader", "", served)
            raise InputError(f"{folder} holds no file that can be read as a sequence. {advice}")
        if len(ranked) == 2 and ranked[0][1] == ranked[1][1]:
            first, second = sorted(name for name, _ in ranked)
            raise InputError(
                f"{folder} holds as many files for the reader {first} as for {second}. "
                f"Choose with --set data.reader={first} or --set data.reader={second}."
            )
        return self.get("reader", ranked[0][0])

    def advice(self, kind: Kind, wrong: str, known: Iterable[str]) -> str:
        """Say what to type or install in place of a name that is not registered."""
        package = _BUILT_IN_OWNER[kind]
        skipped = "".join(f" The plugin '{name}' failed to load." for name in self._skipped)
        if package in (*self._owners.values(), *self._skipped):
            return suggest(wrong, known) + skipped
        return f"The built-in ones come with {package}, which is not installed.{skipped}"


def _offered(plugin: object) -> list[Component]:
    manager = pluggy.PluginManager(plugins.PROJECT)
    manager.add_hookspecs(plugins)
    manager.register(plugin)
    if not manager.hook.seqdis_register.get_hookimpls():
        raise InputError("A plugin needs a function seqdis_register, marked with @hookimpl.")
    components: list[Component] = []
    manager.hook.seqdis_register(register=components.append)
    if strays := [each for each in components if not isinstance(each, Component)]:
        raise InputError(f"A plugin registers Components, not {strays[0]!r}.")
    return components
