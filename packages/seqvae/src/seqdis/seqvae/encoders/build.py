"""From the name of a frame encoder to an encoder and decoder for whole sequences."""

from collections.abc import Callable
from typing import Self

import torch
from attrs import frozen
from torch import Tensor, nn

from seqdis.core import DataDescription, InputError, Registry
from seqdis.core.registry.component import refusal
from seqdis.seqvae.encoders.dense import dense_decoder
from seqdis.seqvae.encoders.patch import PatchDecoder


class EachStep(nn.Module):
    """Applies a module for batches of `rank`-dimensional items over any leading dimensions."""

    def __init__(self, module: nn.Module, rank: int) -> None:
        super().__init__()
        self.module = module
        self.rank = rank

    def forward(self, x: Tensor) -> Tensor:
        leading = x.shape[: -self.rank]
        output = self.module(x.reshape(-1, *x.shape[-self.rank :]))
        return output.reshape(*leading, *output.shape[1:])


class _EachStepEncoder(EachStep):
    """A vector is a grid of one cell. A frozen encoder keeps its norms and drops nothing out."""

    def forward(self, x: Tensor) -> Tensor:
        output = super().forward(x)
        return output[..., None, None] if output.ndim == x.ndim - self.rank + 1 else output

    def train(self, mode: bool = True) -> Self:
        trained = [parameter.requires_grad for parameter in self.parameters()]
        return super().train(mode and (any(trained) or not trained))


@frozen(kw_only=True, eq=False)
class Coder:
    """A frame encoder and the way back.

    Attributes:
        encoder: Maps steps (..., *description.shape) to (..., *shape).
        shape: (F, h, w).
        decoder: Makes the module that maps (..., in_channels, h, w) to a likelihood's input.
    """

    encoder: nn.Module
    shape: tuple[int, int, int]
    decoder: Callable[[int], nn.Module]


def build_coder(
    name: str, description: DataDescription, channels: int, registry: Registry
) -> Coder:
    """Build a registered encoder. Its method `make_decoder(in_channels)` is used if it has one.

    Of a name such as `hqa:runs/stack`, what follows the colon is the factory's third argument.
    """
    name, *argument = name.split(":", 1)
    factory = registry.get("encoder", name).load()
    if cause := refusal(factory, description, channels, *argument):
        given = f"(description, channels{', text' * len(argument)})"
        raise InputError(f"The encoder {name} cannot be called with {given}: {cause}.")
    encoder: nn.Module = factory(description, channels, *argument)
    if not isinstance(encoder, nn.Module):
        raise InputError(f"The encoder {name} must be a torch module, not {type(encoder)}.")
    modes = [module.training for module in encoder.modules()]
    each_step = _EachStepEncoder(encoder, len(description.shape))
    try:
        with torch.no_grad():
            shape = each_step.eval()(torch.zeros(1, *description.shape)).shape
    except (RuntimeError, AttributeError, ValueError) as error:
        steps = ", ".join(map(str, description.shape))
        raise InputError(f"The encoder {name} fails on steps (N, {steps}): {error}") from error
    for module, mode in zip(encoder.modules(), modes, strict=True):
        module.training = mode
    if len(shape) != 4:
        raise InputError(
            f"The encoder {name} must return (N, C, H, W) or (N, C), not {tuple(shape)}."
        )

    def decoder(in_channels: int) -> nn.Module:
        if make_decoder := getattr(encoder, "make_decoder", None):
            return EachStep(make_decoder(in_channels), 3)
        if description.kind == "series":
            inputs = in_channels * shape[2] * shape[3]
            return EachStep(dense_decoder(description, inputs, 2 * channels), 3)
        return EachStep(PatchDecoder(description, in_channels, channels, shape[2:]), 3)

    return Coder(
        encoder=each_step,
        shape=(shape[1], shape[2], shape[3]),
        decoder=decoder,
    )
