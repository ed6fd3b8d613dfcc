"""Arguments and options that several commands share."""

import functools
import inspect
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from seqdis.cli.output import tell
from seqdis.cli.progress import working
from seqdis.core import InputError, Registry
from seqdis.core.config.recordings import PATH_KEYS
from seqdis.core.config.settings import Settings, parse_assignments
from seqdis.core.registry.plugins import PLUGIN_FILES

if TYPE_CHECKING:
    from seqdis.core import Run, Sequences

RunArgument = Annotated[Path, Argument(metavar="RUN", help="A folder that train wrote.")]
DataOption = Annotated[
    str | None,
    Option("--data", help="A registered dataset or a path.", show_default="held-out data"),
]
OutOption = Annotated[Path, Option("--out", help="The file to write. Its suffix picks the format.")]
ExamplesOption = Annotated[
    list[Path] | None,
    Option(metavar="FILE", help="Named bouts to teach: sequence, start, end, name. Repeatable."),
]
DeviceOption = Annotated[str, Option("--device", help="auto, cpu, cuda, cuda:N or mps.")]
JsonOption = Annotated[bool, Option("--json", help="Print one JSON object on standard output.")]

_PANEL = "Reading the data"
PluginOption = Annotated[
    list[Path] | None,
    Option("--plugin", metavar="FILE", help="A .py file that registers components. Repeatable."),
]


def _flag(name: str, metavar: str, text: str, kind: Any = str | None) -> inspect.Parameter:
    option = Option(
        f"--{name.replace('_', '-')}", metavar=metavar, help=text, rich_help_panel=_PANEL
    )
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind, option]
    )


_SET = inspect.Parameter(
    "assignments",
    inspect.Parameter.KEYWORD_ONLY,
    default=None,
    annotation=Annotated[
        list[str] | None,
        Option(
            "--set", metavar="KEY=VALUE", help="Set an option, such as data.root=DIR. Repeatable."
        ),
    ],
)
# Each stands for the key data.NAME.
_READING = (
    _flag("sequence", "COLUMN", "The column, or columns, that tell sequences apart."),
    _flag("time", "COLUMN", "The column of times."),
    _flag("label", "COLUMN", "The column of labels, which only score and name."),
    _flag("labels", "FILE", "A table of labels, by interval or by frame."),
    _flag("channels", "A,B,…", "The columns, or body parts, to model. +A adds to the usual."),
    _flag("fps", "RATE", "Steps per second. Video is resampled to it.", float | None),
    _flag("align", "FRONT,BACK", "The body parts that give a pose its axis, or none."),
    _flag("meta", "FILE", "A table about the sequences, for --label and --split-by."),
    _flag("encoding", "NAME", "How text files are encoded, such as cp1252. By default UTF-8."),
)
_TRAINING = (
    _flag("inputs", "A,B,…", "The channels that are given, such as a stimulus or a command."),
    _flag("partners", "", "See each animal in relation to the others of its file.", bool | None),
    _flag("split_by", "COLUMN", "Keep each value of this column on one side of the split."),
    _flag("val_data", "PATH", "Data to monitor training with."),
    _flag("test_data", "PATH", "Data to hold out."),
)
_LISTS = ("channels", "align", "inputs")


def takes_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Fill the command's keyword `settings`, a dict by dotted key, from `--set` and the flags."""
    return _with_flags(command, _READING)


def takes_training_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Like `takes_settings`, with the flags that only training acts on too."""
    return _with_flags(command, _READING + _TRAINING)


def _with_flags(
    command: Callable[..., None], flags: tuple[inspect.Parameter, ...]
) -> Callable[..., None]:
    @functools.wraps(command)
    def wrapper(*, assignments: list[str] | None, **options: Any) -> None:
        settings = parse_assignments(assignments or [])
        for flag in added:
            if (value := options.pop(flag.name)) is not None:
                listed = flag.name in _LISTS
                value = [name.strip() for name in value.split(",")] if listed else value
                settings[f"data.{flag.name}"] = value
        command(settings=settings, **options)

    # A command's own option of the same name wins, and --set still reaches the key.
    added = [flag for flag in flags if flag.name not in inspect.signature(command).parameters]
    return _extended(wrapper, *added, _SET)


def _extended(wrapper: Callable[..., None], *added: inspect.Parameter) -> Callable[..., None]:
    """Show Typer the wrapped command's parameters, less `settings`, and then these."""
    signature = inspect.signature(wrapper)
    parameters = [*(one for one in signature.parameters.values() if one.name != "settings"), *added]
    wrapper.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {part.name: part.annotation for part in parameters}
    return wrapper


def read_with_notes(run: "Run", data: str | None, settings: Settings) -> "Sequences":
    """Read data for a run, and print what was left out, masked or assumed."""
    with working("Reading"):
        sequences = run.read(data, settings=settings)
    for notice in sequences.notices:
        tell(notice)
    if run.taught:
        tell(f"The policies of {run.path} were taught by examples.")
    return sequences


def check_out(
    out: Path, data: str | None = None, run: Path | None = None, settings: Settings | None = None
) -> None:
    """Refuse, before any work, a file that has no writer or would replace an input."""
    from seqdis.core.storage.folder import CONFIG, OWN_FILES, RunFolder

    registry = Registry.installed()
    registry.for_file("writer", out)
    if not out.exists():
        return
    named = [data, *((settings or {}).get(key) for key in PATH_KEYS)]
    if run and RunFolder(run).has(CONFIG):
        trained = RunFolder(run).read_config()
        named += [trained.get(key) for key in ("data.source", *PATH_KEYS)]
    inputs = [Path(name).expanduser() for name in named if name and name != "none"]
    inputs += [run / name for name in OWN_FILES] if run else []
    for path in filter(Path.exists, inputs):
        within = path.is_dir() and out.resolve().is_relative_to(path.resolve())
        if path.samefile(out) or (within and _is_read_with(out, path, registry)):
            raise InputError(f"--out {out} is an input of this command. Choose another name.")


def _is_read_with(file: Path, folder: Path, registry: Registry) -> bool:
    try:
        return file.suffix.lower() in registry.for_file("reader", folder).suffixes
    except InputError:
        return True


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

    added = inspect.signature(name_plugins).parameters["plugin"]
    return _extended(wrapper, added.replace(kind=added.KEYWORD_ONLY))
