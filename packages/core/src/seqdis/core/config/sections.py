"""The options that every run has. Models, datasets and readers add theirs by subclassing."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from attrs import Attribute, field, frozen, validators

from seqdis.core.registry.component import Kind

Validator = Callable[[Any, "Attribute[Any]", Any], None]


def between(low: float, high: float = math.inf) -> Validator:
    """Validate a finite number in [low, high]. None passes."""
    allowed = f"at least {low:g}" if high == math.inf else f"between {low:g} and {high:.15g}"

    def check(_: Any, attribute: "Attribute[Any]", value: float | None) -> None:
        if value is not None and not (low <= value <= high and value != math.inf):
            raise ValueError(f"{attribute.name} must be {allowed}, not {value}")

    return check


def one_of(*options: str) -> Validator:
    """Validate a choice of words."""

    def check(_: Any, attribute: "Attribute[Any]", value: str) -> None:
        if value not in options:
            raise ValueError(f"{attribute.name} must be {' or '.join(options)}, not '{value}'")

    return check


@frozen(kw_only=True)
class ModelConfig:
    """The `model` section. `name` picks the registered model, and with it the other keys."""

    name: str

    @property
    def frame_side(self) -> int | None:
        """The `data.size` at which video files are read for this model, unless the user says."""
        return None

    def named_components(self) -> Mapping[Kind, str | None]:
        """The registered parts that the model is built from, so that a run can ask for its plugins.

        Override it if they stand under other keys than these three. Text after a colon is an
        argument, and no part of a name.
        """
        return {
            "encoder": getattr(self, "encoder", None),
            "sequence-encoder": getattr(self, "sequence_encoder", None),
            "policy-features": getattr(self, "policy_features", None),
        }


@frozen(kw_only=True)
class DataConfig:
    """The `data` section. `source` is a registered dataset or a path, and fixes the other keys."""

    source: str


@frozen(kw_only=True)
class TrainConfig:
    """The `train` section.

    Attributes:
        steps: Length of the model's main training. Preparatory stages have keys of their own.
        max_steps: A cap on every stage, whose schedules shrink to fit.
        clip_norm: Largest gradient norm.
        accelerate: False is plain eager float32 with an unfused optimiser.
    """

    steps: int = field(default=1000, validator=between(1))
    max_steps: int | None = field(default=None, validator=between(1))
    batch_size: int = field(default=16, validator=between(1, 65536))
    learning_rate: float = field(default=1e-3, validator=between(0))
    clip_norm: float = field(default=200.0, validator=between(1e-6))
    seed: int = field(default=0, validator=between(0, 2**32 - 1))
    device: str = "auto"
    accelerate: bool = field(default=True, validator=validators.instance_of(bool))
    log_every: int = field(default=50, validator=between(1))
    validate_every: int = field(default=250, validator=between(1))
    checkpoint_every: int = field(default=250, validator=between(1))


@frozen(kw_only=True)
class Preset:
    """A named recipe.

    Attributes:
        departures: How the recipe differs from its paper, a sentence each.
        by_kind: Settings, as dotted keys, that apply only to "video" or only to "series".
        by_source: Settings that apply only with the named dataset.
        on_gpu: Settings that apply only to a training that starts on a CUDA device.
    """

    model: ModelConfig
    data: DataConfig
    train: TrainConfig = TrainConfig()
    departures: tuple[str, ...] = ()
    by_kind: Mapping[str, Mapping[str, Any]] = field(factory=dict)
    by_source: Mapping[str, Mapping[str, Any]] = field(factory=dict)
    on_gpu: Mapping[str, Any] = field(factory=dict)


@frozen(kw_only=True)
class RunConfig:
    """A preset with every override applied."""

    preset: str
    model: ModelConfig
    data: DataConfig
    train: TrainConfig
