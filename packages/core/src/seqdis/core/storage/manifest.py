"""The manifest, `run.json`, and the format version."""

from importlib.metadata import PackageNotFoundError, version

import attrs
from attrs import frozen

from seqdis.core.data.description import DataDescription
from seqdis.core.registry.component import Kind
from seqdis.core.storage.refinements import Example, Refinement, RefineRequest

FORMAT = 2

_PACKAGES = ("seqdis", "seqdis-core", "seqdis-data", "seqdis-seqvae", "torch", "numpy")


def installed_versions() -> dict[str, str]:
    versions = {}
    for package in _PACKAGES:
        try:
            versions[package] = version(package)
        except PackageNotFoundError:
            continue
    return versions


@frozen(kw_only=True)
class Manifest:
    """The content of `run.json`.

    Attributes:
        format: That of the folder as it was read. A manifest is always written in the present one.
        data_digest: Hash of the sequences, by which a resume knows that they are the same.
        source_stamp: Of a user's files, a hash of their sizes and times as training found them.
        split: Indices of the sequences in each part. One that is split by time is in several.
        stretches: Of a user's data, each part as [id, first step, the step after the last].
        notices: What was left out, masked or assumed in reading the data; notes of migrations.
        plugins: The kind, name and plugin of each component that the config names and that is
            not built in. They are only for messages: nothing is ever imported by these names.
        digests: Hash of the content of other files, by their names.
        generator: False if the weights are those of the part that finds the policies.
        surveyed_whole: Whether policies were sought in held-out steps too, as in a lone recording.
        refinements: What was done to the policies since they were found, in order.
        examples: All that the policies were taught from.
        to_teach: Set while a training has yet to learn from its examples.
        weights_digest: Hash of the weights file. None until training has ended.
    """

    format: int = FORMAT
    versions: dict[str, str] = attrs.Factory(installed_versions)
    data: DataDescription
    data_digest: str
    source_stamp: str | None = None
    split: dict[str, list[int]]
    stretches: dict[str, list[tuple[str, int, int]]] = attrs.Factory(dict)
    notices: tuple[str, ...] = ()
    departures: tuple[str, ...] = ()
    plugins: tuple[tuple[Kind, str, str], ...] = ()
    digests: dict[str, str] = attrs.Factory(dict)
    steps_per_second: float | None = None
    generator: bool = True
    surveyed_whole: bool = False
    refinements: tuple[Refinement, ...] = ()
    examples: tuple[Example, ...] = ()
    to_teach: RefineRequest | None = None
    weights_digest: str | None = None
