"""Self-supervised segmentation and tracking of the subject, from pseudo-masks."""

from collections.abc import Iterator

import numpy as np
import scipy
import torch
from attrs import evolve
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from seqdis.core import Batch, DataDescription, Fit, InputError, Losses, Objective, Stage
from seqdis.core.data.whole_sequences import WholeSequences
from seqdis.core.reducer import masked_mean
from seqdis.core.schedules import Piecewise
from seqdis.core.storage import digests
from seqdis.seqvae.generators.followed_subject.blobs import Blobs
from seqdis.seqvae.generators.followed_subject.copy_paste import FRAMES, cutouts, pasted
from seqdis.seqvae.generators.followed_subject.crops import Crops
from seqdis.seqvae.generators.followed_subject.pictures import difference, shrunk
from seqdis.seqvae.generators.followed_subject.scene import Masks, median_of, pieces
from seqdis.seqvae.generators.followed_subject.segmenter import Segmenter
from seqdis.seqvae.generators.followed_subject.smoothing import smoothed_in_time
from seqdis.seqvae.generators.followed_subject.track import Track
from seqdis.seqvae.generators.followed_subject.turning import Body, Cues

MAX_FRAMES = 2**13
# In its own breadths. A subject that goes so far is not in the median.
CLEAR_TRAVEL = 2.0
_PIXELS_AT_ONCE, _MAX_CACHED_PIXELS = 2**17, 2**24
# Frames are shrunk to the second side until the subject's height is known, and then until that is
# about the first, which still shows limbs.
_WORKING_SIZE, _FIRST_SIDE = 32, 128
# In heights. Feet that rise further are going somewhere.
_HIGHEST_JUMP = 0.6
# The share of a typical clip in which a subject that enters or leaves is not whole.
_OFTEN_AWAY = 0.1
# The segmenter learns from about so many cutouts. With fewer steps, the median does better.
_CUTOUTS, _MIN_STEPS, _SEGMENTER_RATE, _SEGMENTER_BATCH = 800, 150, 6e-3, 16
# By the digest of the frames and the weights.
_seen: dict[str, tuple[Blobs, scipy.sparse.csr_array]] = {}


