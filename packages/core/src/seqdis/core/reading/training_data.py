"""From a source to what training needs: read, split and, for poses, aligned."""

import hashlib
import re
from collections.abc import Mapping, Sequence

import numpy as np
from attrs import asdict, evolve, frozen

from seqdis.core.config.recordings import RecordingConfig
from seqdis.core.config.sections import DataConfig
from seqdis.core.config.settings import flatten
from seqdis.core.data.column_names import find, listed, plain, with_channels
from seqdis.core.data.layout import Layout
from seqdis.core.data.part import Part
from seqdis.core.data.partners import MAX_ANIMALS, check_partners, recordings_of
from seqdis.core.data.poses import BodyFrame
from seqdis.core.data.ranges import Ranges
from seqdis.core.data.screening import outlier_notices
from seqdis.core.data.sequences import Array, Sequences, times_at
from seqdis.core.data.split import Parts, Split, split_sequences
from seqdis.core.errors import InputError, suggest
from seqdis.core.reading.dataset import Data, Dataset, origin_of, read_dataset, screened
from seqdis.core.reading.new_data import open_like
from seqdis.core.registry.registry import Registry

_JUDGED_STEPS = 5000


@frozen(kw_only=True, eq=False)
class TrainingData:
    """A dataset, and its parts as the model will see them.

    Attributes:
        dataset: As it was read.
        body: How pose points became the channels of the parts.
        inputs: The indices of the channels that are given.
        digest: Hash of all values, by which a resume knows that they are the same.
    """

    dataset: Dataset
    parts: Parts
    body: BodyFrame | None
    inputs: tuple[int, ...]
    digest: str
    notices: tuple[str, ...]


def prepare(
    config: DataConfig,
    registry: Registry,
    data: Data | None = None,
    *,
    split: Mapping[str, list[int]] | None = None,
    body: BodyFrame | None = None,
) -> TrainingData:
    """Read and split the data that a config names, or else `data`.

    A run that is resumed keeps the `split` and the `body` with which it began.
    """
    dataset, origin = read_dataset(config, registry, data), origin_of(config.source)
    if partners := getattr(config, "partners", False):
        dataset = evolve(dataset, sequences=_as_animals(dataset.sequences, origin))
    inputs = _input_channels(dataset.sequences, getattr(config, "inputs", ()), origin)
    as_read = digests = dataset.sequences.digests()
    if dataset.sequences.body_parts:
        if body is None or body.masks_outliers:
            dataset = screened(dataset, origin)
        else:
            dataset = evolve(dataset, sequences=body.screened(dataset.sequences))
        digests = dataset.sequences.digests()
    sequences = dataset.sequences
    if partners:
        sequences = check_partners(sequences, origin)
    elif _has_several_animals(sequences):
        sequences = sequences.noting(
            "A file seems to hold several animals, and each is modelled alone. For what they do "
            "in answer to one another, add --partners."
        )
    if body:
        # A run's parts are those that it began with, whichever would be chosen now.
        sequences = evolve(with_channels(sequences, body.columns, origin), body_parts=body.parts)
    given = _given_parts(sequences, config, registry)
    if dataset.split:
        parts = Parts.of(sequences, dataset.split, "as the dataset comes")
    else:
        wanted = {name: name not in given for name in ("validation", "test")}
        recordings = recordings_of(sequences) if partners else None
        parts = split_sequences(sequences, digests, origin, recordings=recordings, **wanted)
        if split and parts.rule == "by sequence":
            every = np.arange(len(sequences))
            sides = {side: every[np.isin(every, split[side])] for side in split}
            parts = Parts.of(
                sequences, Split(**sides | dict.fromkeys(given, every[:0])), parts.rule
            )
    notices = [*sequences.notices, *(note for one in given.values() for note in one.notices)]
    held_out = {name: one.digests() for name, one in given.items()}
    copies = {digest for own in held_out.values() for digest in own}
    if sequences.groups is not None:
        owners = np.r_[parts.validation.owners, parts.test.owners]
        copies |= {digests[owner] for owner in owners}
    parts, repeated = _without(parts, np.isin(digests, list(copies)), origin)
    if repeated:
        notices.append(f"Left out of training because they are also held out: {listed(repeated)}.")
    if sequences.body_parts:
        align = getattr(config, "align", ())
        body = body or BodyFrame.of(parts.train, align, origin, partners=partners)
        poses = body.from_points(sequences)
        notices += poses.notices[len(sequences.notices) :]
        parts = parts.of_converted(poses)
        given = {name: body.from_points(body.screened(one)) for name, one in given.items()}
        notices.append(
            f"Each animal is one point, which faces the way it moves. {body.length:.3g} of the "
            "data's units stand in for a body length."
            if body.length
            else f"Poses are centred, scaled by body length and turned to the axis from "
            f"'{body.back}' to '{body.front}'."
        )
    if sequences.kind == "series":
        notices += outlier_notices(parts.train.sequences, Ranges.of(parts.train))
    if given and parts.rule != "as given":
        parts = evolve(parts, rule=f"{parts.rule}, with the {next(iter(given))} data as given")
    hashed = [*as_read, *(digest for own in held_out.values() for digest in own)]
    return TrainingData(
        dataset=dataset,
        parts=Parts(
            **parts.by_name() | {name: Part.of(one) for name, one in given.items()}, rule=parts.rule
        ),
        body=body,
        inputs=inputs,
        digest=hashlib.sha256("".join(hashed).encode()).hexdigest(),
        notices=tuple(notices),
    )


