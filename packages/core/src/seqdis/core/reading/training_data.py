"""From a source to what training needs: read, split and, for poses, aligned."""

import hashlib
from collections.abc import Mapping

import numpy as np
from attrs import asdict, evolve, frozen

from seqdis.core.config.recordings import RecordingConfig
from seqdis.core.config.sections import DataConfig
from seqdis.core.config.settings import flatten
from seqdis.core.data.column_names import listed, with_channels
from seqdis.core.data.layout import Layout
from seqdis.core.data.part import Part
from seqdis.core.data.poses import BodyFrame
from seqdis.core.data.ranges import Ranges
from seqdis.core.data.screening import wild_notices
from seqdis.core.data.sequences import Array, Sequences
from seqdis.core.data.split import Parts, Split, split_sequences
from seqdis.core.errors import InputError
from seqdis.core.reading.dataset import Data, Dataset, origin_of, read_dataset, screened
from seqdis.core.reading.new_data import open_like
from seqdis.core.registry.registry import Registry


@frozen(kw_only=True, eq=False)
class TrainingData:
    """A dataset, and its parts as the model will see them.

    Attributes:
        dataset: As it was read.
        body: How pose points became the channels of the parts.
        digest: Hash of all values, by which a resume knows that they are the same.
    """

    dataset: Dataset
    parts: Parts
    body: BodyFrame | None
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
    as_read = digests = dataset.sequences.digests()
    if dataset.sequences.body_parts:
        if body is None or body.masks_outliers:
            dataset = screened(dataset, origin)
        else:
            dataset = evolve(dataset, sequences=body.screened(dataset.sequences))
        digests = dataset.sequences.digests()
    sequences = dataset.sequences
    if body:
        # A run's parts are those that it began with, whichever would be chosen now.
        sequences = evolve(with_channels(sequences, body.columns, origin), body_parts=body.parts)
    given = _given_parts(sequences, config, registry)
    if dataset.split:
        parts = Parts.of(sequences, dataset.split, "as the dataset comes")
    else:
        wanted = {name: name not in given for name in ("validation", "test")}
        parts = split_sequences(sequences, digests, origin, **wanted)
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
        body = body or BodyFrame.of(parts.train, getattr(config, "align", ()), origin)
        poses = body.from_points(sequences)
        notices += poses.notices[len(sequences.notices) :]
        parts = parts.of_converted(poses)
        given = {name: body.from_points(body.screened(one)) for name, one in given.items()}
        notices.append(
            f"Poses are centred, scaled by body length and turned to the axis from '{body.back}' "
            f"to '{body.front}'."
        )
    if sequences.kind == "series":
        notices += wild_notices(parts.train.sequences, Ranges.of(parts.train))
    if given and parts.rule != "as given":
        parts = evolve(parts, rule=f"{parts.rule}, with the {next(iter(given))} data as given")
    hashed = [*as_read, *(digest for own in held_out.values() for digest in own)]
    return TrainingData(
        dataset=dataset,
        parts=Parts(
            **parts.by_name() | {name: Part.of(one) for name, one in given.items()}, rule=parts.rule
        ),
        body=body,
        digest=hashlib.sha256("".join(hashed).encode()).hexdigest(),
        notices=tuple(notices),
    )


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
