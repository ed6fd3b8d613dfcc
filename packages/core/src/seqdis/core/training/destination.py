"""The output folder of a training: checks on overwriting and resuming, and its lock."""

import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import tomli_w
from attrs import evolve, frozen

from seqdis.core.config.recordings import PATH_KEYS
from seqdis.core.config.resolve import as_stored, resolve, to_settings
from seqdis.core.config.sections import RunConfig
from seqdis.core.config.settings import Settings
from seqdis.core.errors import InputError
from seqdis.core.registry.registry import Registry
from seqdis.core.storage.folder import CHECKPOINT, CONFIG, MANIFEST, RunFolder
from seqdis.core.storage.manifest import Manifest
from seqdis.core.storage.migration import read_settings
from seqdis.core.storage.own_parts import require_plugins

RUNS = Path("runs")
# These change what is learned by rounding at most. The data may move, for its digest is compared.
_FREE_ON_RESUME = {
    *("train.device", "train.checkpoint_every", "train.log_every", "train.validate_every"),
    *("train.accelerate", "data.source", "data.root", *PATH_KEYS),
}
# Nor has a run that is yet to get its generator used these for it.
_FREE_WITHOUT_GENERATOR = {"train.steps", "train.max_steps"}


@frozen
class Destination:
    """Where the user wants a run. A `path` of None is a new folder under `runs/`.

    `resume` is None for a command that has no such option.
    """

    path: Path | None
    resume: bool | None
    overwrite: bool

    def earlier(self) -> RunFolder | None:
        """Return the folder, if there is a training in it to continue."""
        folder = self.path and RunFolder(self.path)
        return folder if folder and self.resume and folder.has(MANIFEST) else None

    def stored_settings(self, asked: Settings, registry: Registry) -> Settings | None:
        """Return what an earlier training started with, and refuse options that contradict it."""
        self.check_nothing_is_lost()
        if not (self.resume and self.path):
            return None
        folder, free = RunFolder(self.path), _FREE_ON_RESUME
        if not folder.files():
            # A script may pass --resume from its first start on, but then it names its data.
            if "data.source" in asked:
                return None
            raise InputError(
                f"{self.path} holds no run to resume. Check the name, or give --data to start one."
            )
        if folder.has(MANIFEST):
            require_plugins(manifest := folder.read_manifest(), registry, folder.path)
            if manifest.refinements and not folder.has(CHECKPOINT):
                raise InputError(
                    f"{folder.path / CHECKPOINT} is missing, and a training from the start would "
                    "lose the refined policies. Resume the run that it came from, and refine that "
                    "again."
                )
            free = free if manifest.generator else free | _FREE_WITHOUT_GENERATOR
            stored = as_stored(read_settings(folder, registry), registry)
        else:
            stored = as_stored(folder.read_config(), registry)
        located = {key: value for key, value in asked.items() if key in free}
        before = to_settings(resolve(stored | located, registry))
        if asked.get("preset", before["preset"]) != before["preset"]:
            raise InputError(f"{folder.path} was started with the preset {before['preset']}.")
        for key, value in to_settings(resolve(stored | asked, registry)).items():
            if value != before.get(key):
                raise InputError(
                    f"{folder.path / CONFIG} has {key} = {before.get(key)}, so the run cannot be "
                    f"resumed with {value}. Leave the option out, or start a new run."
                )
        return stored

    def check_same_data(self, config: RunConfig, now: Manifest) -> None:
        if folder := self.earlier():
            then = folder.read_manifest()
            if (then.data_digest, then.split) != (now.data_digest, now.split):
                raise InputError(
                    f"{config.data.source} is not the data that {folder.path} was started on."
                )

    @contextmanager
    def claimed(self, config: RunConfig, manifest: Manifest) -> Iterator[RunFolder]:
        """Be the folder's only writer, and begin a run in it unless one is continued."""
        folder = RunFolder(self.path) if self.path else RunFolder.fresh(RUNS, config.preset)
        with folder.locked():
            # Another training may have come and gone while the data was read.
            self.check_nothing_is_lost()
            self.check_same_data(config, manifest)
            if not self.earlier():
                folder.clear()
                digests = {CONFIG: folder.write_config(config)}
                folder.write_manifest(evolve(manifest, digests=digests))
            yield folder

    @contextmanager
    def emptied(self, preset: str) -> Iterator[RunFolder]:
        """Be the only writer of a folder that holds no run."""
        folder = RunFolder(self.path) if self.path else RunFolder.fresh(RUNS, preset)
        with folder.locked():
            self.check_nothing_is_lost()
            folder.clear()
            yield folder

    def check_nothing_is_lost(self) -> None:
        if self.resume and self.overwrite:
            raise InputError("Choose one of --resume and --overwrite.")
        if self.path is None:
            if self.resume:
                raise InputError("--resume needs --out, the folder of the run to continue.")
            return
        nearest = next(path for path in (self.path, *self.path.absolute().parents) if path.exists())
        if not nearest.is_dir():
            raise InputError(f"{self.path} cannot be a run folder: {nearest} is a file.")
        folder = RunFolder(self.path)
        if not (files := folder.files()) or self.overwrite:
            return
        # The config is written first, so it is all that a very early interruption leaves.
        if not (folder.has(MANIFEST) or (files == [CONFIG] and _is_stored_config(folder))):
            raise InputError(
                f"{self.path} already holds {', '.join(files)}, but no run that can be continued. "
                "Choose another --out, or replace them with --overwrite."
            )
        if not self.resume:
            resuming = "" if self.resume is None else " continue it with --resume,"
            raise InputError(
                f"{self.path} already holds a run. "
                f"Choose another --out,{resuming} or replace it with --overwrite."
            )


def _is_stored_config(folder: RunFolder) -> bool:
    """Tell the resolved config of a run from a file of that name that the user wrote or edited."""
    resolved = {"preset", "model.name", "data.source", "train.seed"} <= set(folder.read_config())
    text = (folder.path / CONFIG).read_text(encoding="utf-8")
    return resolved and tomli_w.dumps(tomllib.loads(text)) == text


def is_finished(folder: RunFolder, *, generator: bool = True) -> bool:
    """A run whose weights were lost or damaged is finished anew from its checkpoint."""
    manifest = folder.read_manifest()
    if (digest := manifest.weights_digest) is None or (generator and not manifest.generator):
        return False
    try:
        folder.read_weights(digest)
    except InputError:
        if not folder.has(CHECKPOINT):
            raise
        return False
    return True
