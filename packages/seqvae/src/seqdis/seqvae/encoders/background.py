"""Background subtraction, by the median frame of the training data."""

import torch
from torch import Tensor, nn

from seqdis.core import Batch, DataDescription

_MIN_SPREAD = 0.02
_MAX_LOGIT_SCALE = 4.0


class Background(nn.Module):
    """The typical frame of the training data, and how far frames stray from it."""

    frame: Tensor
    spread: Tensor

    def __init__(self, description: DataDescription) -> None:
        super().__init__()
        self.wraps = description.wraps
        self.register_buffer("frame", torch.full(description.shape, 0.5))
        self.register_buffer("spread", torch.tensor(0.25))

    def calibrate(self, batch: Batch) -> None:
        frames = batch.values[batch.present]
        # No place is special in a frame that wraps. Elsewhere the median leaves no ghosts.
        typical = frames.mean((0, 2, 3), keepdim=True)[0] if self.wraps else frames.median(0).values
        self.frame.copy_(typical)
        self.spread.copy_((frames - self.frame).square().mean().sqrt().clamp(min=_MIN_SPREAD))

    def remove(self, frames: Tensor) -> Tensor:
        """Standardise frames (..., C, H, W)."""
        return (frames - self.frame) / self.spread

    def restore(self, standardised: Tensor) -> Tensor:
        """Map a decoder's output, of about unit size, to logits. Zero gives the background."""
        frame = self.frame.clamp(0.02, 0.98)
        scale = (self.spread / (frame * (1 - frame)).mean()).clamp(max=_MAX_LOGIT_SCALE)
        return torch.addcmul(frame.logit(), standardised, scale)
