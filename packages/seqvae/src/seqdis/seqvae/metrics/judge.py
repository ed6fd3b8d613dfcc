"""The judge of π-Acc: a small convolutional classifier of clips, trained on real ones only."""

import torch
from torch import Tensor, nn

from seqdis.core import DataDescription
from seqdis.core.blocks import GridConv
from seqdis.seqvae.encoders.patches import patch_size, to_patches

_WIDTH = 32
_CLIPS_PER_STEP = 16


class Judge(nn.Module):
    """Two convolutions over each frame and its change, pooled over space and time."""

    def __init__(self, description: DataDescription, classes: int) -> None:
        super().__init__()
        self.size = patch_size(description)
        self.see = nn.Sequential(
            GridConv(2 * description.shape[0] * self.size**2, _WIDTH, 1),
            GridConv(_WIDTH, _WIDTH, 3, wrap=description.wraps),
            nn.ReLU(),
            GridConv(_WIDTH, _WIDTH, 1),
            nn.ReLU(),
        )
        self.decide = nn.Sequential(nn.LayerNorm(_WIDTH), nn.Linear(_WIDTH, classes))

    def forward(self, before: Tensor, after: Tensor) -> Tensor:
        """Map pairs of frames (B, P, C, H, W) to logits (B, classes)."""
        both = torch.cat([before, 3 * (after - before)], 2)
        return self.decide(self.see(to_patches(both, self.size)).mean((1, 3, 4)))

    def fit(self, clips: Tensor, classes: Tensor, *, steps: int = 400, pairs: int = 3) -> None:
        """Train on clips (N, T, C, H, W), drawing every class equally often.

        Each step sees `pairs` of neighbouring frames from each of its clips.
        """
        chances = 1 / classes.bincount()[classes]
        optimizer = torch.optim.Adam(self.parameters(), 5e-3)
        decay = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
        with torch.enable_grad():
            for _ in range(steps):
                rows = torch.multinomial(chances, _CLIPS_PER_STEP, replacement=True)[:, None]
                first = torch.randint(clips.shape[1] - 1, (len(rows), pairs), device=rows.device)
                logits = self(clips[rows, first], clips[rows, first + 1])
                optimizer.zero_grad()
                nn.functional.cross_entropy(logits, classes[rows[:, 0]]).backward()
                optimizer.step()
                decay.step()

    @torch.no_grad()
    def classify(self, clips: Tensor) -> Tensor:
        """Return the class of each clip (N, T, C, H, W)."""
        return torch.cat([self(part[:, :-1], part[:, 1:]).argmax(1) for part in clips.split(16)])
