"""Arguments and options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from seqdis.core import InputError, Registry
from seqdis.core.settings import parse_assignments

RunArgument = Annotated[Path, Argument(metavar="RUN", help="A folder that train wrote.")]
DataOption = Annotated[
    str | None,
    Option("--data", help="A registered dataset or a path.", show_default="held-out data"),
]
OutOption = Annotated[Path, Option("--out", help="The file to write. Its suffix picks the format.")]
DeviceOption = Annotated[str, Option("--device", help="auto, cpu, cuda or cuda:N.")]
JsonOption = Annotated[bool, Option("--json", help="Print one JSON object on standard output.")]

_SetOption = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Set an option, such as data.root=DIR. Repeatable."),
]


def takes_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Fill the command's keyword `settings`, a dict by dotted key, from `--set`."""

    @functools.wraps(command)
    def wrapper(*, assignments: list[str] | None, **options: Any) -> None:
        command(settings=parse_assignments(assignments or []), **options)

    signature = inspect.signature(command)
    kept = [part for part in signature.parameters.values() if part.name != "settings"]
    added = inspect.Parameter(
        "assignments", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=_SetOption
    )
    wrapper.__signature__ = signature.replace(parameters=[*kept, added])  # type: ignore[attr-defined]
    wrapper.__annotations__ = {part.name: part.annotation for part in (*kept, added)}
    return wrapper


def check_out(out: Path, data: str | None = None, run: Path | None = None) -> None:
    """Refuse, before any work, a file that has no writer or would replace an input."""
    from seqdis.core.folder import OWN_FILES

    Registry.installed().for_file("writer", out)
    inputs = [Path(data).expanduser()] if data else []
    inputs += [run / name for name in OWN_FILES] if run else []
    if out.exists() and any(path.exists() and path.samefile(out) for path in inputs):
        raise InputError(f"--out {out} is an input of this command. Choose another name.")
