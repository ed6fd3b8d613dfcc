"""MoCoGAN's two players as two objectives of one stage."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, softplus
from torch.optim.swa_utils import update_bn

from seqdis.core import (
    Batch,
    BatchSource,
    DataDescription,
    InputError,
    Losses,
    Model,
    Objective,
    Registry,
    Stage,
    TrainConfig,
)
from seqdis.core.schedules import Piecewise
from seqdis.seqvae.papers.clips import costs_by_clip, opening_clips
from seqdis.seqvae.papers.mocogan.components import MocoganConfig, UnlabelledMocoganConfig
from seqdis.seqvae.papers.mocogan.networks import Generator, ImageDiscriminator, VideoDiscriminator

_MEASURED_CLIPS, _MEASURED_BATCHES = 32, 8
_FRAMES_PER_CLIP = 4
# Clips of one category are more alike than any two real ones, and so need differ by less.
_MODE_SEEKING_WEIGHT, _TARGET_DIVERSITY, _MIN_DIFFERENCE = 3.0, 0.65, 1e-3
_IMAGE_R1_WEIGHT, _VIDEO_R1_WEIGHT, _CATEGORY_WEIGHT = 0.1, 0.4, 0.2


def r1_penalty(logits: Tensor, inputs: Tensor) -> Tensor:
    """R1 (Mescheder et al., 2018): the mean squared norm of an input's mean logit's gradient."""
    total = logits.reshape(len(inputs), -1).mean(1).sum()
    (gradient,) = torch.autograd.grad(total, inputs, create_graph=True)
    return gradient.square().sum() / len(inputs)


def mode_seeking_loss(generated: Tensor, real: Tensor) -> Tensor:
    """After Mao et al. (2019): penalise clips 0 and 1, 2 and 3, … if more alike than real ones."""

    def differences(clips: Tensor) -> Tensor:
        return (clips[:-1:2] - clips[1::2]).abs().flatten(2).mean(2) + _MIN_DIFFERENCE

    shortfall = (_TARGET_DIVERSITY * differences(real).mean() / differences(generated)).log()
    return _MODE_SEEKING_WEIGHT * shortfall.relu().sum() / max(shortfall.numel(), 1)


class Mocogan(Model):
    """A category plays the part of a policy, and the video discriminator's class head infers it.

    That head learns from the labels of real clips or, without labels, from the categories of
    generated ones (InfoGAN). It generates from noise alone, so it ignores a context.
    """

    def __init__(self, config: MocoganConfig, description: DataDescription, _: Registry) -> None:
        super().__init__()
        if description.kind != "video":
            raise InputError("MoCoGAN takes video, but the data is a series.")
        if isinstance(config, UnlabelledMocoganConfig):
            self.policies = config.policies
        elif len(description.classes) > 1:
            self.policies, self.reads_labels = len(description.classes), True
        else:
            raise InputError(
                "mocogan trains on labels, and needs one for each clip, of 2 to 64 classes. "
                "Without labels, train mocogan-unlabelled."
            )
        self.frames = min(config.frames, description.length)
        self.aided, self.smooth = config.aids, config.smooth
        self.generator = Generator(
            description.shape,
            categories=self.policies,
            content=config.content,
            motion=config.motion,
            width=config.width,
            conditioned=config.aids,
        )
        self.image_critic = ImageDiscriminator(description.shape, config.width, smooth=self.smooth)
        self.video_critic = VideoDiscriminator(
            description.shape, config.width, self.policies, frames=self.frames, smooth=self.smooth
        )

    def loss(self, batch: Batch) -> Losses:
        """Return the generator's losses."""
        clips, category = self._generated(batch)
        image, video, logits = self._discriminate(clips)
        terms = {
            "generator_image": softplus(-image).mean(),
            "generator_video": softplus(-video).mean(),
            "generator_category": cross_entropy(logits, category),
        }
        if self.aided:
            terms["generator_mode_seeking"] = mode_seeking_loss(
                clips, opening_clips(batch, self.frames)
            )
        weights = {"generator_category": _CATEGORY_WEIGHT} if self.smooth else {}
        return Losses(terms=terms, weights=weights)

    def critic_loss(self, batch: Batch) -> Losses:
        with torch.no_grad():
            clips, category = self._generated(batch)
        image, video, logits = self._discriminate(clips)
        penalised = self.smooth and torch.is_grad_enabled()
        real = opening_clips(batch, self.frames).requires_grad_(penalised)
        frames = self._random_frames(real)
        real_image, (real_video, real_logits) = self.image_critic(frames), self.video_critic(real)
        if self.reads_labels and batch.labels is not None:
            logits, category = real_logits, batch.labels
        terms = {
            "critic_image": softplus(-real_image).mean() + softplus(image).mean(),
            "critic_video": softplus(-real_video).mean() + softplus(video).mean(),
            "critic_category": cross_entropy(logits, category),
        }
        if penalised:
            terms["critic_image_r1"] = _IMAGE_R1_WEIGHT * r1_penalty(real_image, frames)
            terms["critic_video_r1"] = _VIDEO_R1_WEIGHT * r1_penalty(real_video, real)
        return Losses(terms=terms)

    def stages(self, train: TrainConfig) -> Sequence[Stage]:
        critics = [*self.image_critic.parameters(), *self.video_critic.parameters()]
        players = (self.critic_loss, critics), (self.loss, list(self.generator.parameters()))
        rate = train.learning_rate
        rates = Piecewise((0, rate), (0.5, rate), (1, rate / 20 if self.aided else rate))
        objectives = [
            Objective(
                loss=lambda batch, _, loss=loss: loss(batch),  # type: ignore[misc]
                parameters=parameters,
                learning_rate=rates,
                betas=(0.5, 0.999),
            )
            for loss, parameters in players
        ]
        stage = Stage(
            name="adversarial",
            steps=train.steps,
            # Batch norm cannot train on one value.
            batch_size=max(2, train.batch_size),
            window=self.frames,
            objectives=objectives,
            finish=self._update_batch_norm,
        )
        return [stage]

    @torch.no_grad()
    def _update_batch_norm(self, source: BatchSource) -> None:
        """Training leaves running norms that mix real and generated clips, and suit neither."""
        batches = (source.sample(_MEASURED_CLIPS, self.frames) for _ in range(_MEASURED_BATCHES))
        update_bn((opening_clips(batch, self.frames) for batch in batches), self.video_critic)

    def policy_costs(self, batch: Batch) -> Tensor:
        return costs_by_clip(batch, self.frames, lambda clips: self.video_critic(clips)[1])

    def policy_posterior(self, batch: Batch) -> Tensor:
        return (-self.policy_costs(batch).sum(1)).softmax(-1)

    def policy_path(self, batch: Batch) -> tuple[Tensor, Tensor]:
        probability = (-self.policy_costs(batch) * self.frames).softmax(-1)
        return probability.argmax(-1), probability

    def roll_out(
        self, context: Batch, steps: int, *, policy: Tensor | None, temperature: float
    ) -> Tensor:
        if policy is None:
            policy = self.policy_posterior(context).argmax(1, keepdim=True).expand(-1, steps)
        return self.generator(policy, temperature)

    def _generated(self, batch: Batch) -> tuple[Tensor, Tensor]:
        category = batch.labels if self.reads_labels else None
        if category is None:
            category = torch.randint_like(batch.lengths, self.policies)
        if self.aided:
            category = category[torch.arange(len(category), device=category.device) // 2]
        return self.generator(category[:, None].expand(-1, self.frames)), category

    def _discriminate(self, clips: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return self.image_critic(self._random_frames(clips)), *self.video_critic(clips)

    def _random_frames(self, clips: Tensor) -> Tensor:
        rows = torch.arange(len(clips), device=clips.device)
        rows = rows.repeat(_FRAMES_PER_CLIP if self.aided else 1)
        return clips[rows, torch.randint_like(rows, self.frames)]
