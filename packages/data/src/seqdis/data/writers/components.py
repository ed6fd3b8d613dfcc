"""The built-in writers of arrays, tables and films."""

from seqdis.core import Component

COMPONENTS = tuple(
    Component(
        kind="writer",
        name=name,
        target=f"seqdis.data.writers.{module}:write_{name}",
        suffixes=(f".{name}",),
        summary=summary,
    )
    for name, module, summary in (
        ("npz", "tables", "Any result, as arrays in input order"),
        ("csv", "tables", "Codes or series, safe to open in a spreadsheet"),
        ("tsv", "tables", "The same, with tabs"),
        ("parquet", "tables", "Codes or series, with their types"),
        ("xlsx", "tables", "The same, as a workbook"),
        ("nwb", "bouts", "Bouts, as time intervals"),
        ("gif", "films", "Clips side by side, looping"),
        ("mp4", "films", "Clips side by side, as H.264"),
    )
)
