"""Identity features: a series' own channels, with the exogenous inputs last."""

from seqdis.core import DataDescription, InputError
from seqdis.core.data.sequences import Array
from seqdis.core.data.stretches import Stretches
from seqdis.seqvae.policies.features.build import ArrayFeatures


class Channels(ArrayFeatures):
    def __init__(self, description: DataDescription) -> None:
        if description.kind != "series":
            raise InputError(
                "The policy features 'channels' need a series. For video use 'motion'."
            )
        names = description.channels or [f"channel {i}" for i in range(description.shape[0])]
        self.order = [*description.outputs, *description.inputs]
        self.names = [names[channel] for channel in self.order]
        self.inputs = len(description.inputs)

    def __call__(self, stretches: Stretches) -> Array:
        return stretches.values[..., self.order] if self.inputs else stretches.values
