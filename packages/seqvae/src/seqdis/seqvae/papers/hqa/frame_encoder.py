"""A pretrained hierarchical quantised autoencoder (HQA), frozen, as any model's frame encoder."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from seqdis.core import DataDescription, InputError, Registry
from seqdis.quantize import HQAStack
from seqdis.seqvae.papers.hqa.model import compressor_of, halvings

_GRID_SIDE = 8


class StackEncoder(nn.Module):
    """(N, C, H, W) -> (N, channels, h, w): the frozen lowest layers of the stack in `run`.

    It keeps a copy of them, and takes its sizes from the weights, so `run` may be deleted later.
    A fixed random orthogonal projection maps their output to `channels`.
    """

    projection: Tensor

    def __init__(self, description: DataDescription, channels: int, run: str = "") -> None:
        super().__init__()
        if description.kind != "video":
            raise InputError("The encoder hqa takes video, but the data is a series.")
        if not run:
            raise InputError("The encoder hqa needs a trained stack: set model.encoder=hqa:RUN.")
        self.run, self.colours, self.channels = run, description.shape[0], channels
        layers = halvings(description, down_to=_GRID_SIDE)
        # A placeholder of the right output shape, until weights arrive.
        twos = [2] * layers
        self.stack = HQAStack(
            self.colours, encoder_widths=twos, decoder_widths=twos, codes=twos, dim=1
        ).requires_grad_(False)
        self.register_buffer("projection", torch.zeros(channels, 1, 1, 1))
        self.register_load_state_dict_pre_hook(StackEncoder._resize)

    def forward(self, frames: Tensor) -> Tensor:
        encoded = self.stack.input_of(frames, len(self.stack))
        return nn.functional.conv2d(encoded, self.projection)

    def load_pretrained(self) -> None:
        source, layers = compressor_of(self.run, Registry.installed()), len(self.stack)
        if source.frames != 1 or source.colours != self.colours or len(source.stack) < layers:
            raise InputError(
                f"The stack in {self.run} does not fit: a frame encoder needs one of at least "
                f"{layers} layers, trained with --set model.frames=1 on video of the same colours."
            )
        source.stack.layers = source.stack.layers[:layers]
        dim = source.stack[0].quantizer.codebook.vectors.shape[1]
        projection = nn.init.orthogonal_(torch.empty(self.channels, dim, 1, 1))
        self.load_state_dict(source.stack.state_dict(prefix="stack.") | {"projection": projection})

    def _resize(self, weights: Mapping[str, Tensor], prefix: str, *_: Any) -> None:
        own = f"{prefix}stack."
        stored = {key.removeprefix(own): value for key, value in weights.items() if own in key}
        if stored:
            device = self.projection.device
            with torch.random.fork_rng(devices=[]):
                self.stack = HQAStack.from_weights(stored).requires_grad_(False).to(device)
            self.projection = torch.empty_like(weights[f"{prefix}projection"], device=device)
