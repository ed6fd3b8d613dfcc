"""The shared matplotlib style, and the colour and title of each policy."""

import colorsys
import functools
import warnings
from collections.abc import Callable
from typing import IO, TYPE_CHECKING, Any, ParamSpec, TypeVar

import matplotlib
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

if TYPE_CHECKING:
    from seqdis.core import Findings, Run

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

INK, GREY, FAINT = "#1c2330", "#667085", "#d9dde4"
# Okabe and Ito's colours, then some of Tol's. Colour never stands alone: a number goes with it.
_COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"),
    *("#332288", "#999933", "#882255", "#44aa99", "#777777", "#aa4499"),
)
MARKERS = "os^DvPX*<>"
SLANTED: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
_STYLE = {
    # A dollar sign in a user's name is not mathematics.
    "text.parse_math": False,
    "font.size": 9,
    "font.sans-serif": ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"],
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.7,
    "legend.frameon": False,
    **dict.fromkeys(("xtick.color", "ytick.color"), GREY),
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), INK),
    # Text stays editable in a paper's figure, and the same figure gives the same file.
    "svg.fonttype": "none",
    "svg.hashsalt": "seqdis",
    "pdf.fonttype": 42,
}


def styled(draw: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Run a function under the shared style, and leave the user's own settings alone."""

    @functools.wraps(draw)
    def wrapper(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
            return draw(*arguments, **options)

    return wrapper


@styled
def save(figure: Figure, target: IO[bytes], kind: str) -> None:
    """Write a figure as "svg", "pdf" or "png"."""
    with warnings.catch_warnings():
        if kind == "svg":
            # The viewer's fonts draw the text, so what ours lack does not matter.
            warnings.filterwarnings("ignore", "Glyph .* missing")
        undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(kind)
        figure.savefig(target, format=kind, dpi=max(150, figure.dpi), metadata=undated)


def blank(width: float, height: float, about: str) -> Figure:
    """Start a figure of this size in inches. `about` is its alternative text."""
    figure = Figure(figsize=(width, height), layout="constrained")
    figure.set_label(about)
    return figure


def colour_of(index: int) -> str:
    """Past the chosen colours, the golden angle keeps each hue far from the last few."""
    if index < len(_COLOURS):
        return _COLOURS[index]
    return to_hex(colorsys.hls_to_rgb(0.382 * index % 1, (0.33, 0.45, 0.58)[index % 3], 0.6))


def short(text: object, most: int = 24) -> str:
    """Fit a user's text to a label, keeping both ends. XML cannot hold control characters."""
    shown = "".join(letter if letter.isprintable() else " " for letter in str(text))
    return shown if len(shown) <= most else f"{shown[: most // 2]}…{shown[1 - most // 2 :]}"


def policy_titles(run: "Run", count: int, findings: "Findings | None" = None) -> list[str]:
    """Return what each policy is called: the user's name, or else what its labels suggest."""
    names, hints = run.policy_names or ("",) * count, label_hints(count, findings)
    return [name or hint for name, hint in zip(names, hints, strict=True)]


def label_hints(count: int, findings: "Findings | None") -> list[str]:
    """Return the label that fits each policy, with its share there, or "" if there is none."""
    from seqdis.seqvae.metrics.label_table import LabelTable, percent

    table = LabelTable.stored(findings) if findings else None
    leading = table.leading() if table else {}
    hints = {k: f"≈ {label} {percent(share)}" for k, (label, share) in leading.items()}
    return [hints.get(policy, "") for policy in range(count)]


def numbered(titles: list[str]) -> list[str]:
    return [short(f"{policy} {title}".strip()) for policy, title in enumerate(titles)]
