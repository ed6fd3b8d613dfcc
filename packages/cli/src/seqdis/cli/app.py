"""Gathers the commands, and turns errors into one message and an exit status."""

import errno
import pkgutil
import sys
from importlib import import_module

import typer

from seqdis.cli import commands
from seqdis.cli.options import name_plugins, takes_plugins
from seqdis.cli.output import (
    complain,
    discard_unwritten_output,
    escape_unprintable,
    print_warnings_once,
)
from seqdis.cli.process import collect_garbage_rarely, keep_freed_memory, let_threads_sleep
from seqdis.core import InputError, SeqdisError
from seqdis.core.errors import lack_of_memory_as
from seqdis.core.flags import naming_flags

_LESS_MEMORY = "Give fewer or shorter sequences, lower --samples, or choose another --device."
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def build_app(wanted: str | None = None) -> typer.Typer:
    """Gather all the commands or, which is sooner done, only the one of this name."""
    app = typer.Typer(
        help="Find the policies and factors that drive unlabelled sequences. Start with train.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    app.callback()(name_plugins)
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for name in [wanted] if wanted in names else names:
        command = import_module(f"{commands.__name__}.{name}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(takes_plugins(command))
    return app


@naming_flags()
def main(arguments: list[str] | None = None) -> None:
    let_threads_sleep()
    keep_freed_memory()
    collect_garbage_rarely()
    escape_unprintable()
    print_warnings_once()
    try:
        with lack_of_memory_as(SeqdisError, _LESS_MEMORY):
            first = next(iter(sys.argv[1:] if arguments is None else arguments), None)
            build_app(first)(arguments, prog_name="seqdis")
    except SeqdisError as error:
        complain(str(error))
        sys.exit(2 if isinstance(error, InputError) else 1)
    except ModuleNotFoundError as error:
        if error.name not in ("torch", "torchvision"):
            raise
        complain(f"This needs {error.name}, which is not installed.")
        sys.exit(2)
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        complain(f"{error.filename or 'The output'} cannot be written: {error.strerror}.")
        discard_unwritten_output()
        sys.exit(2)
