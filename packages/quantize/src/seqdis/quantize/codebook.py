"""A table of code vectors, and its upkeep."""

from collections.abc import Mapping

import torch
from attrs import frozen
from torch import Tensor, nn

from seqdis.core.compute.reducer import batch_sum


@frozen(kw_only=True, eq=False)
class Quantized:
    """What a quantiser makes of vectors (..., D).

    Attributes:
        values: (..., D), float32.
        indices: (...) the code of each vector.
        losses: Unweighted terms by name, each (...) with one value for each vector.
    """

    values: Tensor
    indices: Tensor
    losses: Mapping[str, Tensor]


class Codebook(nn.Module):
    """K vectors of D numbers, and how often each was used since the last reset.

    Args:
        trainable: False keeps the vectors out of the optimiser's reach.
    """

    vectors: Tensor
    usage: Tensor

    def __init__(self, codes: int, dim: int, *, trainable: bool = True) -> None:
        super().__init__()
        if codes < 1 or dim < 1:
            raise ValueError(f"A codebook needs codes and dimensions, not {codes} of {dim}.")
        vectors = torch.randn(codes, dim) / dim**0.5
        if trainable:
            self.vectors = nn.Parameter(vectors)
        else:
            self.register_buffer("vectors", vectors)
        self.register_buffer("usage", torch.zeros(codes))

    def forward(self, indices: Tensor) -> Tensor:
        """Decode indices (...) to vectors (..., D)."""
        return nn.functional.embedding(indices, self.vectors)

    def closeness(self, x: Tensor) -> Tensor:
        """Return (..., K): ‖x‖² − ‖x − e‖², which ranks the codes at the cost of one product."""
        return nn.functional.linear(x, 2 * self.vectors, -self.vectors.square().sum(1))

    @torch.no_grad()
    def nearest(self, x: Tensor) -> Tensor:
        """Map (..., D) to the indices (...) of the nearest codes, in float32."""
        with torch.autocast(x.device.type, enabled=False):
            return self.closeness(x.float()).argmax(-1)

    @torch.no_grad()
    def count(self, indices: Tensor) -> Tensor:
        """Add a batch's choices to `usage`, and return how many fell on each code."""
        chosen = indices.flatten()
        ones = self.usage.new_ones(len(chosen))
        counts = batch_sum(torch.zeros_like(self.usage).index_add_(0, chosen, ones)[None])
        self.usage += counts
        return counts

    @torch.no_grad()
    def reset_dead_codes(self, threshold: float = 0.03, most: int = 1) -> Tensor:
        """Move the rarest codes beside the commonest, and start counting afresh.

        Call it between steps, for it syncs with the host. HQA calls it every 20.

        Args:
            threshold: A code is dead if used less than this share of the commonest's use.
            most: How many dead codes to move at a time.

        Returns:
            The indices of the codes that moved.
        """
        rarest = self.usage.argsort(stable=True)[:most]
        dead = rarest[self.usage[rarest] < threshold * self.usage.max()]
        # Seeded by the counts, which all ranks share, so that all ranks move a code alike.
        generator = torch.Generator().manual_seed(hash(tuple(self.usage.tolist())) % 2**63)
        nudge = 0.01 * torch.randn(len(dead), self.vectors.shape[1], generator=generator)
        self.vectors[dead] = self.vectors[self.usage.argmax()] + nudge.to(self.vectors)
        self.usage.zero_()
        return dead
