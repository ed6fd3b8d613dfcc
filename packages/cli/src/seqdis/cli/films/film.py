"""What `seqdis film` shows, from a run and its data."""

import os
from collections.abc import Sequence
from pathlib import Path

from attrs import evolve

from seqdis.cli.figures.style import numbered, policy_titles
from seqdis.cli.films.footage import Footage
from seqdis.cli.films.grids import grid_film
from seqdis.cli.films.recording import recording_film
from seqdis.cli.report.source_clips import video_of
from seqdis.core import InputError, Run, Sequences
from seqdis.core.data.column_names import listed
from seqdis.core.inference.factors import rows_of
from seqdis.core.inference.policy_schedule import expand
from seqdis.core.reading.dataset import Data, source_name
from seqdis.core.registry.listing import files_below
from seqdis.data.readers.components import VIDEO_SUFFIXES
from seqdis.data.writers.encoding import Film

_MOST_EXAMPLES = 24
_NARROWEST, _WIDEST = 320, 3840


def film(
    run: Run,
    data: Data | None = None,
    *,
    videos: str | os.PathLike[str] | None = None,
    sequence: str | int | None = None,
    policies: Sequence[int | str] | None = None,
    examples: int = _MOST_EXAMPLES,
    width: int = 960,
) -> Film:
    """Return a film for `write`: a grid of examples for each policy, or one labelled recording.

    Args:
        data: By default all that the run was trained on, or if that is gone its held-out data.
        videos: The folder of the videos that the data was recorded with, or one such video.
        sequence: The id of a recording to show whole.
        policies: Those to show, by number or name. By default all, the commonest first.
        examples: The most bouts in a grid.
        width: In pixels.
    """
    data = own_data(run) if data is None else data
    return film_of(run, run.read(data), data, videos, sequence, policies, examples, width)


def own_data(run: Run) -> str | None:
    """Return the files that a run was trained on, if they are still there."""
    source = run.config.data.source
    return source if not run.registry.find("dataset", source) and Path(source).exists() else None


def film_of(
    run: Run,
    sequences: Sequences,
    data: Data | None,
    videos: str | os.PathLike[str] | None,
    sequence: str | int | None,
    policies: Sequence[int | str] | None,
    examples: int,
    width: int,
) -> Film:
    """Do the same for the `sequences` that were read from `data`."""
    if not 1 <= examples <= _MOST_EXAMPLES:
        raise InputError(f"A grid has 1 to {_MOST_EXAMPLES} examples, not {examples}.")
    if not _NARROWEST <= width <= _WIDEST:
        raise InputError(f"A film is {_NARROWEST} to {_WIDEST} pixels wide, not {width}.")
    if sequence is not None:
        if policies:
            raise InputError("Choose one of --from and --policy: a recording is shown whole.")
        index = int(rows_of(sequences.ids, sequence).argmax())
        # Steps of video stay on disk.
        if sequences.kind == "series":
            sequences, index = sequences.select([index]), 0
    source = Path(run.config.data.source if data is None else source_name(data))
    found, notices = _videos(sequences, source, None if videos is None else Path(videos))
    segments = run.segment(evolve(sequences, covers=None), styles=False)
    count = segments.probability.shape[1]
    footage = Footage(
        sequences=sequences,
        segments=segments,
        description=run.description,
        videos=found,
        titles=numbered(policy_titles(run, count)),
    )
    if sequence is not None:
        made = recording_film(footage, index, width)
    else:
        chosen = [expand(str(one), count, 1, run.policy_names).item() for one in policies or ()]
        made = grid_film(footage, chosen or None, examples, width)
    return evolve(made, sources=tuple(found.values()), notices=(*notices, *made.notices))


def _videos(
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
    absent = listed(name for name, video in zip(sequences.ids, matched, strict=True) if not video)
    if asked and not found:
        raise InputError(
            f"{place} has no video for {absent}. A video is named like its recording's file, "
            "or like the part of that name before DLC."
        )
    return found, [f"Drawn without a video, for {place} has none: {absent}."] * bool(
        asked and absent
    )
