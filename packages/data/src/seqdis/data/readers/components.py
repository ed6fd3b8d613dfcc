"""The built-in readers and their options."""

from seqdis.core import Component

COMPONENTS = (
    Component(
        kind="reader",
        name="npz",
        target="seqdis.data.readers.npz:read_npz",
        suffixes=(".npz",),
        summary="Series or video as `x`, with optional `labels`",
    ),
)
