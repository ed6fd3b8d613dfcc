"""Rendering the steps of recordings as frames: their video, their skeleton or their curves."""

import functools
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import numpy as np
from attrs import Factory, field, frozen
from PIL import Image, ImageDraw, ImageOps

from seqdis.cli.figures.style import FAINT, GREY, INK, short
from seqdis.cli.times import unit_of
from seqdis.core import DataDescription, InputError, Sequences
from seqdis.core.data.column_names import listed
from seqdis.core.data.on_disk import read_rows
from seqdis.core.data.sequences import Array
from seqdis.core.registry.listing import files_below
from seqdis.data.readers.components import VIDEO_SUFFIXES
from seqdis.data.readers.id_spellings import spellings
from seqdis.data.readers.video.seeking import IndexedVideo
from seqdis.data.writers.films import MARGIN, font, picture_of
from seqdis.data.writers.skeletons import Camera, Skeleton, Track

Size = tuple[int, int]

# In body lengths. In a larger arena the animal would be a speck, so the camera follows it.
_WIDEST_ARENA, _FOLLOWED_VIEW = 25, 10
_MAX_CURVES, _CURVE_STEPS = 6, 300
_CURVE_DEVIATIONS = 3
HEADER_HEIGHT = 40


@frozen(kw_only=True, eq=False)
class Footage:
    """Recordings, and by its index the video file of each that has one."""

    sequences: Sequences
    description: DataDescription
    videos: dict[int, Path]
    _indexed: dict[Path, IndexedVideo] = field(init=False, default=Factory(dict))

    def video_at(self, row: int) -> IndexedVideo | None:
        path = self.videos.get(int(self.sequences.owners(np.array(row))))
        if path and path not in self._indexed:
            self._indexed[path] = IndexedVideo.of(path)
        return self._indexed[path] if path else None

    def proportions(self, row: int) -> float:
        """Return the height of a whole view, as a share of its width."""
        if video := self.video_at(row):
            return video.size[1] / video.size[0]
        if self.sequences.kind == "video":
            return self.sequences.values.shape[1] / self.sequences.values.shape[2]
        return 0.75 if self.description.body else 0.5

    def pictures(self, rows: Array, size: Size, onset: int | None = None) -> Iterator[Image.Image]:
        """Draw rising rows of one sequence. A pose is cropped and faces up at `rows[onset]`."""
        body, video = self.description.body, self.video_at(rows[0])
        if body:
            skeleton = Skeleton.of(np.reshape(body.shape, (-1, 2)) @ [1, 1j])
            owner = self.sequences.owners(rows[:1])
            track = Track.of(
                body.to_points(self.sequences.take(rows, np.array([len(rows)]), owner))
            )
            camera = None if onset is None else track.following(skeleton.view, onset)
            if video is None:
                return track.pictures(skeleton, camera or _whole_arena(track, size), size)
            # Points in 3D are not in any camera's pixels.
            if not body.has_height:
                return _marked(video, self._numbers(video, rows), track, skeleton, camera, size)
        if video:
            pictures = video.pictures(self._numbers(video, rows), _fitting(video, size))
        elif self.sequences.kind == "video":
            pictures = (picture_of(read_rows(self.sequences.values, row)) for row in rows)
        else:
            return self._curves(rows, size, scrolling=onset is None)
        return (ImageOps.pad(picture.convert("RGB"), size) for picture in pictures)

    @functools.cached_property
    def _times(self) -> tuple[Array, bool]:
        """Each step's frame number, or else its seconds, and whether they are seconds."""
        sequences, times = self.sequences, self.sequences.step_times
        if times.dtype.kind in "mM":
            elapsed = times - times[sequences.starts].repeat(sequences.lengths)
            return elapsed / np.timedelta64(1, "s"), True
        own = times if sequences.own_times is None else sequences.own_times
        if own.dtype.kind not in "iuf":
            raise InputError("The times of the data are text, so they do not fit a video.")
        return times, bool(unit_of(sequences) or (own % 1).any())

    def _numbers(self, video: IndexedVideo, rows: Array) -> Array:
        times, in_seconds = self._times
        own = read_rows(times, rows)
        numbers = video.numbers_at(own) if in_seconds else own.round().astype(int)
        if numbers[-1] >= len(video.seconds):
            name = self.sequences.ids[self.sequences.owners(rows[-1])]
            raise InputError(
                f"{video.path} has {len(video.seconds):,} frames, and ends before '{name}' does, "
                f"which reaches {own[-1]:g}{' s' * in_seconds}. Is it that recording's video?"
            )
        return numbers

    def _curves(self, rows: Array, size: Size, *, scrolling: bool) -> Iterator[Image.Image]:
        """Draw the first channels up to the present step, each on the scale of all the data."""
        names, (width, height) = self.sequences.channel_names[:_MAX_CURVES], size
        count, lane = len(names), height / len(names)
        span = min(_CURVE_STEPS, len(rows)) if scrolling else len(rows)
        offset, scale = self.description.offset[:count], self.description.scale[:count]
        pen = ImageDraw.Draw(page := Image.new("RGB", size, "white"))
        for channel, name in enumerate(names):
            pen.line((0, lane * (channel + 1), width, lane * (channel + 1)), FAINT)
            pen.text((5, lane * channel + 3), short(name), GREY, font(13 if scrolling else 9))
        values = read_rows(self.sequences.values[:, :count], rows)
        levels = ((values - offset) / scale / _CURVE_DEVIATIONS).clip(-1, 1)
        points = np.empty((count, span, 2))
        points[..., 0], heights = (
            np.arange(span) * width / span,
            np.arange(count) + 0.5 - levels / 2,
        )
        for step in range(len(rows)):
            shown = lane * heights[max(0, step + 1 - span) : step + 1].T
            points[:, : shown.shape[1], 1] = shown
            pen = ImageDraw.Draw(picture := page.copy())
            for curve in points[:, : shown.shape[1]]:
                pen.line(curve[np.isfinite(curve[:, 1])].ravel().tolist(), INK)
            yield picture


