"""PDVAE for video: autoregressive frame prediction, conditioned on the policy and style."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor, nn

from seqdis.core import Batch, Fit, Losses, Objective, Stage, TrainConfig
from seqdis.core.data.batch import BatchSource
from seqdis.core.inference.simulator import Advance
from seqdis.core.reducer import batch_mean
from seqdis.core.refining.request import MAX_POLICIES
from seqdis.core.schedules import Piecewise
from seqdis.seqvae.fitted import store_with
from seqdis.seqvae.generators.video import training
from seqdis.seqvae.generators.video.flow import resized
from seqdis.seqvae.generators.video.pool import Pool
from seqdis.seqvae.generators.video.predictor import Predictor
from seqdis.seqvae.generators.video.rollout import Rollout
from seqdis.seqvae.pdvae.base import CODE_SIZE, ConditionalGenerator
from seqdis.seqvae.policies.features.motion import Motion
from seqdis.seqvae.policies.features.tracks import MAX_TRACKS
from seqdis.seqvae.policies.finder_model import FinderModel

_CLIP_FRAMES = 32
# A switch is rare below this share of what it would have if each frame drew its policy afresh.
_RARE = 0.01
_MEASURED_PAIRS, _MEASURED_VALUES = 512, 2**25
# The keys of `train` are set for windows of many frames. A step here predicts one for each row.
_STEPS_FACTOR, _ROWS_FACTOR, _RATE_FACTOR = 4, 2, 0.4
# An error in the flow adds up over a roll-out, so the rate ends in a long, low tail.
_RATES = (0, 0), (0.02, 1), (0.3, 1), (0.8, 0.15), (1, 0.005)
# Condition dropout: half of the clips get no style, so it is also inferred from past frames.
_STYLED_CLIPS, _GIVEN_LATENTS = 0.5, 0.7


class VideoPDVAE(ConditionalGenerator):
    """The finder labels each frame, and the predictor learns the next frame under its labels.

    Args:
        resolution: The most pixels along the longer side at which the predictor works.
        width: Channels of its network.

    Attributes:
        switches: How often training saw one policy follow another, frame by frame.
        pool: The roll-outs in training. A checkpoint holds them, and a finished run does not.
    """

    switches: Tensor

    def __init__(self, finder: FinderModel, *, resolution: int, width: int) -> None:
        super().__init__(finder)
        self.predictor = Predictor(
            finder.description,
            resolution=resolution,
            code=CODE_SIZE + 2 * finder.styles,
            width=width,
            objects=MAX_TRACKS,
        )
        self.register_buffer("switches", torch.zeros(MAX_POLICIES, MAX_POLICIES))
        self.pool: Pool | None = None
        store_with(self, pool=("pool", Pool))

    def start(self, context: Batch, *, temperature: float, style: Tensor | None = None) -> Advance:
        unset = context.values.new_full((len(context.values), self.finder.styles), torch.nan)
        given = _with_mask(unset if style is None else style)
        length = context.times.shape[1]
        context = context.steps(max(0, length - _CLIP_FRAMES), length)
        last = self.policy_path(context)[0][:, -1]
        rollout = Rollout(self.predictor, context.values, self._tracks(context), temperature)
        # At a switch that training hardly showed, the old motion would contradict the new policy.
        unseen = self.switches < self.switches.sum() * _RARE / self.policies**2
        unseen.fill_diagonal_(False)

        def advance(steps: int, policy: Tensor | None, inputs: Tensor | None) -> Tensor:
            nonlocal last
            frames = []
            for own in last.expand(steps, -1) if policy is None else policy.T:
                frames.append(rollout.step(self._code(own, given), unseen[last, own]))
                last = own
            return torch.stack(frames, 1)

        return advance

    def loss(self, batch: Batch) -> Losses:
        """Predict one frame of each window from its real past."""
        return self._step(self._pool_of(batch), batch.values.new_ones(()), fast=False)

    def stages(self, train: TrainConfig) -> Iterator[Stage | Fit]:
        yield from self.finder.stages(train)
        window = min(_CLIP_FRAMES, self.finder.description.length)
        rows, peak = _ROWS_FACTOR * train.batch_size, _RATE_FACTOR * train.learning_rate

        def loss(batch: Batch, progress: Tensor) -> Losses:
            if not self.training:
                return self.loss(batch)
            fresh = self._pool_of(batch)
            if self.pool is None:
                self.pool = fresh.select(torch.arange(rows).to(fresh.times) % len(fresh.times))
            self.pool = self.pool.to(progress.device)
            self._count_switches(fresh)
            training.refresh(self.pool, fresh)
            return self._step(self.pool, progress, train.accelerate)

        objective = Objective(
            loss=loss,
            parameters=[self.codebook, *self.predictor.parameters()],
            learning_rate=Piecewise(*((at, share * peak) for at, share in _RATES)),
            optimizer="muon",
            clip_norm=1.0,
        )
        yield Stage(
            name="generator",
            steps=_STEPS_FACTOR * train.steps,
            # A row starts, on average, a quarter of the way into its clip.
            batch_size=math.ceil(rows / max(1, 0.75 * (window - 1))),
            window=window,
            objectives=[objective],
            mark=self._labels,
            begin=self._measure,
            finish=lambda _: setattr(self, "pool", None),
        )

    def _step(self, pool: Pool, progress: Tensor, fast: bool) -> Losses:
        codes = self._code(pool.labels[..., 0].long(), pool.labels[..., 1:])
        with torch.autocast(progress.device.type, enabled=False):
            return training.step(self.predictor, pool, codes, progress, fast)

    def _code(self, policy: Tensor, style: Tensor) -> Tensor:
        return torch.cat([nn.functional.embedding(policy, self.codebook), style], -1)

    def _tracks(self, batch: Batch) -> Tensor:
        """Return (B, T, K, 3): the tracks of the objects that the policy features found."""
        if isinstance(features := self.finder.features, Motion):
            return features.tracks(batch)
        return batch.values.new_zeros(*batch.times.shape, 0, 3)

    def _labels(self, batch: Batch) -> Tensor:
        """Return (B, T, 1 + Z + 3K): the policy, the style and the objects' tracks."""
        policy, style = self._policy_and_style(batch)
        return torch.cat([policy[..., None].float(), style, self._tracks(batch).flatten(2)], 2)

    def _marks(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """Split what `_labels` gave."""
        marks = self._labels(batch) if batch.marks is None else batch.marks
        policy, style, tracks = marks.tensor_split([1, 1 + self.finder.styles], 2)
        tracks = tracks.where(batch.present[..., None], -1)
        return policy, style, tracks.unflatten(2, (tracks.shape[2] // 3, 3))

    @torch.no_grad()
    def _pool_of(self, batch: Batch) -> Pool:
        policy, style, tracks = self._marks(batch)
        given = torch.rand_like(style[:, :1]) < _GIVEN_LATENTS
        given &= torch.rand_like(policy[:, :1]) < _STYLED_CLIPS
        labels = torch.cat([policy, _with_mask(style.where(given, torch.nan))], 2)
        clips = resized(batch.values, self.predictor.size)
        return Pool.of(clips, labels, tracks, batch.lengths, self.predictor)

    def _count_switches(self, clips: Pool) -> None:
        every = torch.arange(len(self.switches), device=clips.labels.device)
        real = torch.arange(clips.labels.shape[1], device=every.device) < clips.lengths[:, None]
        policy = ((clips.labels[..., :1] == every) & real[..., None]).float()
        self.switches += batch_mean(policy[:, :-1].mT @ policy[:, 1:])

    def _measure(self, source: BatchSource) -> None:
        self.switches.zero_()
        affordable = _MEASURED_VALUES // (2 * self.predictor.median.numel())
        size = min(_MEASURED_PAIRS, max(16, affordable))
        batch = source.sample(size, 2)
        self.predictor.measure(batch.values[batch.lengths == batch.lengths.max()])
        self.predictor.dynamics.measure(self._marks(batch)[2])


def _with_mask(style: Tensor) -> Tensor:
    """Map a style (..., Z) to (..., 2Z): its latents, and which of them are not NaN."""
    return torch.cat([style.nan_to_num(), style.isfinite().float()], -1)
