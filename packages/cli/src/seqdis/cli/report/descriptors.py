"""Descriptors: summary statistics of a stretch of data that can be put in words."""

import warnings

import numpy as np
from attrs import evolve, frozen

from seqdis.cli.figures.style import short
from seqdis.core import DataDescription, Sequences
from seqdis.core.data.partners import RELATIONS, Relation
from seqdis.core.data.poses import BodyFrame
from seqdis.core.data.sequences import Array

_SIDE = 32
# In deviations of a channel.
_PLAIN = 0.1


@frozen(kw_only=True)
class Descriptor:
    """One measure.

    Attributes:
        family: Descriptors of one family, or of one `subject`, tend to say the same.
        words: For a high value and for a low one.
        signed: Whether the words are two directions, and 0 is neither.
        channel: The channel of a series that it measures.
        weight: Below 1, it is reported only after descriptors that differ less.
        least: A difference this large is plain to see in a curve.
    """

    family: str
    words: tuple[str, str]
    subject: str = ""
    unit: str = ""
    signed: bool = False
    channel: int | None = None
    weight: float = 1
    least: float = 0

    def compared(self, own: float, other: float) -> str:
        """Say how `own` differs from `other`, as "nose higher"."""
        own, other = float(own), float(other)
        if not self.signed:
            said = self.words[own < other]
        elif abs(own) > 4 * abs(other) or (own * other < 0 and 4 * abs(own) > abs(other)):
            said = self.words[own < 0]
        elif abs(own) > abs(other):
            said = f"{self.words[own < 0]} more"
        else:
            said = f"{self.words[other < 0]} less"
        return f"{self.subject} {said}".strip()


Measures = list[tuple[Descriptor, Array]]


def measured(
    sequences: Sequences, description: DataDescription, firsts: Array, sizes: Array
) -> tuple[list[Descriptor], Array]:
    """Return F descriptors, and their values (M, F) in M stretches. NaN is not measurable."""
    within = np.arange(max(sizes.max(), 3))
    rows = firsts[:, None] + np.minimum(within, sizes[:, None] - 1)
    clips = sequences.values[rows]
    clips = _small_greys(clips) if sequences.kind == "video" else clips.astype(float)
    clips[within >= sizes[:, None]] = np.nan
    rate, pace = (description.rate, "a second") if description.rate else (1, "a step")
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        if sequences.kind == "video":
            measures = _of_video(clips, description.wraps, rate, pace)
        elif description.body:
            measures = _of_poses(clips, sizes, description.body, rate, pace)
            if sequences.others is not None:
                around = description.body.surroundings(sequences, rows.ravel()).T[:RELATIONS]
                measures += _of_partners(clips, Relation(*around.reshape(-1, *rows.shape)))
        else:
            measures = _of_series(clips, sequences.channel_names, description.scale, rate, pace)
    return [descriptor for descriptor, _ in measures], np.stack(
        [values for _, values in measures], 1
    )


def _of_series(
    clips: Array, names: tuple[str, ...], scale: tuple[float, ...], rate: float, pace: str
) -> Measures:
    steps = np.diff(clips, axis=1) * rate
    kinds = (
        ("level", ("higher", "lower"), "", 1, np.nanmean(clips, 1)),
        ("trend", ("rising", "falling"), pace, rate / clips.shape[1], np.nanmean(steps, 1)),
        ("change", ("changing faster", "steadier"), pace, rate / 4, np.nanmean(abs(steps), 1)),
        ("change", ("swinging wider", "swinging less"), "", 1, np.nanstd(clips, 1)),
    )
    return [
        (
            Descriptor(
                family=family,
                words=words,
                subject=short(name),
                unit=unit,
                signed=family == "trend",
                channel=channel,
                least=_PLAIN * scale[channel] * factor,
            ),
            values[:, channel],
        )
        for family, words, unit, factor, values in kinds
        for channel, name in enumerate(names)
    ]


