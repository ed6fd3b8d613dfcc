"""The subject's pose and displacement as the state, drawn back into the context's scene."""

from collections.abc import Callable, Iterator

import torch
from attrs import evolve
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from seqdis.core import Batch, DataDescription, Losses, Objective, Stage, TrainConfig
from seqdis.core.data.batch import BatchSource
from seqdis.core.reducer import masked_mean
from seqdis.core.schedules import Piecewise
from seqdis.seqvae.generators.followed_subject.appearance import Appearance, scene_of, spread
from seqdis.seqvae.generators.followed_subject.crops import CELLS, SPAN
from seqdis.seqvae.generators.followed_subject.follower import MAX_FRAMES, Follower
from seqdis.seqvae.generators.followed_subject.painter import POSE_SIZE, Painter
from seqdis.seqvae.generators.followed_subject.pictures import put_back
from seqdis.seqvae.generators.transition.view import View

_PAINTER_BATCH_FACTOR = 4
_MEASURED = 2048
_FRAMES_AT_ONCE = 64
# The painter learns to carry colours between frames up to this far apart.
_APART = 16
# Sampled poses are never quite those of the data.
_POSE_NOISE = 0.6
# In heights. A subject goes this far past a side before it comes back at the other.
_BEYOND = 0.25
# A mask that is in doubt is still drawn with an edge.
_CRISP = 2.0


