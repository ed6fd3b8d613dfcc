"""The HQA stack as a model of its own."""

from collections.abc import Iterable

from torch import Tensor

from seqdis.core import Batch, DataDescription, Losses, Model, Registry, Stage, TrainConfig
from seqdis.seqvae.papers.clips import by_clip
from seqdis.seqvae.papers.hqa.compressor import Compressor, halvings
from seqdis.seqvae.papers.hqa.config import HQAConfig


class HQA(Model):
    """Trains a stack greedily, and reconstructs video from the codes of its top layer."""

    def __init__(self, config: HQAConfig, description: DataDescription, registry: Registry) -> None:
        super().__init__()
        layers = config.layers or halvings(description, down_to=2)
        self.compressor = Compressor(
            config, description, registry, layers=layers, top_codes=config.top_codes
        )

    def loss(self, batch: Batch) -> Losses:
        return self.compressor.loss(batch, -1, batch.values.new_ones(()))

    def stages(self, train: TrainConfig) -> Iterable[Stage]:
        return self.compressor.stages(train.steps, train.batch_size, train.learning_rate)

    def reconstruct(self, batch: Batch) -> Tensor:
        return by_clip(batch, self.compressor.frames, self.compressor.reconstruct)
