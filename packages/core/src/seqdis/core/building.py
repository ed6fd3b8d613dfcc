"""From a config to a model, and to the part of it that finds policies."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from seqdis.core.config.sections import RunConfig
from seqdis.core.data.description import DataDescription
from seqdis.core.data.sequences import Array
from seqdis.core.data.whole_sequences import WholeSequences
from seqdis.core.errors import InputError
from seqdis.core.registry.registry import Registry

if TYPE_CHECKING:
    from seqdis.core.model import Model

# The weights of a whole model hold those of its `Finder` under this prefix.
FINDER = "finder."


@runtime_checkable
class Pretrained(Protocol):
    """A module that takes weights from elsewhere when a run starts, but not when one is loaded."""

    def load_pretrained(self) -> None: ...


@runtime_checkable
class Finder(Protocol):
    """The part of a model that finds policies, built alone. It `LabelsSteps` with no torch."""

    def discover(self, whole: WholeSequences) -> None:
        """Do the work of the model's first stage."""
        ...

    def arrays(self) -> dict[str, Array]:
        """Return the state dict that it has as a part of the model."""
        ...

    def load_arrays(self, arrays: Mapping[str, Array]) -> None: ...


def build_model(config: RunConfig, description: DataDescription, registry: Registry) -> "Model":
    """Make the untrained model of a config."""
    return registry.model(config.model.name).load()(config.model, description, registry)


def build_finder(config: RunConfig, data: DataDescription, registry: Registry) -> Finder | None:
    """Return None unless the model has a finder that works without torch on this data."""
    build = registry.model(config.model.name).load_finder()
    return build(config.model, data, registry) if build else None


def load_pretrained(model: "Model") -> None:
    for module in list(model.modules()):
        if isinstance(module, Pretrained):
            module.load_pretrained()


def finder_in(model: "Model") -> "Model | None":
    """Return the part that finds and assigns policies, if that is done before a generator trains.

    A model offers it by a method `without_generator`. Its stages are the model's first.
    """
    return getattr(model, "without_generator", lambda: None)()


def without_generator(model: "Model", config: RunConfig, option: str = "--no-generator") -> "Model":
    """Return that part, or refuse the option that needs it."""
    if part := finder_in(model):
        return part
    raise no_finder(config, option)


def no_finder(config: RunConfig, option: str) -> InputError:
    return InputError(
        f"The model {config.model.name} finds no policies apart from its generator, so "
        f"{option} does not apply to it."
    )