def _of_poses(clips: Array, sizes: Array, body: BodyFrame, rate: float, pace: str) -> Measures:
    """Left and right are the animal's own."""
    count, length, speed = len(body.parts), "body lengths", f"body lengths {pace}"
    forward, sideways = clips[..., : 2 * count : 2], -body.left * clips[..., 1 : 2 * count : 2]
    heights, turning = clips[..., 2 * count : -3], -body.left * np.degrees(clips[..., -1]) * rate
    axes = np.stack([forward, sideways, *[heights] * body.has_height])
    front, back = body.parts.index(body.front), body.parts.index(body.back)
    spin = Descriptor(
        family="turning", words=("turning more", "turning less"), unit=f"degrees {pace}"
    )
    whole = (
        (
            Descriptor(family="speed", words=("faster", "slower"), unit=speed),
            np.hypot(clips[..., -3], clips[..., -2]) * rate,
        ),
        (spin, abs(turning)),
        (evolve(spin, words=("turning right", "turning left"), signed=True), turning),
        (
            Descriptor(family="reach", words=("body longer", "body shorter"), unit=length),
            forward[..., front] - forward[..., back],
        ),
    )
    motion = np.linalg.norm(np.diff(axes, axis=2), axis=0) * rate
    seen = 100 * np.isfinite(forward).sum(1) / sizes[:, None]
    by_part = (
        ("height", ("higher", "lower"), length, np.nanmean(heights, 1)),
        ("reach", ("further forward", "further back"), length, np.nanmean(forward, 1)),
        ("side", ("further right", "further left"), length, np.nanmean(sideways, 1)),
        ("motion", ("moving more", "stiller"), speed, np.nanmean(motion, 1)),
        ("sight", ("seen more often", "lost more often"), "% of steps seen", seen),
    )
    return [(descriptor, np.nanmean(values, 1)) for descriptor, values in whole] + [
        (Descriptor(family=family, words=words, subject=short(part), unit=unit), own)
        for family, words, unit, values in by_part
        for part, own in zip(body.parts, values.T, strict=False)
    ]


def _of_partners(clips: Array, other: Relation[Array]) -> Measures:
    """Directions are cosines, so they do not depend on the speed. The policies rest on these."""
    towards, heading = (
        other.forward + 1j * other.sideways,
        other.heading_cos + 1j * other.heading_sin,
    )
    velocity = clips[..., -3] + 1j * clips[..., -2]
    course = velocity / np.nanmean(abs(velocity), 1, keepdims=True)
    cosine, apart = "as a cosine", np.nanmean(np.sinh(other.distance), 1)
    radial = np.nanmean(course * towards.conj(), 1)
    along, behind = (np.nanmean(way * heading.conj(), 1).real for way in (course, towards))
    rows = (
        ("approach", ("closing", "retreating"), cosine, radial.real),
        ("company", ("going its way", "going against it"), cosine, along),
        ("aspect", ("from behind", "from the front"), cosine, behind),
        ("distance", ("further apart", "closer together"), "body lengths", apart),
        ("circling", ("circling more", "circling less"), "of its motion", abs(radial.imag)),
    )
    return [
        (Descriptor(family=family, words=words, unit=unit, signed=unit == cosine, weight=2), values)
        for family, words, unit, values in rows
    ]


def _of_video(clips: Array, wraps: bool, rate: float, pace: str) -> Measures:
    """The motion is where the picture changes. A high power ignores noise, and a median a jump."""

    def shortest(way: Array) -> Array:
        return (way + 50) % 100 - 50 if wraps else way

    change = np.diff(clips, axis=1)
    places, spreads = [], []
    for other_axis in (2, 3):
        weights = np.square(np.square(change)).sum(other_axis)
        weights /= weights.sum(-1, keepdims=True)
        grid = 100 * (np.arange(weights.shape[-1]) + 0.5) / weights.shape[-1]
        on_a_ring = np.angle(weights @ np.exp(2j * np.pi * grid / 100)) * 50 / np.pi % 100
        places.append(on_a_ring if wraps else weights @ grid)
        apart = shortest(grid - places[-1][..., None])
        spreads.append(np.sqrt((weights * np.square(apart)).sum(-1)))
    across, down = (shortest(np.diff(place, axis=1)) * rate for place in places)
    size, speed, light = "% of the frame", f"% of the frame {pace}", "% of white"
    # The light is more often the scene's than the behaviour's.
    scene = Descriptor(family="light", words=("brighter", "darker"), unit=light, weight=0.3)
    rows = (
        ("drift", ("moving right", "moving left"), speed, True, across),
        ("drift", ("moving down", "moving up"), speed, True, down),
        ("speed", ("faster sideways", "slower sideways"), speed, False, abs(across)),
        ("speed", ("faster up and down", "slower up and down"), speed, False, abs(down)),
        ("extent", ("wider motion", "narrower motion"), size, False, spreads[0]),
        ("extent", ("taller motion", "flatter motion"), size, False, spreads[1]),
        ("place", ("motion lower down", "motion higher up"), size, False, places[1]),
        ("change", ("more change", "less change"), light, False, abs(change).mean((2, 3))),
        ("fade", ("brightening", "darkening"), light, True, change.mean((2, 3))),
    )
    return [
        (Descriptor(family=family, words=words, unit=unit, signed=signed), np.nanmedian(values, 1))
        for family, words, unit, signed, values in rows
    ] + [(scene, np.nanmean(clips.mean((2, 3)), 1))]


def _small_greys(clips: Array) -> Array:
    """Return (M, T, h, w) from 0 to 100."""
    every = -(-max(clips.shape[2:4]) // _SIDE)
    small = clips[:, :, ::every, ::every].astype(np.float32)
    return small.reshape(*small.shape[:4], -1).mean(-1) * (
        100 / 255 if clips.dtype == np.uint8 else 100
    )
