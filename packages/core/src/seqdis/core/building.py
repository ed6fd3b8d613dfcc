"""From a config to a model, and to the part of it that finds policies."""

from seqdis.core.config.sections import RunConfig
from seqdis.core.data.description import DataDescription
from seqdis.core.errors import InputError
from seqdis.core.model import FindsPoliciesFirst, Model, Pretrained
from seqdis.core.registry.registry import Registry


def build_model(config: RunConfig, description: DataDescription, registry: Registry) -> Model:
    """Make the untrained model of a config."""
    return registry.model(config.model.name).load()(config.model, description, registry)


def load_pretrained(model: Model) -> None:
    for module in list(model.modules()):
        if isinstance(module, Pretrained):
            module.load_pretrained()


def without_generator(model: Model, config: RunConfig, option: str = "--no-generator") -> Model:
    """Return the part of a model that finds its policies, or refuse the option that needs it."""
    if isinstance(model, FindsPoliciesFirst) and (part := model.without_generator()):
        return part
    raise no_finder(config, option)


def no_finder(config: RunConfig, option: str) -> InputError:
    return InputError(
        f"The model {config.model.name} finds no policies apart from its generator, so "
        f"{option} does not apply to it."
    )
