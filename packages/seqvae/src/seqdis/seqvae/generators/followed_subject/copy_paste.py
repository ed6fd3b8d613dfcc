"""Copy-paste augmentation: travelling subjects before any background, with known masks.

In these clips a subject also treads on the spot or holds part of itself still, so that the median
has it.
"""

import torch
from attrs import frozen
from torch import Tensor
from torch.nn.functional import interpolate, pad

from seqdis.seqvae.generators.followed_subject.pictures import cut_out
from seqdis.seqvae.generators.followed_subject.scene import Masks

FRAMES, CELLS = 5, 48
# The median fails on a subject that stays in place. This share of clips has one, and of those this
# share is frozen. The third share stoops, and so leaves behind what the median has of it.
_STAYS, _FREEZES, _STOOPS = 0.35, 0.6, 0.2
# This share of subjects wears something that differs from the scene by at most this much.
_BLENDS_IN, _FAINT_SHADE = 0.3, 0.2
# So many times, this share of subjects gains a limb. In heights, and in radians a frame.
_LIMBS, _WAVES, _LONGEST_LIMB, _WIDEST_LIMB, _WIDEST_SWING = 2, 0.3, 0.5, 0.1, 0.4
# A long clip's median is the bare scene, a scene may be empty, and sensors add noise.
_KNOWS_BACKGROUND, _EMPTY, _MAX_NOISE = 0.35, 0.08, 0.02


def cutouts(frames: Tensor, masks: Masks, every: int) -> Tensor:
    """Return (N, FRAMES, 2C + 2, CELLS, CELLS), one for each `every` frames of a piece.

    The planes are the subject's colours and mask, some background, and one that starts with
    the subject's x and y.
    """
    whole, device = torch.as_tensor(masks.whole), frames.device
    firsts = torch.arange(0, len(frames), every)
    steps = (firsts[:, None] + torch.arange(FRAMES)).clamp(max=len(frames) - 1)
    steps = steps[whole[steps].all(1)].flatten()
    planes = 2 * frames.shape[1] + 2
    if not len(steps):
        return frames.new_zeros(0, FRAMES, planes, CELLS, CELLS)
    centre = torch.as_tensor(masks.blobs.centre, dtype=torch.float32)[steps].to(device)
    alpha = torch.as_tensor(masks.blobs.alpha)[steps, None].to(device)
    side = torch.full_like(centre, CELLS)
    subject = cut_out(torch.cat([frames[steps], alpha], 1), centre.round(), side, CELLS)
    # Nothing is random here: a resumed run must cut the same. The golden ratio spreads the patches.
    spread = steps[:, None].to(device) * centre.new_tensor([0.618, 0.414]) % 1
    extent = centre.new_tensor([frames.shape[-1], frames.shape[-2]])
    side = side.minimum(extent)
    corner = (spread * (extent - side)).round()
    backgrounds = masks.background.expand(len(steps), -1, -1, -1)
    behind = cut_out(backgrounds, corner + side / 2, side, CELLS)
    place = pad(centre.round(), (0, CELLS**2 - 2)).view(-1, 1, CELLS, CELLS)
    return torch.cat([subject, behind, place], 1).unflatten(0, (-1, FRAMES))


