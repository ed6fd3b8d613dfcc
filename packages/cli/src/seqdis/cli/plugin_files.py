"""`--plugin FILE`, which every command takes."""

import functools
import inspect
import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from seqdis.core.registry.plugins import PLUGIN_FILES

PluginOption = Annotated[
    list[Path] | None,
    Option("--plugin", metavar="FILE", help="A .py file that registers components. Repeatable."),
]


def name_plugins(plugin: PluginOption = None) -> None:
    """Have every registry of this process, and of its children, load these files."""
    if plugin:
        files = [os.environ.get(PLUGIN_FILES, ""), *(str(file.absolute()) for file in plugin)]
        os.environ[PLUGIN_FILES] = os.pathsep.join(filter(None, files))


def takes_plugins(command: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(command)
    def wrapper(*, plugin: list[Path] | None, **options: Any) -> None:
        name_plugins(plugin)
        command(**options)

    signature = inspect.signature(command)
    added = inspect.signature(name_plugins).parameters["plugin"]
    parameters = [*signature.parameters.values(), added.replace(kind=added.KEYWORD_ONLY)]
    wrapper.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {part.name: part.annotation for part in parameters}
    return wrapper
