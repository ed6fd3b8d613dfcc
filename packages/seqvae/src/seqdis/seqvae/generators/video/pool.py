"""A sample pool: roll-outs that go on from one training step to the next."""

from typing import Annotated, Self

import torch
from attrs import astuple, frozen
from torch import Tensor

from seqdis.seqvae.generators.video.predictor import HISTORY, Predictor, State

_MEDIAN_FRAMES = 8


@frozen(eq=False)
class Pool:
    """Each row holds a real clip, a time in it, and the generator's own state at that time.

    A training step advances every row by one frame. The generator thus meets the errors that it
    makes after tens of frames, at the cost of one (the sample pool of Mordvintsev et al., 2020).

    Attributes:
        clips: (N, T, C, H, W), in half precision.
        labels: (N, T, 1 + 2Z) the policy of each frame, and what is told of its style.
        tracks: (N, T, K, 3) of the tracked objects.
        lengths: (N,) the frames of each clip before its padding.
        times: (N,) the index of the frame that is predicted next.
        true_backgrounds: (N, C, H, W) what the whole clip shows of its background.
        frames: With `backgrounds`, the `State`.
    """

    clips: Annotated[Tensor, "clips"]
    labels: Annotated[Tensor, "labels"]
    tracks: Annotated[Tensor, "tracks"]
    lengths: Annotated[Tensor, "lengths"]
    times: Annotated[Tensor, "times"]
    true_backgrounds: Annotated[Tensor, "true_backgrounds"]
    frames: Annotated[Tensor, "frames"]
    backgrounds: Annotated[Tensor, "backgrounds"]

    @classmethod
    def of(
        cls, clips: Tensor, labels: Tensor, tracks: Tensor, lengths: Tensor, predictor: Predictor
    ) -> Self:
        """Start each clip at a random time in its first half, and often after a single frame."""
        count, device, clips = len(clips), clips.device, clips.contiguous()
        times = 1 + (torch.rand(count, device=device).square() * (lengths - 1) / 2).long()
        spread = torch.arange(_MEDIAN_FRAMES, device=device) * lengths[:, None] // _MEDIAN_FRAMES
        median = frames_at(clips, spread).median(1).values
        state = predictor.start(history(clips, times))
        return cls(
            clips=clips.half(),
            labels=labels,
            tracks=tracks,
            lengths=lengths,
            times=times,
            true_backgrounds=predictor.background_of(median),
            frames=state.frames,
            backgrounds=state.background,
        )

    @property
    def state(self) -> State:
        return State(self.frames, self.backgrounds)

    def tensors(self) -> tuple[Tensor, ...]:
        return astuple(self, recurse=False)

    def select(self, rows: Tensor | slice) -> Self:
        return type(self)(*(each[rows] for each in self.tensors()))

    def to(self, device: torch.device) -> Self:
        return type(self)(*(each.to(device) for each in self.tensors()))

    def put(self, rows: Tensor, other: Self) -> None:
        for own, new in zip(self.tensors(), other.tensors(), strict=True):
            own.index_copy_(0, rows, new)


def frames_at(clips: Tensor, times: Tensor) -> Tensor:
    """Return the frames (N, S, C, H, W) of each clip at its times (N, S), or at the nearer end."""
    rows = torch.arange(len(clips), device=clips.device)[:, None]
    return clips[rows, times.clamp(0, clips.shape[1] - 1)].float()


def history(clips: Tensor, times: Tensor, count: int = HISTORY) -> Tensor:
    """Return the frames before `times` (N,). The first stands in for those that are lacking."""
    return frames_at(clips, times[:, None] + torch.arange(-count, 0, device=clips.device))
