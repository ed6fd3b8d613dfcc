"""The paper's route to a policy: encode a whole clip, and snap it to a code."""

import math
from collections.abc import Iterator, Sequence

from attrs import evolve
from torch import Tensor, nn

from seqdis.core import Batch, Stage, TrainConfig
from seqdis.core.chain import StickyChain
from seqdis.seqvae.papers.clips import costs_by_clip, opening_clips
from seqdis.seqvae.papers.hqa.compressor import TEMPERATURE, revive_codes
from seqdis.seqvae.papers.pdvae.clip_codes import ClipCoder
from seqdis.seqvae.papers.pdvae.route import ChainRoute, Choice, Dynamics


class QuantisedRoute(ChainRoute):
    """q(π | clip) = softmax(−‖z − e_π‖²). A longer sequence is read clip by clip."""

    def __init__(self, coder: ClipCoder) -> None:
        super().__init__()
        self.coder = coder

    def codes(self) -> Tensor:
        return self.coder.codebook.vectors

    def chain(self) -> StickyChain:
        codes = self.codes()
        uniform = codes.new_full((len(codes),), -math.log(len(codes)))
        return StickyChain(uniform, codes.new_full((), -math.log(self.coder.frames + 1)))

    def costs(self, batch: Batch, dynamics: Dynamics) -> Tensor:
        coder = self.coder
        return costs_by_clip(
            batch, coder.frames, lambda clips: coder.codebook.closeness(coder.embed(clips))
        )

    def choose(self, batch: Batch, dynamics: Dynamics) -> Choice:
        return self._choose(batch, batch.values.new_ones(()))

    def joint_parameters(self) -> Sequence[nn.Parameter]:
        return self.coder.joint_parameters()

    def stages(self, train: TrainConfig, dynamics: Dynamics) -> Iterator[Stage]:
        yield from self.coder.stages()
        rate = dynamics.recipe.learning_rate(train.learning_rate)
        stage = dynamics.joint_stage("joint", train.steps, train, self._choose, rate)
        yield evolve(
            stage,
            window=max(stage.window, self.coder.frames),
            between_steps=lambda done: revive_codes(self.coder.codebook, done),
        )

    def _choose(self, batch: Batch, progress: Tensor) -> Choice:
        code, losses = self.coder(opening_clips(batch, self.coder.frames), TEMPERATURE(progress))
        return Choice(
            batch=batch, codes=code[:, None].expand(-1, batch.times.shape[1], -1), losses=losses
        )
