"""The retired `model.keep_moved`: detail is copied from a real frame by block matching."""

import math
from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, fold, unfold

from seqdis.core import DataDescription, Registry
from seqdis.seqvae.papers.tdvae.build import build_tdvae
from seqdis.seqvae.papers.tdvae.model import TDVAE
from seqdis.seqvae.pdvae.build import build_quantised_pdvae
from seqdis.seqvae.stored.components import MovedHQAConfig, MovedTDVAEConfig

# Patches are compared as so many cells a side, of which the frame's longer side has so many.
_CELLS, _CELLS_A_FRAME = 6, 16
# Along the longer side, a patch is sought at no more places than this.
_PLACES = 64
# The best few places are mixed, for a shift is seldom by whole pixels. A place counts little
# if its mismatch exceeds the best one's by more than this share.
_MIXED, _RIVAL = 4, 0.3
# A match is trusted while its mismatch is under this share of the patch's own variance.
_TRUSTED = 0.25
_FLAT_VARIANCE = 1e-4


def build(
    config: MovedTDVAEConfig | MovedHQAConfig, description: DataDescription, registry: Registry
) -> TDVAE:
    if isinstance(config, MovedHQAConfig):
        return with_moved_detail(build_quantised_pdvae(config, description, registry), description)
    return with_moved_detail(build_tdvae(config, description, registry), description)


def with_moved_detail(model: TDVAE, description: DataDescription) -> TDVAE:
    model.postprocess = partial(keep_moved_parts, wraps=description.wraps)
    return model


def keep_moved_parts(
    generated: Tensor, decoded_last: Tensor, real_last: Tensor, *, wraps: bool
) -> Tensor:
    """Replace each generated patch that the model also drew in the last frame by the real one.

    The model says what goes where, and the context what it looks like. Whatever is new, or has
    changed its shape or brightness, finds no match and stays as it was generated.

    Args:
        generated: (B, T, C, H, W).
        decoded_last: (B, 1, C, H, W), the last real frame as the model would draw it.
        real_last: (B, 1, C, H, W).
    """
    clips = zip(generated.float(), decoded_last.float(), real_last.float(), strict=True)
    with torch.autocast(generated.device.type, enabled=False):
        return torch.stack([_of_clip(*clip, wraps) for clip in clips])


def _of_clip(generated: Tensor, decoded: Tensor, real: Tensor, wraps: bool) -> Tensor:
    height, width = generated.shape[-2:]
    cell, spacing = (math.ceil(max(height, width) / parts) for parts in (_CELLS_A_FRAME, _PLACES))
    half = _CELLS // 2 * cell
    wide, decoded, real = (_padded(each, half, wraps) for each in (generated, decoded, real))
    sought = unfold(avg_pool2d(wide, cell), _CELLS, stride=_CELLS // 2).mT
    known = unfold(avg_pool2d(decoded, cell, 1), _CELLS, dilation=cell, stride=spacing)[0].T
    places, shares, trust = _matches(sought, known)
    patches = real[0].unfold(1, 2 * half, spacing).unfold(2, 2 * half, spacing).movedim(0, 2)
    across = patches.shape[1]
    found = shares[..., None, :] @ patches[places // across, places % across].flatten(3)
    weights = trust[..., None, None] * _window(2 * half, generated)

    def overlaid(each: Tensor) -> Tensor:
        whole = fold(each.flatten(2).mT, wide.shape[-2:], 2 * half, stride=half)
        return whole[..., half : half + height, half : half + width]

    taken = overlaid(found.view(*trust.shape, -1, weights.shape[-1]) * weights)
    return (taken + (1 - overlaid(weights)) * generated).clamp(0, 1)


def _matches(sought: Tensor, known: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """For patches (T, N, D), return the best of those known (M, D), their shares, and the trust."""
    window = _window(_CELLS, sought)
    window = window / window.sum()
    by_colour = sought.unflatten(-1, (-1, len(window)))
    variance = ((by_colour - (by_colour @ window)[..., None]).square() @ window).mean(-1)
    scale = (window / by_colour.shape[-2]).sqrt().repeat(by_colour.shape[-2])
    sought, known = sought * scale, known * scale
    distances = torch.addmm(known.square().sum(1), sought.flatten(0, 1), known.T, alpha=-2)
    least, places = distances.unflatten(0, variance.shape).topk(_MIXED, largest=False)
    mismatch = (least + sought.square().sum(-1, keepdim=True)).clamp(min=0)
    best = mismatch[..., :1]
    shares = ((best - mismatch) / (_RIVAL * best + 1e-6)).softmax(-1)
    relative = best[..., 0] / (_TRUSTED * (variance + _FLAT_VARIANCE))
    return places, shares, (-relative.square()).exp()


def _window(side: int, like: Tensor) -> Tensor:
    """Return (side²,) weights that add up to 1 where patches overlap by half."""
    along = (math.pi * (torch.arange(side, device=like.device) + 0.5) / side).sin().square()
    return along.outer(along).flatten()


def _padded(frames: Tensor, half: int, wraps: bool) -> Tensor:
    """Add a margin, so that every pixel lies in four patches of side 2 · `half`."""
    for axis in (-2, -1):
        size = frames.shape[axis]
        at = torch.arange(-half, size + half + -size % half, device=frames.device)
        frames = frames.index_select(axis, at % size if wraps else at.clamp(0, size - 1))
    return frames
