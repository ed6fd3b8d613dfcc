"""Registers the writers of figures."""

from collections.abc import Callable

from seqdis.core import Component, hookimpl


@hookimpl
def seqdis_register(register: Callable[[Component], None]) -> None:
    register(
        Component(
            kind="writer",
            name="figure",
            target="seqdis.cli.figures.sheet:write_figure",
            suffixes=(".png", ".svg", ".pdf"),
            summary="Clips as film strips, series as curves",
        )
    )
