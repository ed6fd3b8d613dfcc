"""Retired evidence for a policy: the dynamics terms of TD-VAE's bound under each code."""

import torch
from torch import Tensor, nn

from seqdis.core import Batch
from seqdis.seqvae.papers.tdvae.model import TDVAE

# Bounds the memory that scoring a long sequence under every code takes.
_CELLS_PER_CHUNK = 2**14


def dynamics_costs(model: TDVAE, batch: Batch, codes: Tensor) -> Tensor:
    """Return (B, T, K) under the codes (K, D), with no noise. A step needs the one before.

    The memory only ever trained on one context, so it reads the sequence in pieces of that
    length, each starting on the last step of the one before.
    """
    size, length = batch.times.shape
    if length == 1:
        return codes.new_zeros(size, 1, len(codes))
    pairs, device = model.recipe.context - 1, batch.times.device
    firsts = torch.arange(0, length - 1, pairs, device=device)
    steps = (firsts[:, None] + torch.arange(pairs + 1, device=device)).clamp(max=length - 1)
    pieces = batch.values[:, steps].flatten(0, 1)
    cells = model.encoder(pieces[:1, :1]).shape[-2:].numel()
    chunks = pieces.split(max(1, _CELLS_PER_CHUNK // (pairs * len(codes) * cells)))
    costs = torch.cat([_piece_costs(model, chunk, codes) for chunk in chunks])
    paired = batch.present[:, :-1] & batch.present[:, 1:]
    by_step = costs.reshape(size, -1, len(codes))[:, : length - 1] * paired[..., None]
    return nn.functional.pad(by_step, (0, 0, 1, 0))


def _piece_costs(model: TDVAE, pieces: Tensor, codes: Tensor) -> Tensor:
    beliefs = model.summary(model.memory(model.encoder(pieces)))[:, :, None]
    later = model.hierarchy.believe(beliefs[:, 1:], 0)
    smoothing, transition = model.hierarchy.dynamics(
        beliefs[:, :-1], later, codes + model.jump_codes[0], sample=False
    )
    return smoothing + transition
