"""The `seqdis` command, the comparison of groups, and the report's figures as functions."""

from typing import TYPE_CHECKING

from seqdis.core.lazy import lazy_exports

if TYPE_CHECKING:
    from seqdis.cli.comparison.result import compare
    from seqdis.cli.figures.comparison import comparison_figure
    from seqdis.cli.figures.factors import code_figure, information_figure
    from seqdis.cli.figures.losses import loss_figure
    from seqdis.cli.figures.peri_event import events_figure
    from seqdis.cli.figures.policies import confusion_figure, policy_count_figure, transition_figure
    from seqdis.cli.figures.sweep import sweep_figure
    from seqdis.cli.figures.timeline import ethogram_figure, timeline_figure
    from seqdis.cli.films.film import film
    from seqdis.cli.peri_event.result import events
    from seqdis.cli.report.methods import methods_paragraph

__all__ = [
    "code_figure",
    "compare",
    "comparison_figure",
    "confusion_figure",
    "ethogram_figure",
    "events",
    "events_figure",
    "film",
    "information_figure",
    "loss_figure",
    "methods_paragraph",
    "policy_count_figure",
    "sweep_figure",
    "timeline_figure",
    "transition_figure",
]

__getattr__ = lazy_exports(
    __name__,
    {
        "comparison.result": ("compare",),
        "figures.comparison": ("comparison_figure",),
        "figures.factors": ("code_figure", "information_figure"),
        "figures.losses": ("loss_figure",),
        "figures.peri_event": ("events_figure",),
        "figures.policies": ("confusion_figure", "policy_count_figure", "transition_figure"),
        "figures.sweep": ("sweep_figure",),
        "figures.timeline": ("ethogram_figure", "timeline_figure"),
        "report.methods": ("methods_paragraph",),
        "peri_event.result": ("events",),
        "films.film": ("film",),
    },
)
