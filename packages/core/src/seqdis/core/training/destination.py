"""Whether a run folder may be written, and how far an earlier training in it came."""

from seqdis.core.config import RunConfig
from seqdis.core.errors import InputError
from seqdis.core.folder import CHECKPOINT, CONFIG, MANIFEST, RunFolder
from seqdis.core.reading_config import PATH_KEYS
from seqdis.core.registry import Registry
from seqdis.core.resolve import resolve, to_settings
from seqdis.core.settings import Settings

# These do not change what is learned. The data may move, for its digest is compared.
_FREE_ON_RESUME = {
    *("train.device", "train.checkpoint_every", "train.log_every", "train.validate_every"),
    *("data.source", "data.root", *PATH_KEYS),
}


def check_destination(folder: RunFolder | None, *, resume: bool, overwrite: bool) -> None:
    """Refuse to write where it would cost the user a run or a file."""
    if resume and overwrite:
        raise InputError("Choose one of --resume and --overwrite.")
    if folder is None:
        if resume:
            raise InputError("--resume needs --out, the folder of the run to continue.")
        return
    nearest = next(path for path in (folder.path, *folder.path.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{folder.path} cannot be a run folder: {nearest} is a file.")
    # The config is written first, so it is all that a very early interruption leaves.
    resumable = folder.has(MANIFEST) or folder.files() == [CONFIG]
    if folder.files() and not overwrite and not (resume and resumable):
        raise InputError(
            f"{folder.path} already holds a run, or files that a run would replace. "
            "Choose another --out, continue it with --resume, or replace it with --overwrite."
        )


def resumed_config(folder: RunFolder, asked: Settings, registry: Registry) -> RunConfig:
    """Return the config that a run was started with, and refuse options that contradict it."""
    stored = folder.read_config()
    located = {key: value for key, value in asked.items() if key in _FREE_ON_RESUME}
    before = to_settings(resolve(stored | located, registry))
    if asked.get("preset", before["preset"]) != before["preset"]:
        raise InputError(f"{folder.path} was started with the preset {before['preset']}.")
    config = resolve(stored | asked, registry)
    for key, value in to_settings(config).items():
        if value != before.get(key):
            raise InputError(
                f"{folder.path / CONFIG} has {key} = {before.get(key)}, so the run cannot be "
                f"resumed with {value}. Leave the option out, or start a new run."
            )
    return config


def is_finished(folder: RunFolder) -> bool:
    """A run whose weights were lost or damaged is finished anew from its checkpoint."""
    digest = folder.read_manifest().weights_digest
    if digest is None:
        return False
    try:
        folder.read_weights(digest)
    except InputError:
        if not folder.has(CHECKPOINT):
            raise
        return False
    return True
