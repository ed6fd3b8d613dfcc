"""The two forms in which writers take a result."""

from typing import Protocol, runtime_checkable

from seqdis.core.data.sequences import Array


@runtime_checkable
class Tabular(Protocol):
    """A result that can be written as arrays or as a table."""

    def arrays_by_name(self) -> dict[str, Array]:
        """Return the entries of an `.npz` file."""
        ...

    def columns(self) -> dict[str, Array]:
        """Return the columns of a table, all one-dimensional and equally long."""
        ...
