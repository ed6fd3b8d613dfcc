"""A table of code vectors, with usage counts and the reset of dead codes."""

from collections.abc import Mapping

import torch
from attrs import frozen
from torch import Tensor, nn

from seqdis.core.reducer import batch_sum
from seqdis.quantize.numerics import _KeepsStatistics, at_least_float32, linear

_NUDGE = 0.01


@frozen(kw_only=True, eq=False)
class Quantized:
    """What a quantiser makes of vectors (..., D).

    Attributes:
        values: (..., D), float32 unless the quantiser was cast. Padding has zeros.
        indices: (...) the code of each vector.
        losses: Unweighted terms by name, each (...) with one value for each vector.
            Padding has 0.
    """

    values: Tensor
    indices: Tensor
    losses: Mapping[str, Tensor]


class Codebook(_KeepsStatistics):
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
        return nn.functional.embedding(indices, self.vectors).to(self.dtype)

    def closeness(self, x: Tensor) -> Tensor:
        """Return (..., K): ‖x‖² − ‖x − e‖², which ranks the codes at the cost of one product."""
        vectors = at_least_float32(self.vectors)
        return linear(x.to(vectors.dtype), 2 * vectors, -vectors.square().sum(1))

    @torch.no_grad()
    def nearest(self, x: Tensor) -> Tensor:
        """Map (..., D) to the indices (...) of the nearest codes, in at least float32."""
        with torch.autocast(x.device.type, enabled=False):
            return self.closeness(x).argmax(-1)

    @torch.no_grad()
    def count(self, indices: Tensor, mask: Tensor | None = None) -> Tensor:
        """Add the choices where `mask` holds to `usage`, and return how many fell on each code."""
        chosen = indices.flatten()
        ones = self.usage.new_ones(len(chosen)) if mask is None else mask.flatten().to(self.usage)
        counts = batch_sum(torch.zeros_like(self.usage).index_add_(0, chosen, ones)[None])
        self.usage += counts
        return counts

    @torch.no_grad()
    def reset_dead_codes(
        self,
        threshold: float = 0.03,
        most: int = 1,
        *,
        hosts: int | None = None,
        inputs: Tensor | None = None,
    ) -> Tensor:
        """Move dead codes beside used ones, the commonest first, and start counting afresh.

        Call it between steps, for it syncs with the host. The codes in use can double each time.

        Args:
            threshold: A code is dead if used less than this share of the commonest's use.
            most: How many dead codes to move beside each host.
            hosts: How many of the commonest codes take in dead ones. By default all that are not
                dead. HQA has 1, and resets every 20 steps.
            inputs: Recent vectors (..., D) without padding, the same on every rank. Dead codes
                then move onto a random few of these, however far they are from every code.

        Returns:
            The indices of the codes that moved.
        """
        alive = self.usage >= threshold * self.usage.max()
        commonest = self.usage.argsort(descending=True, stable=True)[: int(alive.sum())][:hosts]
        rarest = self.usage.argsort(stable=True)[: most * len(commonest)]
        dead = rarest[~alive[rarest]]
        # Seeded by the counts, which all ranks share, so that all ranks move a code alike.
        generator = torch.Generator().manual_seed(hash(tuple(self.usage.tolist())) % 2**63)
        noise = torch.randn(len(dead), self.vectors.shape[1], generator=generator)
        places = self.vectors[commonest[torch.arange(len(dead)) % len(commonest)]]
        if inputs is not None and len(finite := inputs[inputs.isfinite().all(-1)]):
            order = torch.randperm(len(finite), generator=generator)
            places = finite[order[torch.arange(len(dead)) % len(finite)]].to(places)
        # In half precision a smaller nudge would be rounded away.
        nudge = (2 * torch.finfo(places.dtype).eps * places.abs()).clamp(min=_NUDGE)
        self.vectors[dead] = places + nudge * noise.to(places)
        self.usage.zero_()
        return dead
