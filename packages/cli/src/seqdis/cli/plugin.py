"""Registers the writers of figures and of the report, and the report's sections."""

from collections.abc import Callable

from seqdis.core import Component, hookimpl

# In the order of the page.
_SECTIONS = (
    ("overview", "overview", "A picture of what was found"),
    ("summary", "summary", "What was found, how sure it is, and what to try next"),
    ("policies", "cards", "Each policy's share, typical examples, and what sets it apart"),
    ("source_clips", "source_clips", "With --videos, those examples in the source videos"),
    ("timeline", "timeline", "The policy of each step, over the data, from whole to single steps"),
    ("changes", "changes", "The reader's names, merges and marks, as a table and as commands"),
    ("player", "player", "Choose the policy of each stretch, and watch the result"),
    ("player", "roll_outs", "Policies by contexts, and samples"),
    ("styles", "style_sliders", "A slider for each latent of style"),
    ("structure", "structure", "Transitions, the confusion matrix, the evidence for K"),
    ("factors", "sliders", "A slider for each active latent"),
    ("factors", "reconstructions", "Originals beside their reconstructions"),
    ("factors", "codes", "Scatters of the codes, and the factor-by-latent matrix"),
    ("provenance", "data", "How the data was understood"),
    ("provenance", "training", "The loss curves"),
    ("provenance", "metrics", "Every metric"),
    ("methods", "methods", "A paragraph for the methods of a paper"),
    ("provenance", "repeat", "The command that repeats the run"),
)
_OF_A_GENERATOR = ("player", "styles", "factors")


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
    register(
        Component(
            kind="writer",
            name="report",
            target="seqdis.cli.report.page:write_report",
            suffixes=(".html",),
            summary="A run or a sweep, as one page",
        )
    )
    for module, name, summary in _SECTIONS:
        target = f"seqdis.cli.report.{module}:{name}"
        register(
            Component(
                kind="section",
                name=name.replace("_", "-"),
                target=target,
                summary=summary,
                needs="generator" if module in _OF_A_GENERATOR else None,
            )
        )