def draw_header(pen: ImageDraw.ImageDraw, title: str, colour: str) -> None:
    pen.rectangle((MARGIN, 11, MARGIN + 18, 29), colour)
    pen.text((MARGIN + 26, 20), title, INK, font(18), "lm")


def _whole_arena(track: Track, size: Size) -> Camera:
    low, high = np.quantile([track.centres.real, track.centres.imag], [0.001, 0.999], axis=1)
    width, height = high - low + 3 * track.length
    side = max(width, height * size[0] / size[1] / track.share_from_above)
    if side > _WIDEST_ARENA * track.length:
        return track.following(_FOLLOWED_VIEW)
    return Camera(centres=np.full(len(track.centres), complex(*(low + high) / 2)), side=side)


def _fitting(video: IndexedVideo, size: Size) -> float:
    return min(size[0] / video.size[0], size[1] / video.size[1])


def _marked(
    video: IndexedVideo,
    numbers: Array,
    track: Track,
    skeleton: Skeleton,
    camera: Camera | None,
    size: Size,
) -> Iterator[Image.Image]:
    """Draw the points on the video's frames, which a camera crops."""
    width, height = video.size
    outside = (track.centres.real > 1.05 * width) | (track.centres.imag > 1.05 * height)
    if outside.mean() > 0.5:
        raise InputError(
            f"{video.path} is {width}×{height}, and most of its poses lie outside that. "
            "Give the video that they were tracked in, at its own size."
        )
    middle = np.full(len(numbers), complex(width, height) / 2)
    view = camera or Camera(centres=middle, side=max(width, height * size[0] / size[1]))
    scale = min(1, size[0] / view.side) if camera else _fitting(video, size)
    radius = np.clip(track.length / view.side * size[0] / 28, 2, 5)
    for step, frame in enumerate(video.pictures(numbers, scale)):
        picture = view.crop(frame, scale, step, size) if camera else ImageOps.pad(frame, size)
        skeleton.draw(picture, view.pixels(track.points[step], step, size), radius, "white")
        yield picture


def find_videos(
    sequences: Sequences, source: Path, place: Path | None
) -> tuple[dict[int, Path], list[str]]:
    """Find each sequence's video. Data that was read from video files is its own."""
    asked, place = place is not None, place or source
    if asked and not place.exists():
        raise InputError(f"--videos: there is no folder or file '{place}'.")
    if not asked and sequences.kind != "video":
        return {}, []
    files = files_below(place) if place.is_dir() else [place] * place.is_file()
    files = [file for file in files if file.suffix.lower() in VIDEO_SUFFIXES]
    matched = [video_of(str(name), source.name, files) for name in sequences.ids]
    if place.is_file() and files and len(sequences) == 1:
        matched = [place]
    found = {index: video for index, video in enumerate(matched) if video}
    absent = listed(dict.fromkeys(np.delete(sequences.ids, list(found))))
    if asked and not found:
        raise InputError(
            f"{place} has no video for {absent}. A video is named like its recording's file, "
            "or like the part of that name before DLC."
        )
    notice = f"Drawn without a video, because {place} has none: {absent}."
    return found, [notice] if asked and absent else []


def video_of(sequence: str, source: str, videos: list[Path]) -> Path | None:
    """Find the video that is named like a sequence, or else like the file that holds it.

    Among videos of one name, the one that shares most folders with the sequence wins.
    """
    folders = set(PurePosixPath(sequence).parts)
    for name in (*spellings(sequence), *spellings(source)):
        if named := [video for video in videos if name in (video.name, video.stem)]:
            return max(named, key=lambda video: len(set(video.parts) & folders))
    return None