def _input_channels(sequences: Sequences, names: Sequence[str], origin: str) -> tuple[int, ...]:
    if not names:
        return ()
    if sequences.kind == "video" or sequences.body_parts:
        advice = " For poses, add --align none." * bool(sequences.body_parts)
        raise InputError(
            f"--inputs names channels of a plain series, and {origin} is none.{advice}"
        )
    count = sequences.step_shape[0]
    channels = sequences.channels or [f"x_{index}" for index in range(count)]
    found = set[int]()
    for name in names:
        spelled = name if sequences.channels else f"x_{name.removeprefix('x_')}"
        # A list in a table has become the columns NAME_0, NAME_1, …
        items = [one for one in channels if plain(re.sub(r"_\d+$", "", one)) == plain(spelled)]
        if not (own := [exact] if (exact := find(spelled, channels)) else items):
            raise InputError(
                f"{origin} has no channel '{name}' for --inputs. {suggest(spelled, channels)}"
            )
        found.update(map(channels.index, own))
    if len(found) == count:
        raise InputError(f"--inputs names every channel of {origin}. One must be left to answer.")
    return tuple(sorted(found))


def _as_animals(sequences: Sequences, origin: str) -> Sequences:
    """Take an array of two or three channels for one point on each animal."""
    if sequences.body_parts:
        return sequences
    if sequences.channels or sequences.step_shape not in ((2,), (3,)):
        raise InputError(
            f"--partners needs tracked animals, and {origin} is not read as such. Give x and y, or "
            "x, y and z, of one point or of named body parts, and leave out --align none."
        )
    return evolve(
        sequences, channels=tuple("xyz")[: sequences.step_shape[0]], body_parts=("centre",)
    )


def _has_several_animals(sequences: Sequences) -> bool:
    """Accelerations have an x and a y too, but a place changes little from step to step."""
    axes = sorted(plain(re.sub(r"[(\[].*", "", name))[-1:] for name in sequences.channels)
    tracked = bool(sequences.body_parts)
    # Most animals of a recording end together, whatever gaps they have. Trials do not.
    ends = times_at(sequences, sequences.starts + sequences.lengths - 1)
    together = 2 * np.unique(ends, return_counts=True)[1].max() > len(ends)
    if axes in (["x", "y"], ["x", "y", "z"]) and together:
        track = np.ma.masked_invalid(sequences.values[: min(sequences.lengths[0], _JUDGED_STEPS)])
        tracked |= bool(abs(np.ma.diff(track, axis=0)).mean() < track.std(0).mean() / 10)
    return tracked and 1 < np.bincount(recordings_of(sequences)).max() <= MAX_ANIMALS


def _given_parts(train: Sequences, config: DataConfig, registry: Registry) -> dict[str, Sequences]:
    if not isinstance(config, RecordingConfig):
        return {}
    layout = Layout(
        shape=train.step_shape,
        columns=train.channels,
        rate=train.rate,
        levels=train.levels,
        body_parts=train.body_parts,
    )
    trained_with = flatten({"data": asdict(config)})
    about = {"data.meta": config.meta, "data.split_by": config.split_by}
    asked = {key: value for key, value in about.items() if value}
    given = {}
    for name, path in (("validation", config.val_data), ("test", config.test_data)):
        if path is not None:
            read = open_like(path, layout, trained_with, asked, registry, config.labels).sequences
            given[name] = layout.conform(read, path)
            if train.groups is None or read.groups is None:
                continue
            if shared := np.intersect1d(train.groups, read.groups).tolist():
                raise InputError(
                    f"{path} and the training data both hold the {config.split_by} "
                    f"{listed(shared)}, but --split-by keeps each on one side."
                )
    return given


def _without(parts: Parts, held_out: Array, origin: str) -> tuple[Parts, list[str]]:
    """Take out of training the sequences that are held out too. Return their ids as well."""
    owners = parts.train.owners
    if held_out[owners].all():
        raise InputError(f"{origin} leaves nothing to train on: every sequence is also held out.")
    repeated = parts.train.sequences.ids[np.unique(owners[held_out[owners]])].tolist()
    return evolve(parts, train=parts.train.only(~held_out[owners])), repeated
