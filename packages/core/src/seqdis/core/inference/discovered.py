"""What a model offers if it discovers its policies: levels, novelty and styles."""

from typing import NamedTuple, Protocol, runtime_checkable

from attrs import frozen

from seqdis.core.data.sequences import Array
from seqdis.core.data.stretches import Stretches
from seqdis.core.errors import InputError

# A step is unsure above this novelty.
NOVEL_FROM = 1.0
# A tracker that loses a few frames has not seen a bout end.
LONGEST_BRIDGED = 5


@frozen(kw_only=True)
class Level:
    """One of the segmentations that a run offers.

    Attributes:
        policies: How many it has.
        bout_steps: The mean steps of a bout in the training data.
    """

    policies: int
    bout_steps: float


class StepLabels(NamedTuple):
    """The `policy` and `novelty` (B, T) and `probability` (B, T, K) of each step.

    `style` (B, T, 2, Z) is the mean and log deviation of its bout's latents, if asked for.
    """

    policy: Array
    probability: Array
    novelty: Array
    style: Array


@runtime_checkable
class LabelsSteps(Protocol):
    """What labels steps: the part of a model that finds its policies, or else `ModelLabeller`."""

    @property
    def policies(self) -> int: ...

    @property
    def levels(self) -> tuple[Level, ...]: ...

    @property
    def style_names(self) -> tuple[str, ...]:
        """What each of its Z latents is called, "" if it is off."""
        ...

    @property
    def receptive_field(self) -> int:
        """How many neighbouring steps a step's evidence comes from."""
        ...

    def label(self, batch: Stretches, *, level: int = 0, styles: bool = False) -> StepLabels: ...


def bout_in_words(steps: float, rate: float | None) -> str:
    return f"{steps / rate:.3g} s" if rate else f"{steps:,.0f} steps"


def checked_level(labeller: LabelsSteps, level: int) -> int:
    if level not in range(count := max(1, len(labeller.levels))):
        offered = f"levels 0 to {count - 1}" if count > 1 else "only level 0"
        raise InputError(f"There is no --level {level}: this run offers {offered}.")
    return int(level)
