"""HQA layers, each trained on the encoding of the one below."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Self, cast

import torch
from torch import Tensor, nn

from seqdis.core import Losses
from seqdis.quantize.hqa_layer import HQALayer


class HQAStack(nn.Module):
    """A stack for images (B, channels, H, W) in [0, 1]. Video goes in with time as channels.

    Train it greedily: `stack[level]` on `stack.loss(x, level)`, from level 0 up. Wherever a
    method takes a level, −1 is the top.

    Args:
        encoder_widths: One for each layer, lowest first, as are `decoder_widths` and `codes`.
        dim: Numbers in each code.
    """

    def __init__(
        self,
        channels: int,
        *,
        encoder_widths: Sequence[int],
        decoder_widths: Sequence[int],
        codes: Sequence[int],
        dim: int,
    ) -> None:
        super().__init__()
        if not 0 < len(encoder_widths) == len(decoder_widths) == len(codes):
            raise ValueError("Give an encoder width, a decoder width and codes for every layer.")
        self.layers = nn.ModuleList(
            HQALayer(
                dim if level else channels,
                encoder_width=encoder_widths[level],
                decoder_width=decoder_widths[level],
                dim=dim,
                codes=codes[level],
                bottom=level == 0,
            )
            for level in range(len(codes))
        )

    @classmethod
    def from_weights(cls, weights: Mapping[str, Tensor]) -> Self:
        """Rebuild a stack from its state dict alone."""

        def shapes(name: str) -> list[torch.Size]:
            count = sum(key.endswith(name) for key in weights)
            return [weights[f"layers.{level}.{name}"].shape for level in range(count)]

        codebooks = shapes("quantizer.codebook.vectors")
        stack = cls(
            shapes("encoder.0.weight")[0][1],
            encoder_widths=[shape[0] for shape in shapes("encoder.2.weight")],
            decoder_widths=[shape[0] for shape in shapes("decoder.0.weight")],
            codes=[shape[0] for shape in codebooks],
            dim=codebooks[0][1],
        )
        stack.load_state_dict(weights)
        return stack

    def __len__(self) -> int:
        return len(self.layers)

    def __getitem__(self, level: int) -> HQALayer:
        return cast(HQALayer, self.layers[level])

    def __iter__(self) -> Iterator[HQALayer]:
        return (self[level] for level in range(len(self)))

    @torch.no_grad()
    def input_of(self, x: Tensor, level: int) -> Tensor:
        """Return what a layer is given. No gradient reaches the layers below it."""
        for layer in list(self)[:level]:
            x = layer.encode(x)
        return x

    def loss(self, x: Tensor, level: int, temperature: float | Tensor = 0.667) -> Losses:
        """Return one layer's losses."""
        return self[level](self.input_of(x, level), temperature)[1]

    @torch.no_grad()
    def encode(self, x: Tensor, level: int = -1) -> Tensor:
        """Return the indices (B, h, w) of a layer's nearest codes."""
        return self[level].nearest(self[level].encode(self.input_of(x, level)))

    def decode(self, indices: Tensor, size: Sequence[int], level: int = -1) -> Tensor:
        """Decode a layer's indices to images whose (H, W) is `size`, quantising on the way down."""
        for lower in range(range(len(self))[level], 0, -1):
            halved = [-(-side // 2**lower) for side in size]
            indices = self[lower - 1].nearest(self[lower].decode(indices, halved))
        return self[0].decode(indices, size)
