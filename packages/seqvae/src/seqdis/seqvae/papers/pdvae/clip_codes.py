"""How the quantised route gets from a clip to one of the K codes."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable

import torch
from attrs import evolve
from torch import Tensor, nn

from seqdis.core import BatchSource, Losses, Stage
from seqdis.core.reducer import batch_mean
from seqdis.quantize import Codebook, StochasticQuantizer
from seqdis.quantize.hqa_layer import PENALTY_WEIGHT
from seqdis.seqvae.papers.hqa.compressor import Compressor
from seqdis.seqvae.papers.pdvae.config import QuantisedOptions

_BALANCE_WEIGHT = 1.0


class ClipCoder(nn.Module, ABC):
    """Takes clips (B, frames, ...)."""

    frames: int

    @property
    @abstractmethod
    def codebook(self) -> Codebook: ...

    @abstractmethod
    def embed(self, clips: Tensor) -> Tensor:
        """Return (B, D), before it is snapped to a code."""

    @abstractmethod
    def forward(self, clips: Tensor, temperature: Tensor) -> tuple[Tensor, Losses]:
        """Return a sampled code (B, D), soft in training, and the coder's own losses."""

    @abstractmethod
    def joint_parameters(self) -> list[nn.Parameter]:
        """Return what trains together with the rest of the model."""

    def stages(self) -> Iterable[Stage]:
        """Yield the training that comes before."""
        return ()


class StackCoder(ClipCoder):
    """The paper's: frozen compression layers, and on top a policy layer with K codes.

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
        return [*compression, evolve(alone, name="policy layer", steps=steps, finish=self._copy)]

    def _copy(self, _: BatchSource) -> None:
        if self.labeller is not None:
            self.labeller.load_state_dict(self.compressor.stack[-1].state_dict())

    def _compressed(self, clips: Tensor) -> Tensor:
        return self.compressor.stack.input_of(self.compressor.planes(clips), -1)


class EncoderCoder(ClipCoder):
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
            weights={**dict.fromkeys(penalties, PENALTY_WEIGHT), "balance": _BALANCE_WEIGHT},
        )

    def joint_parameters(self) -> list[nn.Parameter]:
        return [parameter for parameter in self.parameters() if parameter.requires_grad]
