"""The typical examples of a pose run, cut from the videos that the poses were tracked in."""

from pathlib import Path

import numpy as np

from seqdis.cli.figures.style import policy_titles
from seqdis.cli.films.footage import Footage, find_videos
from seqdis.cli.report.examples import examples, origins_of
from seqdis.cli.report.markup import widget
from seqdis.cli.report.media import pack
from seqdis.cli.report.policies import by_share
from seqdis.cli.report.recordings import recordings
from seqdis.core import InputError, Sequences
from seqdis.core.data.column_names import listed
from seqdis.core.data.sequences import Array
from seqdis.core.section import Section, Subject

TITLE = "Source clips"

_SIZE = 128, 128
_MAX_FRAMES = 24


def source_clips(subject: Subject) -> Section | None:
    if subject.videos is None:
        return None
    run, found = subject.run, subject.shared(recordings)
    if run.description.body is None or found is None:
        raise InputError(f"--videos shows policies of poses, but {run.path} has none.")
    typical = subject.shared(examples)
    poses = typical.clips.select(range(len(typical.clips)), slice(_MAX_FRAMES))
    videos, _ = find_videos(poses, Path(run.config.data.source), subject.videos)
    titles = policy_titles(run, found.segments.policies, subject.findings)
    footage = Footage(sequences=poses, description=run.description, videos=videos)
    cards: dict[int, list[dict[str, object]]] = {}
    films, origins = list[Array](), origins_of(poses)
    for clip, video in videos.items():
        example = {"clip": len(films), "sequence": video.name, "time": origins[clip][1]}
        cards.setdefault(int(typical.policy[clip]), []).append(example | {"about": {}})
        rows = poses.starts[clip] + np.arange(poses.lengths[clip])
        films.append(np.array(list(footage.pictures(rows, _SIZE, onset=0))))
    policies = [
        {"policy": policy, "title": titles[policy], "examples": cards[policy]}
        for policy in by_share(subject)
        if policy in cards
    ]
    absent = dict.fromkeys(np.delete(poses.ids, list(videos)))
    text = "The same examples in the videos that they were tracked in."
    text += f" There is no video for {listed(absent)}." if absent else ""
    media = pack(Sequences.from_arrays(films), run.description)
    return Section(title=TITLE, parts=[text, widget("cards", media=media, policies=policies)])
