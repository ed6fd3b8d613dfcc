"""Migrations, which bring a run of an earlier format up to the present one."""

from __future__ import annotations

import math
from contextlib import suppress
from typing import Any

import attrs
import numpy as np
from attrs import define, evolve

from seqdis.core.compute.deferred import torch
from seqdis.core.compute.tensor_files import from_bytes, to_bytes
from seqdis.core.config.settings import Settings
from seqdis.core.data.ranges import Ranges
from seqdis.core.errors import InputError
from seqdis.core.registry.registry import Registry
from seqdis.core.storage.folder import CHECKPOINT, CONFIG, RunFolder
from seqdis.core.storage.manifest import FORMAT, Manifest

# A checkpoint holds the model's tensors under this prefix, beside those of the optimisers.
_MODEL = "model/"


@define(kw_only=True, eq=False)
class StoredRun:
    """A run as it was read. A migration changes it in place, from one format to the next.

    The weights file and the checkpoint are migrated apart, so a migration must be deterministic.

    Attributes:
        folder: For reading further files, such as the held-out data. Never write to it.
        settings: The config, by dotted key.
        weights: The state dict. Empty if training stopped before its first checkpoint.
            Clear that of an unfinished run to make its training start again.
        position: Of a checkpoint, how far training came: `stage`, `step` and more. Else empty.
    """

    folder: RunFolder
    manifest: Manifest
    settings: Settings
    weights: dict[str, torch.Tensor]
    position: dict[str, Any] = attrs.Factory(dict)

    def note(self, text: str) -> None:
        """Tell the user of a change to the run's results. It joins `Run.notices`."""
        self.manifest = evolve(self.manifest, notices=(*self.manifest.notices, text))


def read_finished(
    folder: RunFolder, manifest: Manifest, registry: Registry
) -> tuple[Manifest, Settings, bytes]:
    """Return a finished run in the present format, the weights as a file. Nothing is written."""
    assert manifest.weights_digest
    content, settings = folder.read_weights(manifest.weights_digest), folder.read_config()
    if manifest.format == FORMAT:
        return manifest, settings, content
    weights = from_bytes(content)
    run = StoredRun(folder=folder, manifest=manifest, settings=settings, weights=weights)
    run = _migrated(run, registry)
    return run.manifest, run.settings, to_bytes(run.weights)


def read_settings(folder: RunFolder, registry: Registry) -> Settings:
    """Return the config of a run, finished or not, in the present format."""
    manifest = folder.read_manifest()
    if manifest.format == FORMAT:
        return folder.read_config()
    run = _finished(folder, manifest, registry) or _checkpoint(folder, manifest, registry)[0]
    return run.settings


def upgrade(folder: RunFolder, registry: Registry) -> None:
    """Rewrite a locked folder in the present format, so that training can go on in it."""
    stored = folder.read_manifest()
    if stored.format == FORMAT:
        return
    finished = _finished(folder, stored, registry)
    checkpoint, others = _checkpoint(folder, stored, registry)
    run = finished or checkpoint
    if not checkpoint.weights:
        (folder.path / CHECKPOINT).unlink(missing_ok=True)
    with folder.replacing() as new:
        if checkpoint.weights:
            model = {_MODEL + name: tensor for name, tensor in checkpoint.weights.items()}
            new.write_checkpoint(others | model, checkpoint.position)
        new.write_manifest(
            evolve(
                run.manifest,
                digests=stored.digests | {CONFIG: new.write_settings(run.settings)},
                weights_digest=new.write_weights(run.weights) if finished else None,
            )
        )


def _finished(folder: RunFolder, manifest: Manifest, registry: Registry) -> StoredRun | None:
    """Return None for lost or damaged weights too, which training restores from the checkpoint."""
    if manifest.weights_digest:
        with suppress(InputError):
            manifest, settings, content = read_finished(folder, manifest, registry)
            weights = from_bytes(content)
            return StoredRun(folder=folder, manifest=manifest, settings=settings, weights=weights)
    return None


def _checkpoint(
    folder: RunFolder, manifest: Manifest, registry: Registry
) -> tuple[StoredRun, dict[str, torch.Tensor]]:
    """Return the run as of its checkpoint, and the tensors that are not the model's."""
    tensors, position = folder.read_checkpoint() if folder.has(CHECKPOINT) else ({}, {})
    others = {name: tensor for name, tensor in tensors.items() if not name.startswith(_MODEL)}
    run = StoredRun(
        folder=folder,
        manifest=manifest,
        settings=folder.read_config(),
        weights={name.removeprefix(_MODEL): tensors[name] for name in tensors.keys() - others},
        position=position,
    )
    return _migrated(run, registry), others


def _migrated(run: StoredRun, registry: Registry) -> StoredRun:
    for version in range(run.manifest.format, FORMAT):
        model = registry.model(str(run.settings.get("model.name")))
        for migrate in filter(None, [_OF_EVERY_RUN.get(version), model.load_migration(version)]):
            migrate(run)
        run.manifest = evolve(run.manifest, format=version + 1)
    return run


def _add_ranges(run: StoredRun) -> None:
    """Early runs of format 1 did not measure the range of a series."""
    data = run.manifest.data
    if data.measured or not data.scale:
        return
    # Of N values, n lie at most √(N/n) deviations out. So no stretch of training is out of range.
    reach = np.multiply(data.scale, max(4, math.sqrt(data.steps) / 9))
    low, high = np.subtract(data.offset, reach), np.add(data.offset, reach)
    ranges = Ranges(low=tuple(low.tolist()), high=tuple(high.tolist()))
    run.manifest = evolve(run.manifest, data=evolve(data, measured=ranges))


# By the format that they start from. Each comes before the migration of the run's model.
_OF_EVERY_RUN = {1: _add_ranges}
