"""The typical examples of a pose run, cut from the videos that the poses were tracked in."""

from functools import cache
from pathlib import Path, PurePosixPath

import numpy as np
from PIL import ImageDraw

from seqdis.cli.figures.style import colour_of, policy_titles
from seqdis.cli.own_times import unit_of
from seqdis.cli.report.examples import examples, origins_of
from seqdis.cli.report.markup import widget
from seqdis.cli.report.policies import by_share
from seqdis.cli.report.recordings import recordings
from seqdis.cli.report.reels import pack
from seqdis.core import InputError, Sequences
from seqdis.core.data.column_names import listed
from seqdis.core.data.sequences import Array
from seqdis.core.registry.listing import files_below
from seqdis.core.section import Section, Subject
from seqdis.data.readers.components import VIDEO_SUFFIXES
from seqdis.data.readers.id_spellings import spellings
from seqdis.data.readers.video.seeking import IndexedVideo

TITLE = "Source clips"

_SIDE = 128
_MOST_FRAMES = 24
_MARGIN = 1.6


def source_clips(subject: Subject) -> Section | None:
    if subject.videos is None:
        return None
    run, found = subject.run, subject.shared(recordings)
    if (body := run.description.body) is None or found is None:
        raise InputError(f"--videos shows policies of poses, but {run.path} has none.")
    if not subject.videos.is_dir():
        raise InputError(f"--videos: there is no folder '{subject.videos}'.")
    typical = subject.shared(examples)
    poses = body.to_points(typical.clips.select(range(len(typical.clips)), slice(_MOST_FRAMES)))
    videos = [file for file in files_below(subject.videos) if file.suffix.lower() in VIDEO_SUFFIXES]
    source = Path(run.config.data.source).name
    matched = [video_of(str(name), source, videos) for name in poses.ids]
    absent = dict.fromkeys(
        name for name, video in zip(poses.ids, matched, strict=True) if not video
    )
    if not any(matched):
        raise InputError(
            f"{subject.videos} has no video for {listed(absent)}. A video is named like its pose "
            "file, or like the part of that name before DLC."
        )
    shown = [(clip, video) for clip, video in enumerate(matched) if video]
    indexed = cache(IndexedVideo.of)
    films = [
        _film(indexed(video), poses.select([clip]), typical.policy[clip]) for clip, video in shown
    ]
    titles = policy_titles(run, found.segments.probability.shape[1], subject.findings)
    cards: dict[int, list[dict[str, object]]] = {}
    origins = origins_of(poses)
    for place, (clip, video) in enumerate(shown):
        example = {"clip": place, "sequence": video.name, "time": origins[clip][1], "about": {}}
        cards.setdefault(int(typical.policy[clip]), []).append(example)
    policies = [
        {"policy": policy, "title": titles[policy], "examples": cards[policy]}
        for policy in by_share(subject)
        if policy in cards
    ]
    text = "The same examples in the videos that they were tracked in, with their points marked."
    text += f" There is no video for {listed(absent)}." if absent else ""
    reel = pack(Sequences.from_arrays(films), run.description)
    return Section(title=TITLE, parts=[text, widget("cards", reel=reel, policies=policies)])


def video_of(sequence: str, source: str, videos: list[Path]) -> Path | None:
    """Find the video that is named like a sequence, or else like the file that holds it.

    Among videos of one name, the one that shares most folders with the sequence wins.
    """
    folders = set(PurePosixPath(sequence).parts)
    for name in (*spellings(sequence), *spellings(source)):
        if named := [video for video in videos if name in (video.name, video.stem)]:
            return max(named, key=lambda video: len(set(video.parts) & folders))
    return None


def _film(video: IndexedVideo, clip: Sequences, policy: int) -> Array:
    """Return (T, side, side, 3): the square that holds all of a clip's points."""
    assert clip.times is not None
    if clip.times.dtype.kind not in "iuf":
        raise InputError(f"The poses' times are not frames or seconds, so do not fit {video.path}.")
    in_seconds = unit_of(clip) or (clip.times % 1).any()
    numbers = video.numbers_at(clip.times) if in_seconds else clip.times.astype(int)
    points = clip.values.reshape(len(clip.values), len(clip.body_parts), -1)[..., :2]
    seen = points[np.isfinite(points).all(-1)]
    frames = []
    for picture, pose in zip(video.pictures(numbers), points, strict=True):
        bounds = seen if len(seen) else np.array([[0, 0], picture.size])
        side = max(_MARGIN * np.ptp(bounds, axis=0).max(), 16)
        corner = ((bounds.min(0) + bounds.max(0) - side) / 2).round()
        cut = picture.crop((*corner, *(corner + round(side)))).resize((_SIDE, _SIDE))
        for place in (pose[np.isfinite(pose).all(1)] - corner) * _SIDE / round(side):
            ImageDraw.Draw(cut).ellipse((*(place - 2), *(place + 2)), colour_of(policy), "white")
        frames.append(np.asarray(cut))
    return np.stack(frames)
