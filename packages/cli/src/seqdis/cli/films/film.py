"""What `seqdis film` shows, from a run and its data."""

import os
from collections.abc import Sequence
from pathlib import Path

from attrs import evolve

from seqdis.cli.figures.style import numbered, policy_titles
from seqdis.cli.films.footage import Footage, find_videos
from seqdis.cli.films.grids import grid_film
from seqdis.cli.films.recording import recording_film
from seqdis.cli.stored import source_files
from seqdis.core import InputError, Run, Sequences
from seqdis.core.inference.factors import rows_of
from seqdis.core.inference.policy_schedule import expand
from seqdis.core.reading.dataset import Data, source_name
from seqdis.data.writers.films import Film

_MAX_EXAMPLES = 24
_NARROWEST, _WIDEST = 320, 3840


def film(
    run: Run,
    data: Data | None = None,
    *,
    videos: str | os.PathLike[str] | None = None,
    sequence: str | int | None = None,
    policies: Sequence[int | str] | None = None,
    examples: int = _MAX_EXAMPLES,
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
    data = source_files(run) if data is None else data
    return film_of(run, run.read(data), data, videos, sequence, policies, examples, width)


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
    if not 1 <= examples <= _MAX_EXAMPLES:
        raise InputError(f"A grid has 1 to {_MAX_EXAMPLES} examples, not {examples}.")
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
    found, notices = find_videos(sequences, source, None if videos is None else Path(videos))
    segments = run.segment(evolve(sequences, covers=None), styles=False)
    count = segments.policies
    footage = Footage(sequences=sequences, description=run.description, videos=found)
    titles = numbered(policy_titles(run, count))
    if sequence is not None:
        made = recording_film(footage, segments, titles, index, width)
    else:
        chosen = [expand(str(one), count, 1, run.policy_names).item() for one in policies or ()]
        made = grid_film(footage, segments, titles, chosen or None, examples, width)
    return evolve(made, sources=tuple(found.values()), notices=(*notices, *made.notices))
