"""Whether the files that a run was trained on still hold the same data."""

import warnings
from pathlib import Path

from seqdis.core import Evaluation, InputError
from seqdis.core.config.resolve import resolve_data
from seqdis.core.reading.training_data import prepare
from seqdis.core.storage.folder import RunFolder
from seqdis.core.storage.source_stamp import source_stamp


def source_warnings(subject: Evaluation) -> tuple[str, ...]:
    """Issue and return a warning if they do not. They are read only if they were touched."""
    run = subject.run
    source, folder = run.config.data.source, RunFolder(run.path)
    if run.registry.find("dataset", source) or not Path(source).exists():
        return ()
    manifest = folder.read_manifest()
    if manifest.source_stamp and manifest.source_stamp == source_stamp(source):
        return ()
    try:
        digest = prepare(resolve_data(folder.read_config(), run.registry), run.registry).digest
    except InputError:
        digest = None
    if digest == manifest.data_digest:
        return ()
    warning = (
        f"{source} has changed since training, or is now read differently. "
        "Only the held-out data that the run kept is looked at."
    )
    warnings.warn(warning, stacklevel=2)
    return (warning,)
