"""The hook that plugins implement. Their entry points go in the group `seqdis`."""

from collections.abc import Callable

import pluggy

from seqdis.core.registry.component import Component

PROJECT = "seqdis"
hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


@hookspec
def seqdis_register(register: Callable[[Component], None]) -> None:
    """Call `register` once for each component that the plugin offers."""
