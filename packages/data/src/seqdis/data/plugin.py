"""Registers the built-in datasets, readers and writers."""

from collections.abc import Callable

from seqdis.core import Component, hookimpl
from seqdis.data.datasets import components as datasets
from seqdis.data.readers import components as readers
from seqdis.data.writers import components as writers


@hookimpl
def seqdis_register(register: Callable[[Component], None]) -> None:
    for family in (datasets, readers, writers):
        for component in family.COMPONENTS:
            register(component)
