"""`seqdis list`: the registered components."""

from rich.table import Table

from seqdis.cli.options import JsonOption
from seqdis.cli.output import console, print_json
from seqdis.core import Registry
from seqdis.core.registry.component import KINDS


def command(as_json: JsonOption = False) -> None:
    """Show what is registered, and by which plugin."""
    registry = Registry.installed()
    listing = {
        f"{kind}s": [
            {"name": part.name, "plugin": registry.owner(part), "summary": part.summary}
            for part in registry.of_kind(kind)
        ]
        for kind in KINDS
    }
    if as_json:
        print_json(listing)
        return
    table = Table.grid(padding=(0, 2))
    table.add_column(no_wrap=True)
    table.add_column(no_wrap=True, style="dim")
    for kind, parts in zip(KINDS, listing.values(), strict=True):
        table.add_row(f"{kind.removesuffix('s')}s".replace("-", " ").capitalize(), style="bold")
        for part in parts:
            table.add_row(f"  {part['name']}", part["plugin"], part["summary"])
    console().print(table)