class SubjectView(View):
    """A state is the step forward, the height, step down or turn, and the pose.

    Attributes:
        stand_in: The picture and mask of a training subject, who enters an empty context.
    """

    size = 2 + POSE_SIZE
    variation = 0.05
    fade_steps = 4
    mixup = 0.5
    remembered = 32
    reach = 2
    most_steps = MAX_FRAMES
    stand_in: Tensor

    def __init__(self, description: DataDescription, follower: Follower) -> None:
        super().__init__()
        # The finder owns it. In a tuple it is not stored a second time.
        self._borrowed = (follower,)
        self.painter = Painter()
        self.register_buffer("stand_in", torch.zeros(1, description.shape[0] + 1, CELLS, CELLS))

    @property
    def follower(self) -> Follower:
        return self._borrowed[0]

    def stages(self, train: TrainConfig) -> Iterator[Stage]:
        peak = train.learning_rate
        objective = Objective(
            loss=lambda batch, _: self._painting_loss(batch),
            parameters=list(self.painter.parameters()),
            learning_rate=Piecewise((0, 0), (0.05, peak), (0.4, peak), (1, peak / 30)),
        )
        yield Stage(
            name="painter",
            steps=train.steps,
            batch_size=_PAINTER_BATCH_FACTOR * train.batch_size,
            window=2,
            objectives=[objective],
            derive=self._pairs,
            most_derived=self.most_steps // 2,
            begin=self._measure,
        )

    def states(self, batch: Batch) -> Tensor:
        states = torch.full((*batch.times.shape, self.size), torch.nan, device=batch.times.device)
        for piece, crops in self.follower.crops(batch):
            upright = crops.rise if self.follower.grounded else crops.stride[:, 1]
            upright = crops.turning if self.follower.turns else upright
            posture = torch.cat([upright[:, None], self.painter.pose_of(crops.alpha)], 1)
            posture = posture.where(crops.whole[:, None], torch.nan)
            states[piece] = torch.cat([crops.stride[:, :1], posture], 1)
        return states

    def renderer(self, context: Batch) -> Callable[[Tensor], Tensor]:
        with torch.autocast(context.values.device.type, enabled=False):
            settings = [self._scene_and_subject(frames) for frames in context.values.float()]

        def render(states: Tensor) -> Tensor:
            clips = []
            with torch.autocast(states.device.type, enabled=False):
                for row, (scene, subject) in enumerate(settings):
                    frames = scene.expand(states.shape[1], -1, -1, -1)
                    if subject:
                        frames, moved = self._drawn(scene, subject, states[row].float())
                        settings[row] = scene, moved
                    clips.append(frames)
            return torch.stack(clips).clamp(0, 1)

        return render

    def _scene_and_subject(self, frames: Tensor) -> tuple[Tensor, Appearance | None]:
        track, shrink = self.follower.track(frames), int(self.follower.stride)
        scene = scene_of(frames, track, shrink)
        if track.there.any():
            return scene, Appearance.of(frames, track, shrink)
        return scene, self._entering() if self.follower.enters else None

    def _drawn(
        self, scene: Tensor, subject: Appearance, states: Tensor
    ) -> tuple[Tensor, Appearance]:
        """Return the frames of states (S, size), and the subject as they leave it."""
        shrink = int(self.follower.stride)
        angles = subject.angle + states[:, 1].cumsum(0) * self.follower.turns
        places = self._path(subject, states, angles, scene.new_tensor(scene.shape[:1:-1]) / shrink)
        side = scene.new_tensor([subject.heading, 1]) * SPAN * subject.size * shrink
        known, drawn = self.painter.pose_of(subject.alpha), []
        parts = (one.split(_FRAMES_AT_ONCE) for one in (places * shrink, angles, states[:, 2:]))
        for centre, angle, pose in zip(*parts, strict=True):
            count = len(pose)
            colours, logits = self.painter(
                pose, known.expand(count, -1), subject.colours.expand(count, -1, -1, -1)
            )
            figure = torch.cat([colours, (_CRISP * logits).sigmoid()], 1)
            figure = put_back(figure, centre, side.expand(count, 2), scene.shape[-2:], angle)
            drawn.append(scene.lerp(figure[:, :-1], figure[:, -1:].clamp(0, 1)))
        return torch.cat(drawn), evolve(subject, place=places[-1], angle=float(angles[-1]))

    def _path(self, subject: Appearance, states: Tensor, angles: Tensor, extent: Tensor) -> Tensor:
        """Return (S, 2) centres in a frame of this width and height."""
        if self.follower.turns:
            place, margin, walked = subject.place, subject.size / 2, []
            # It has nowhere to leave to, so it slides along the edge.
            for step in subject.size * states[:, :1] * torch.stack([angles.cos(), angles.sin()], 1):
                walked.append(place := (place + step).clamp(min=margin).minimum(extent - margin))
            return torch.stack(walked)
        steps = states[:, :2] * states.new_tensor([subject.heading, 1]) * subject.size
        margin = _BEYOND * subject.size
        start = subject.place.clamp(min=-margin).minimum(extent + margin)
        places = (start + steps.cumsum(0) + margin) % (extent + 2 * margin) - margin
        if self.follower.grounded:
            places[:, 1] = subject.ground - steps[:, 1]
        return places

    def _entering(self) -> Appearance:
        size, _, ground = self.follower.usual.tolist()
        return Appearance(
            colours=self.stand_in[:, :-1],
            alpha=self.stand_in[:, -1:],
            place=self.stand_in.new_tensor([0, ground - size / 2]),
            size=size,
            ground=ground,
            heading=1,
        )

    def _pairs(self, batch: Batch) -> Batch:
        """Pair each whole picture with another of the same subject, as a sequence of two steps."""
        pairs = []
        for _, crops in self.follower.crops(batch):
            own = torch.cat([spread(crops.colours, crops.alpha), crops.alpha], 1)[crops.whole]
            steps = torch.arange(len(own), device=own.device)
            # Nothing is random here: a resumed run must pair the same.
            other = (steps + 7 * steps % (2 * _APART + 1) - _APART) % max(1, len(own))
            pairs.append(torch.stack([own[other], own], 1).half())
        return Batch.of(torch.cat(pairs))

    def _measure(self, source: BatchSource) -> None:
        pictures = source.sample(_MEASURED, 1).values[:, 0].float()
        self.painter.measure(pictures[:, -1:])
        self.stand_in.copy_(pictures[self.painter.pose_of(pictures[:, -1:]).norm(dim=1).argmin()])

    def _painting_loss(self, batch: Batch) -> Losses:
        known, wanted = batch.values.float().unbind(1)
        alpha, pose = wanted[:, -1:], self.painter.pose_of(wanted[:, -1:])
        colours, logits = self.painter(
            pose + _POSE_NOISE * torch.rand_like(pose[:, :1]) * torch.randn_like(pose),
            self.painter.pose_of(known[:, -1:]),
            known[:, :-1],
        )
        errors = {
            "silhouette": binary_cross_entropy_with_logits(logits, alpha, reduction="none"),
            "colours": (colours - wanted[:, :-1]).abs() * alpha,
        }
        present = batch.present[:, 0]
        return Losses(
            terms={name: masked_mean(one.mean((1, 2, 3)), present) for name, one in errors.items()},
            weights={"silhouette": 10.0, "colours": 30.0},
        )
