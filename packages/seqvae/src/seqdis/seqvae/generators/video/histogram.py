"""A distance between frames that ignores where things are."""

import torch
from torch import Tensor

_OUR_BINS, _THEIR_BINS = 8, 16
# In units of the contrast: the width of a bin, and the range in which a pixel becomes foreground.
_BANDWIDTH, _BACKGROUND, _FOREGROUND = 0.4, 0.15, 0.5
# In pixels. It keeps nearly empty bins from counting as much as full ones.
_PSEUDOCOUNT = 4.0


def histogram_errors(made: Tensor, real: Tensor, background: Tensor) -> Tensor:
    """Compare soft histograms of the foreground's colours and slopes in frames (B, C, H, W).

    The frames have unit contrast. The bins are centred on random foreground pixels of both. The
    error of each, (B, bins), is relative, so a small object weighs as much as a large one.
    """
    (ours, our_weights), (theirs, their_weights) = (
        _pixels(frame, background) for frame in (made, real)
    )
    drawn = _drawn(ours, our_weights, _OUR_BINS), _drawn(theirs, their_weights, _THEIR_BINS)
    centres = torch.cat(drawn, 2)
    found, wanted = _counts(ours, our_weights, centres), _counts(theirs, their_weights, centres)
    return (found - wanted) / (found.detach() + wanted + _PSEUDOCOUNT)


def _pixels(frame: Tensor, background: Tensor) -> tuple[Tensor, Tensor]:
    """Return each pixel's colour and slopes (B, 3C, N), and how far it is foreground (B, N)."""
    corner = frame[..., :-1, :-1]
    slopes = (frame[..., 1:, :-1] - corner) / 2, (frame[..., :-1, 1:] - corner) / 2
    apart = ((frame - background)[..., :-1, :-1].square().mean(1) + 1e-6).sqrt()
    weights = ((apart - _BACKGROUND) / (_FOREGROUND - _BACKGROUND)).clamp(0, 1)
    return torch.cat([corner, *slopes], 1).flatten(2), weights.flatten(1)


@torch.no_grad()
def _drawn(pixels: Tensor, weights: Tensor, count: int) -> Tensor:
    """Draw pixels in proportion to their weights, by systematic resampling."""
    total = (weights + 1e-6).cumsum(1)
    steps = torch.arange(count, device=total.device) + torch.rand_like(total[:, :1])
    chosen = torch.searchsorted(total, steps / count * total[:, -1:]).clamp(max=total.shape[1] - 1)
    return pixels.gather(2, chosen[:, None].expand(-1, pixels.shape[1], -1))


def _counts(pixels: Tensor, weights: Tensor, centres: Tensor) -> Tensor:
    """Return (B, bins): the weighted sums of a heavy-tailed kernel."""
    lengths = pixels.square().sum(1, keepdim=True) + centres.square().sum(1)[..., None]
    width = _BANDWIDTH**2 * pixels.shape[1] / 3
    spread = torch.baddbmm(lengths + width, centres.mT, pixels, alpha=-2)
    return ((width / spread).square() @ weights[..., None])[..., 0]
