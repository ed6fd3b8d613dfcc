"""The PDVAE paper's lossy compression module: an HQA stack for clips, trained by Equation 5."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import torch
from attrs import evolve
from torch import Tensor, nn

from seqdis.core import (
    Batch,
    BatchSource,
    DataDescription,
    InputError,
    Losses,
    Model,
    Objective,
    Registry,
    Stage,
    TrainConfig,
    load,
)
from seqdis.core.schedules import FlatThenCosine, Piecewise
from seqdis.quantize import Codebook, HQAStack
from seqdis.seqvae.papers.clips import by_clip, opening_clips
from seqdis.seqvae.papers.hqa.components import HQAConfig, StackOptions

TEMPERATURE = Piecewise((0, 0.667), (1, 0.001))
_RESET_EVERY = 20
_START_CLIPS = 128
_LUMA = (0.299, 0.587, 0.114)


class Compressor(nn.Module):
    """Turns clips (B, frames, C, H, W) into the planes that its `stack` compresses.

    Args:
        layers: How many layers have `options.codes` codes.
        top_codes: The codes of one more layer, if there is to be one.

    Attributes:
        borrowed: How many of the lowest layers came trained from another run.
    """

    borrowed: Tensor

    def __init__(
        self,
        options: StackOptions,
        description: DataDescription,
        registry: Registry,
        *,
        layers: int,
        top_codes: int | None,
    ) -> None:
        super().__init__()
        if description.kind != "video":
            raise InputError("An HQA stack compresses video, but the data is a series.")
        self.frames = min(options.frames, description.length)
        self.differences, self.registry = options.differences, registry
        self.pretrained = options.stack
        if self.differences and self.frames == 1:
            raise InputError("model.differences needs clips of 2 or more frames.")
        self.colours, *self.size = description.shape
        self.layers = layers
        codes = [options.codes] * layers + ([top_codes] if top_codes else [])
        self.stack = HQAStack(
            self.colours if self.frames == 1 else self.frames - self.differences,
            encoder_widths=_per_layer(options.encoder_widths, len(codes)),
            decoder_widths=_per_layer(options.decoder_widths, len(codes)),
            codes=codes,
            dim=options.code_size,
        )
        self.register_buffer("borrowed", torch.tensor(0))

    def planes(self, clips: Tensor) -> Tensor:
        """Return (B, planes, H, W) in [0, 1]. A difference of 0 is mid-grey."""
        if self.frames == 1:
            return clips[:, 0]
        grey = _grey(clips)
        return 0.5 + 0.5 * grey.diff(dim=1) if self.differences else grey

    def reconstruct(self, clips: Tensor, level: int = -1) -> Tensor:
        """Return clips as a layer's codes hold them. Differences are added to the first frame."""
        planes = self.stack.decode(self.stack.encode(self.planes(clips), level), self.size, level)
        if self.frames == 1:
            return planes[:, None]
        if self.differences:
            planes = torch.cat([_grey(clips[:, :1]), 2 * planes - 1], 1).cumsum(1).clamp(0, 1)
        return planes[:, :, None].expand_as(clips)

    def loss(self, batch: Batch, level: int, progress: Tensor) -> Losses:
        planes = self.planes(opening_clips(batch, self.frames))
        return self.stack.loss(planes, level, TEMPERATURE(progress))

    def stages(self, steps: int, batch_size: int, learning_rate: float) -> Iterator[Stage]:
        """Train each layer in turn, by HQA's schedule. Each starts from a sample of its input."""

        def start(level: int, source: BatchSource) -> None:
            if self.borrowed <= level < len(self.stack):
                clips = opening_clips(source.sample(_START_CLIPS, self.frames), self.frames)
                self.stack[level].start_at(self.stack.input_of(self.planes(clips), level))

        def stage(level: int) -> Stage:
            layer = self.stack[level]
            objective = Objective(
                loss=lambda batch, progress: self.loss(batch, level, progress),
                parameters=list(layer.parameters()),
                learning_rate=FlatThenCosine(value=learning_rate),
                optimizer="radam",
                betas=(0.9, 0.999),
                clip_norm=1.0,
            )
            return Stage(
                name=f"layer {level + 1}",
                steps=0 if level < self.borrowed else steps,
                batch_size=batch_size,
                window=self.frames,
                objectives=[objective],
                between_steps=lambda done: reset_dead_codes(layer.quantizer.codebook, done),
                finish=partial(start, level + 1),
            )

        yield evolve(stage(0), begin=partial(start, 0))
        yield from map(stage, range(1, len(self.stack)))

    def load_pretrained(self) -> None:
        """Take over the compression layers of the run that `model.stack` names."""
        if self.pretrained is None:
            return
        other = compressor_of(self.pretrained, self.registry)
        count = min(self.layers, other.layers)
        if (other.frames, other.differences) != (self.frames, self.differences):
            raise InputError(
                f"The stack in {self.pretrained} was trained with model.frames={other.frames} and "
                f"model.differences={str(other.differences).lower()}. Set the same here."
            )
        for level in range(count):
            try:
                self.stack[level].load_state_dict(other.stack[level].state_dict())
            except RuntimeError as error:
                raise InputError(
                    f"Layer {level + 1} of the stack in {self.pretrained} has other sizes. Set "
                    "model.encoder_widths, decoder_widths, code_size and codes as in its config."
                ) from error
        self.borrowed.fill_(count)


def find_compressor(model: nn.Module) -> Compressor | None:
    """Return the model's HQA stack, wherever it holds one."""
    return next((part for part in model.modules() if isinstance(part, Compressor)), None)


def compressor_of(run: str, registry: Registry) -> Compressor:
    """Return the trained stack of a run folder."""
    compressor = find_compressor(load(run, device="cpu", registry=registry).model)
    if compressor is None:
        raise InputError(f"The run {run} has no HQA stack. Train one with: seqdis train hqa")
    return compressor


def halvings(description: DataDescription, down_to: int) -> int:
    """Return how many layers bring the frame's longer side to at most `down_to`."""
    return max(1, math.ceil(math.log2(max(description.shape[-2:]) / down_to)))


def reset_dead_codes(codebook: Codebook, steps_done: int) -> None:
    if steps_done % _RESET_EVERY == 0:
        codebook.reset_dead_codes(hosts=1)


def _grey(clips: Tensor) -> Tensor:
    if clips.shape[2] == 1:
        return clips[:, :, 0]
    red, green, blue = clips.unbind(2)
    return _LUMA[0] * red + _LUMA[1] * green + _LUMA[2] * blue


def _per_layer(widths: Sequence[int], layers: int) -> list[int]:
    return [widths[min(level, len(widths) - 1)] for level in range(layers)]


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