def pasted(cut: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """From `cutouts`, return a frame, the one next to it, their median, and its mask."""
    colours, draws = cut.shape[2] // 2 - 1, _Draws(len(cut), cut.device)
    subject, behind, place = cut.float().split([colours + 1, colours, 1], 2)
    stays = draws.happens(_STAYS)
    moved, at_end = _placed(subject, place[:, :, 0, 0, :2], stays, draws)
    alpha = moved[:, :, -1:] * ~draws.happens(_EMPTY)
    paint = _recoloured(moved[:, :, :-1], draws)
    background = _background(behind[:, :1], draws)
    paint = _blended_in(paint, background, draws)
    noise = _MAX_NOISE * draws.amount().square() * torch.randn_like(paint)
    frames = (background.lerp(paint, alpha) + noise).clamp(0, 1)
    median = background.where(draws.happens(_KNOWS_BACKGROUND) & ~stays, _median(frames))
    frames, alpha = (one.where(at_end, one.roll(2, 1)) for one in (frames, alpha))
    return frames[:, -1], frames[:, -2], median[:, 0], alpha[:, -1]


@frozen
class _Draws:
    """Draws from 0 to 1, for each of `size` clips."""

    size: int
    device: torch.device

    def chance(self, *shape: int) -> Tensor:
        return torch.rand(self.size, *shape, device=self.device)

    def amount(self) -> Tensor:
        return self.chance(1, 1, 1, 1)

    def happens(self, share: float) -> Tensor:
        return self.amount() < share


def _placed(subject: Tensor, places: Tensor, stays: Tensor, draws: _Draws) -> tuple[Tensor, Tensor]:
    """Pose, size and move the subjects. Also return which are shown in their last frames."""
    chance, happens = draws.chance, draws.happens
    still = _clouds(chance(1, 3, 2)) > 0.35
    subject = subject[:, :1].where(still & stays & happens(_FREEZES), subject)
    height = _size(subject)
    for _ in range(_LIMBS):
        subject = _with_limb(subject, height).where(happens(_WAVES), subject)
    path = (places - places[:, 2:3]) * (0.4 + chance(1, 1))
    centre = CELLS / 2 - path * ~stays[..., 0, 0] + (chance(1, 2) - 0.5) * CELLS * 0.5
    side = CELLS * (0.6 * (chance(1, 1) - 0.5) + 0.2 * (chance(1, 2) - 0.5)).exp()
    side = torch.cat([side[..., :1] * (chance(1, 1) - 0.5).sign(), side[..., 1:]], -1)
    # A context's last frame is at one end of the frames that its median has.
    at_end, steps = happens(0.6), torch.arange(FRAMES, device=draws.device)[:, None, None, None]
    shown = (steps >= FRAMES - 2).where(at_end, (steps == 1) | (steps == 2))
    stoop = chance(1, 1) * (shown & happens(_STOOPS))[..., 0, 0]
    side = side * torch.cat([1 - stoop / 3, 1 + stoop], -1)
    centre = centre - pad(stoop, (1, 0)) * height[..., 0, 0] / 2
    moved = cut_out(subject.flatten(0, 1), centre.flatten(0, 1), side.flatten(0, 1), CELLS)
    return moved.unflatten(0, (-1, FRAMES)), at_end


def _recoloured(paint: Tensor, draws: _Draws) -> Tensor:
    paint = paint.lerp(paint.roll(1, 2), draws.amount() * draws.happens(0.5))
    paint = paint * (0.7 + 0.6 * draws.amount())
    return paint + 0.2 * (draws.chance(1, paint.shape[2], 1, 1) - 0.5)


def _background(behind: Tensor, draws: _Draws) -> Tensor:
    """A collection may have few scenes, and a new one must not look like a subject."""
    own = behind + 0.15 * (draws.amount() - 0.5)
    level = own.mean((-2, -1), keepdim=True)
    light, contrast, cloudiness = draws.chance(3, 1, 1, 1).split(1, 1)
    turned = level * (0.4 + 0.8 * light) + (own - level).mT * 5 * (contrast - 0.5)
    kept = draws.happens(0.6)
    own = own.where(kept, turned + 0.5 * (_clouds(draws.chance(1, 6, 6)) - 0.5) * cloudiness)
    return own.where(draws.happens(0.5), own.roll(1, 0).flip(-1)).clamp(0, 1)


def _blended_in(paint: Tensor, background: Tensor, draws: _Draws) -> Tensor:
    """Give patches of some subjects nearly the colour of their scene, as clothes may have."""
    shade = _FAINT_SHADE * (2 * draws.amount() - 1) + background.mean((-2, -1), keepdim=True)
    faint = (_clouds(draws.chance(1, 4, 2)) > 0.5) & draws.happens(_BLENDS_IN)
    return paint.lerp(shade, faint * (0.7 + 0.3 * draws.amount()))


def _size(subject: Tensor) -> Tensor:
    """Return (N, 1, 1, 1, 1): each subject's height in cells, or its width if that is more."""
    solid = subject[:, 0, -1] > 0.5
    return solid.any(1).sum(1).maximum(solid.any(2).sum(1)).view(-1, 1, 1, 1, 1)


def _with_limb(subject: Tensor, height: Tensor) -> Tensor:
    """Give subjects (N, FRAMES, C + 1, CELLS, CELLS) a thin part that swings, in their own colour.

    Those that travel keep their limbs close, but one that stays in place may reach out.
    """
    size, device = len(subject), subject.device
    first = subject[:, 0].flatten(2)
    chosen = (first[:, -1] * torch.rand_like(first[:, -1])).argmax(1)
    colour = first[torch.arange(size, device=device), :, chosen][:, None, :, None, None]
    angle, swing, length, width = torch.rand(4, size, 1, 1, 1, 1, device=device)
    steps = torch.arange(FRAMES, device=device)[:, None, None, None]
    angle = 2 * torch.pi * angle + _WIDEST_SWING * (2 * swing - 1) * steps
    cells, joint = torch.arange(CELLS, device=device), chosen.view(-1, 1, 1, 1, 1)
    x, y = cells - joint % CELLS, cells[:, None] - joint // CELLS
    along = (x * angle.cos() + y * angle.sin()).clamp(min=0)
    along = along.minimum(height * _LONGEST_LIMB * (1 + length) / 2)
    apart = torch.hypot(x - along * angle.cos(), y - along * angle.sin())
    limb = (height * _WIDEST_LIMB * (1 + width) / 4 + 0.5 - apart).clamp(0, 1)
    behind = limb * (1 - subject[:, :, -1:])
    return subject.lerp(colour, behind)


def _clouds(coarse: Tensor) -> Tensor:
    return interpolate(coarse, (CELLS, CELLS), mode="bilinear")[:, None]


def _median(frames: Tensor) -> Tensor:
    """The median of five, without the cost of a sort."""
    a, b, c, d, e = frames.split(1, 1)
    low, high = a.minimum(b).maximum(c.minimum(d)), a.maximum(b).minimum(c.maximum(d))
    return e.clamp(low.minimum(high), low.maximum(high))