class Follower(nn.Module):
    """Masks from the median teach a segmenter, which then needs no travel and few frames.

    Args:
        mirrors: Whether the subject is turned to the right, whichever way it faces.

    Attributes:
        stride: By how much frames are shrunk. Tracks are in those pixels.
        usual: The subject's size and area, and the row on which it stands.
        grounded: Whether subjects keep to that row, as in a view from the side.
        enters: Whether they commonly come into the frame, or leave it.
        body: The numbers of a `Body`. They are 0 unless it is turned by any angle.
        least_travel: What a piece needs for its first masks to be trusted.
        spacing: The frames between two cutouts.
        lessons: The steps for which the segmenter has trained.
        steadies: Whether its masks are made to agree between frames.
    """

    stride: Tensor
    usual: Tensor
    least_travel: Tensor
    spacing: Tensor
    grounded: Tensor
    enters: Tensor
    body: Tensor
    lessons: Tensor
    steadies: Tensor

    def __init__(self, description: DataDescription, *, mirrors: bool) -> None:
        super().__init__()
        self.mirrors = mirrors
        self.segmenter = Segmenter(description.shape[0])
        self.register_buffer("stride", torch.tensor(1))
        self.register_buffer("usual", torch.tensor([16.0, 64.0, 16.0]))
        self.register_buffer("least_travel", torch.tensor(0.0))
        self.register_buffer("spacing", torch.tensor(1))
        self.register_buffer("grounded", torch.tensor(True))
        self.register_buffer("enters", torch.tensor(False))
        self.register_buffer("body", torch.zeros(2))
        self.register_buffer("lessons", torch.tensor(0))
        self.register_buffer("steadies", torch.tensor(True))

    @property
    def turns(self) -> bool:
        return bool(self.body.any())

    def stages(self, steps: int) -> Iterator[Stage | Fit]:
        yield Fit(name="scene", fit=lambda _, whole: self._measure(whole))
        peak = _SEGMENTER_RATE
        objective = Objective(
            loss=lambda batch, _: self._loss(batch),
            parameters=list(self.segmenter.parameters()),
            learning_rate=Piecewise((0, 0), (0.05, peak), (0.4, peak), (1, peak / 30)),
        )
        yield Stage(
            name="subject",
            steps=steps,
            batch_size=_SEGMENTER_BATCH,
            window=FRAMES,
            objectives=[objective],
            derive=self._cutouts,
            most_derived=MAX_FRAMES,
            between_steps=self._count,
        )

    def track(self, frames: Tensor) -> Track:
        """Follow the subject through one piece (T, C, H, W)."""
        return self._track(shrunk(frames.float(), int(self.stride)))

    @torch.no_grad()
    def _track(self, frames: Tensor) -> Track:
        blobs = self._blobs(frames) if self.lessons >= _MIN_STEPS else Masks.of(frames).blobs
        size, area, _ = self.usual.tolist()
        track = Track.of(blobs, area, size, Body(*self.body.tolist()))
        return track if self.mirrors else evolve(track, heading=np.ones(len(frames)))

    def crops(self, batch: Batch) -> Iterator[tuple[tuple[int, slice], Crops]]:
        """Yield the row and the steps of every piece, and the subject in it."""
        for piece in pieces(batch):
            yield piece, self.cropped(batch.values[piece].float())

    def cropped(self, frames: Tensor) -> Crops:
        """Return the subject in one piece (T, C, H, W)."""
        frames = shrunk(frames, int(self.stride))
        return Crops.of(frames, self._track(frames))

    def _count(self, step: int) -> None:
        self.lessons.fill_(step)

    def _blobs(self, frames: Tensor) -> Blobs:
        """Training, and then the metrics and the report of the loaded run, ask for the same."""
        given = self.segmenter.state_dict() | {"frames": frames, "steadies": self.steadies}
        key = digests.of_content(frames.shape, given)
        if key in _seen:
            blobs, alpha = _seen[key]
            return evolve(blobs, alpha=alpha.toarray().reshape(-1, *frames.shape[2:]))
        blobs = self._segmented(frames)
        if sum(alpha.nnz for _, alpha in _seen.values()) > _MAX_CACHED_PIXELS:
            _seen.clear()
        alpha = scipy.sparse.csr_array(blobs.alpha.reshape(len(frames), -1))
        _seen[key] = evolve(blobs, alpha=np.empty(0)), alpha
        return blobs

    def _segmented(self, frames: Tensor) -> Blobs:
        median = median_of(frames)
        neighbours = torch.cat([frames[1:2] if len(frames) > 1 else frames, frames[:-1]])
        at_once = max(1, _PIXELS_AT_ONCE // median[0].numel())
        parts = zip(frames.split(at_once), neighbours.split(at_once), strict=True)
        alpha = torch.cat([self.segmenter(*part, median).float().sigmoid() for part in parts])
        alpha = smoothed_in_time(alpha, frames) if self.steadies else alpha
        # Of two things that look like a subject, it is the one that moves.
        moved = (8 * difference(frames, median)).tanh().square().amax(0).numpy(force=True)
        return Blobs.of(alpha[:, 0].numpy(force=True), 0.05 + moved)

    def _measure(self, whole: WholeSequences) -> None:
        found, cues = [], []
        for batch in whole.stretches(MAX_FRAMES):
            stride = -(-max(batch.values.shape[-2:]) // _FIRST_SIDE)
            for piece in pieces(batch):
                seen = Masks.of(shrunk(batch.values[piece], stride))
                if frames := seen.whole.sum():
                    area = np.median(seen.blobs.area[seen.whole]) * stride**2
                    feet = seen.blobs.high[seen.whole, 1]
                    lengths = seen.size * stride, area, np.median(feet) * stride
                    roams = np.ptp(feet) / seen.size, 1 - seen.whole.mean()
                    found.append((seen.travel, frames, *lengths, *roams))
                    cues.append(np.array(Cues.of(seen.blobs, seen.whole, seen.size))[:, seen.whole])
        if not found:
            raise InputError(
                "--follow found no subject that moves and is ever clear of the frame's sides. "
                "It needs a still camera. Train without the flag."
            )
        travel, frames, *measures = np.array(found).T
        least = min(CLEAR_TRAVEL, 0.7 * np.quantile(travel, 0.9))
        trusted = np.array(measures)[:, travel >= least]
        size, area, ground, _, absence = np.median(trusted, 1)
        stride = max(1, round(size / _WORKING_SIZE))
        self.stride.fill_(stride)
        self.usual.copy_(torch.tensor([size / stride, area / stride**2, ground / stride]))
        self.grounded.fill_(bool(np.quantile(trusted[3], 0.75) < _HIGHEST_JUMP))
        self.enters.fill_(bool(absence > _OFTEN_AWAY))
        if self.mirrors and not self.grounded:
            self.body.copy_(torch.tensor(Body.of(Cues(*np.hstack(cues)))))
        self.least_travel.fill_(least)
        self.spacing.fill_(1 + int(frames[travel >= least].sum()) // _CUTOUTS)

    def _cutouts(self, batch: Batch) -> Batch:
        cut = []
        for piece in pieces(batch):
            frames = shrunk(batch.values[piece], int(self.stride))
            masks = Masks.of(frames)
            own = cutouts(frames, masks, int(self.spacing))
            cut.append(own if masks.travel >= self.least_travel else own[:0])
        return Batch.of(torch.cat(cut).half())

    def _loss(self, batch: Batch) -> Losses:
        *seen, mask = pasted(batch.values)
        errors = binary_cross_entropy_with_logits(
            self.segmenter(*seen).float(), mask.clamp(0, 1), reduction="none"
        )
        return Losses(terms={"mask": masked_mean(errors.mean((1, 2, 3)), batch.present[:, 0])})
