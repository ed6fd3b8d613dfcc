"""The paper's route to a policy (Section 3.2, Figure 2): encode a whole clip, and quantise it."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence

import torch
from attrs import evolve
from torch import Tensor, nn

from seqdis.core import Batch, BatchSource, Losses, Stage, TrainConfig
from seqdis.core.chain import StickyChain
from seqdis.core.reducer import batch_mean
from seqdis.quantize import Codebook, StochasticQuantizer
from seqdis.quantize.hqa_layer import PENALTY_WEIGHT
from seqdis.seqvae.papers.clips import costs_by_clip, opening_clips
from seqdis.seqvae.papers.hqa.model import TEMPERATURE, Compressor, reset_dead_codes
from seqdis.seqvae.papers.pdvae.config import QuantisedOptions
from seqdis.seqvae.papers.pdvae.model import PDVAE, ChainRoute, Choice


class PolicyExtractor(nn.Module, ABC):
    """Maps clips (B, frames, ...) to one of K codes."""

    frames: int

    @property
    @abstractmethod
    def codebook(self) -> Codebook: ...

    @abstractmethod
    def embed(self, clips: Tensor) -> Tensor:
        """Return (B, D), before it is quantised."""

    @abstractmethod
    def forward(self, clips: Tensor, temperature: Tensor) -> tuple[Tensor, Losses]:
        """Return a sampled code (B, D), soft in training, and the coder's own losses."""

    @abstractmethod
    def joint_parameters(self) -> list[nn.Parameter]:
        """Return what trains together with the rest of the model."""

    def stages(self) -> Iterable[Stage]:
        """Yield the training that comes before."""
        return ()


class HQAExtractor(PolicyExtractor):
    """The paper's: the frozen compression module, and on top the policy module with K codes.

    With pseudo-labels, a frozen copy of the policy layer as it was trained alone labels each
    clip, and the cross entropy of q against that label is added.
    """

    def __init__(self, compressor: Compressor, options: QuantisedOptions) -> None:
        super().__init__()
        self.compressor, self.options, self.frames = compressor, options, compressor.frames
        self.labeller = None
        if options.pseudo_label_weight:
            self.labeller = copy.deepcopy(compressor.stack[-1]).requires_grad_(False)

    @property
    def codebook(self) -> Codebook:
        return self.compressor.stack[-1].quantizer.codebook

    def embed(self, clips: Tensor) -> Tensor:
        return self.compressor.stack[-1].encode(self._compressed(clips)).flatten(1)

    def forward(self, clips: Tensor, temperature: Tensor) -> tuple[Tensor, Losses]:
        layer, compressed = self.compressor.stack[-1], self._compressed(clips)
        quantized, losses = layer(compressed, temperature)
        if self.labeller is not None:
            label = self.labeller.nearest(self.labeller.encode(compressed)).flatten()
            logits = self.codebook.closeness(layer.encode(compressed).flatten(1))
            losses |= Losses(
                terms={"pseudo_label": nn.functional.cross_entropy(logits.float(), label)},
                weights={"pseudo_label": self.options.pseudo_label_weight},
            )
        return quantized.values.flatten(1), losses

    def joint_parameters(self) -> list[nn.Parameter]:
        return list(self.compressor.stack[-1].parameters())

    def stages(self) -> Iterable[Stage]:
        options = self.options
        *compression, alone = self.compressor.stages(
            options.layer_steps, options.layer_batch_size, options.layer_learning_rate
        )
        steps = options.layer_steps if options.policy_layer_alone else 0
        return [
            *compression,
            evolve(alone, name="policy layer", steps=steps, finish=self._freeze_labeller),
        ]

    def _freeze_labeller(self, _: BatchSource) -> None:
        if self.labeller is not None:
            self.labeller.load_state_dict(self.compressor.stack[-1].state_dict())

    def _compressed(self, clips: Tensor) -> Tensor:
        return self.compressor.stack.input_of(self.compressor.planes(clips), -1)


class EncoderExtractor(PolicyExtractor):
    """A registered sequence encoder, which learns from the dynamics alone.

    No decoder needs several codes here, so KL(the batch's mean q ‖ uniform) keeps them in use.
    """

    def __init__(self, encoder: nn.Module, frames: int, quantizer: StochasticQuantizer) -> None:
        super().__init__()
        self.encoder, self.frames, self.quantizer = encoder, frames, quantizer

    @property
    def codebook(self) -> Codebook:
        return self.quantizer.codebook

    def embed(self, clips: Tensor) -> Tensor:
        return self.encoder(clips).float()

    def forward(self, clips: Tensor, temperature: Tensor) -> tuple[Tensor, Losses]:
        embedded = self.embed(clips)
        quantized = self.quantizer(embedded, temperature)
        shares = batch_mean(self.codebook.closeness(embedded).float().softmax(-1))
        balance = math.log(len(shares)) - torch.special.entr(shares.clamp(min=1e-8)).sum()
        penalties = {name: each.mean() for name, each in quantized.losses.items()}
        return quantized.values, Losses(
            terms={**penalties, "balance": balance},
            weights=dict.fromkeys(penalties, PENALTY_WEIGHT),
        )

    def joint_parameters(self) -> list[nn.Parameter]:
        return [parameter for parameter in self.parameters() if parameter.requires_grad]


class QuantisedRoute(ChainRoute):
    """q(π | clip) = softmax(−‖z − e_π‖²). A longer sequence is read clip by clip."""

    def __init__(self, coder: PolicyExtractor) -> None:
        super().__init__()
        self.coder = coder

    def codes(self) -> Tensor:
        return self.coder.codebook.vectors

    def chain(self) -> StickyChain:
        codes = self.codes()
        uniform = codes.new_full((len(codes),), -math.log(len(codes)))
        return StickyChain(uniform, codes.new_full((), -math.log(self.coder.frames + 1)))

    def costs(self, batch: Batch, model: PDVAE) -> Tensor:
        coder = self.coder
        return costs_by_clip(
            batch, coder.frames, lambda clips: coder.codebook.closeness(coder.embed(clips))
        )

    def choose(self, batch: Batch, model: PDVAE) -> Choice:
        return self._choose(batch, batch.values.new_ones(()))

    def joint_parameters(self) -> Sequence[nn.Parameter]:
        return self.coder.joint_parameters()

    def stages(self, train: TrainConfig, model: PDVAE) -> Iterator[Stage]:
        yield from self.coder.stages()
        rate = model.recipe.learning_rate(train.learning_rate)
        stage = model.joint_stage("joint", train.steps, train, self._choose, rate)
        yield evolve(
            stage,
            window=max(stage.window, self.coder.frames),
            between_steps=lambda done: reset_dead_codes(self.coder.codebook, done),
        )

    def _choose(self, batch: Batch, progress: Tensor) -> Choice:
        code, losses = self.coder(opening_clips(batch, self.coder.frames), TEMPERATURE(progress))
        return Choice(
            batch=batch, codes=code[:, None].expand(-1, batch.times.shape[1], -1), losses=losses
        )
