"""The record that a plugin registers, and a check of its factory's arguments."""

import inspect
from collections.abc import Callable, Mapping
from pkgutil import resolve_name
from typing import Any, Literal, get_args

from attrs import field, frozen, validators

from seqdis.core.errors import InputError

Kind = Literal[
    "preset",
    "model",
    "stored-model",
    "dataset",
    "encoder",
    "sequence-encoder",
    "policy-features",
    "metric",
    "reader",
    "example-reader",
    "writer",
    "section",
]
KINDS: tuple[Kind, ...] = get_args(Kind)


@frozen(kw_only=True)
class Component:
    """One named part.

    Attributes:
        kind: What it is. The kind fixes the form of the target:

            preset   a `Preset`
            model    (config, DataDescription, Registry) -> Model
            stored-model  the same, for a model that stored runs need but no new run trains
            dataset  (config) -> Dataset
            reader   (Path, config) -> Sequences
            example-reader  (Path or data frame, Sequences) -> the bouts that it names
            writer   (result, Path) -> None
            encoder  (DataDescription, channels) -> nn.Module
            sequence-encoder  (DataDescription, frames, dim) -> nn.Module
            policy-features  (DataDescription) -> nn.Module from a Batch to (B, T, F)
            metric   (Evaluation) -> Findings
            section  (Subject) -> Section | None

        name: Unique within the kind.
        target: The object, or "module:attribute" to put off importing it until first use.
        summary: One line for `seqdis list`.
        config: The attrs class of a model's, dataset's or reader's options.
        suffixes: The lower-case file endings that a reader or writer serves.
        folders: Whether a reader also takes a folder of such files.
        markers: Patterns of paths. A folder with such a file is this reader's, whatever else it
            holds.
        truth: For a dataset that can render what would have happened, a `Truth` or its name.
        describe: For a metric, a function or its name from the `Findings` of all metrics to the
            `summary` and `warnings` on this one's numbers. It runs whenever they are shown.
        migrations: For a model, by format, a function or its name that takes a `StoredRun` of
            that format to the next.
        finder: For a model, a function or its name that takes the target's arguments, and gives
            the part that finds policies if that works without torch, else None.
        needs: What a metric or section is not even imported without: "video", or a "generator",
            which only a run that stopped at its policies lacks.
    """

    kind: Kind = field(validator=validators.in_(KINDS))
    name: str
    target: Any
    summary: str = ""
    config: type | None = None
    suffixes: tuple[str, ...] = ()
    folders: bool = False
    markers: tuple[str, ...] = ()
    truth: Any = None
    describe: Any = None
    migrations: Mapping[int, Any] = field(factory=dict, hash=False)
    finder: Any = None
    needs: Literal["generator", "video"] | None = None

    def load(self) -> Any:
        """Return the target, importing it if need be."""
        return self._imported(self.target)

    def load_truth(self) -> Any:
        """Return the dataset's `Truth`, or None."""
        return self._imported(self.truth)

    def load_describe(self) -> Any:
        """Return the function that describes a metric's numbers, or None."""
        return self._imported(self.describe)

    def load_finder(self) -> Any:
        """Return the builder of a model's finder, or None."""
        return self._imported(self.finder)

    def load_migration(self, version: int) -> Any:
        """Return the model's migration from this format, or None."""
        return self._imported(self.migrations.get(version))

    def _imported(self, target: Any) -> Any:
        try:
            return resolve_name(target) if isinstance(target, str) else target
        except Exception as error:
            raise InputError(
                f"The {self.kind} '{self.name}' cannot be imported from {target}: {error!r}."
            ) from error


def refusal(factory: Callable[..., object], *arguments: object) -> str | None:
    """Return why the call would fail, without making it. None if it would not."""
    try:
        inspect.signature(factory).bind(*arguments)
    except TypeError as error:
        return str(error)
    return None
