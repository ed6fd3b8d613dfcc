"""`train`: from a preset and data to a finished run folder."""

import hashlib
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import attrs
import torch

from seqdis.core.config import RunConfig
from seqdis.core.dataset import Data, Dataset, in_memory, open_dataset, source_name
from seqdis.core.description import DataDescription
from seqdis.core.devices import choose_device, seeded
from seqdis.core.errors import InputError, TrainingError
from seqdis.core.folder import CHECKPOINT, CONFIG, MANIFEST, Manifest, RunFolder
from seqdis.core.model import Model
from seqdis.core.registry import Registry
from seqdis.core.resolve import IN_MEMORY, resolve, to_settings
from seqdis.core.run import Run, build_model, load
from seqdis.core.settings import Settings, flatten, read_toml
from seqdis.core.split import Split
from seqdis.core.training.trainer import Progress, Trainer
from seqdis.core.windows import Windows

_RUNS = Path("runs")
# These do not change what is learned. The data may move, for its digest is compared.
_FREE_ON_RESUME = {
    *("train.device", "train.checkpoint_every", "train.log_every", "train.validate_every"),
    *("data.source", "data.root"),
}


def train(
    preset: str | None = None,
    *,
    data: Data | None = None,
    policies: int | str | None = None,
    duration: str | float | None = None,
    out: str | os.PathLike[str] | None = None,
    seed: int | None = None,
    steps: int | None = None,
    device: str | None = None,
    config: str | os.PathLike[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    resume: bool = False,
    overwrite: bool = False,
    progress: Callable[[Progress], None] | None = None,
    registry: Registry | None = None,
) -> Run:
    """Train a model and return its run.

    Later wins: the preset, the `config` file, `settings`, the named arguments.

    Args:
        preset: A registered preset, by default `pdvae`.
        data: A registered dataset, a path or an array. By default the preset's own.
        policies: How many policies to look for, or "auto".
        duration: How long a policy is expected to last, in steps or as "0.4s".
        out: The run folder, by default a new one under `runs/`.
        steps: A cap on every stage.
        config: A TOML file with the tables `model`, `data` and `train`.
        settings: Options by dotted key, such as {"train.batch_size": 32}.
        resume: Continue the run in `out`, or start it if nothing was saved yet.
        overwrite: Replace the run in `out`.
        progress: Called after every step.

    Raises:
        InputError: The data or an option cannot be used. Nothing was written.
        TrainingError: Training diverged, or its files could not be written.
    """
    registry = registry or Registry.installed()
    named = {
        "preset": preset,
        "data.source": None if data is None else source_name(data),
        "model.policies": policies,
        "model.duration": duration,
        "train.seed": seed,
        "train.max_steps": steps,
        "train.device": device,
    }
    asked = {
        **({} if config is None else read_toml(Path(config))),
        **flatten(settings or {}),
        **{key: value for key, value in named.items() if value is not None},
    }
    folder = None if out is None else RunFolder(Path(out))
    _check_destination(folder, resume=resume, overwrite=overwrite)
    earlier = folder if folder and resume and folder.has(MANIFEST) else None
    run_config = _resumed_config(earlier, asked, registry) if earlier else resolve(asked, registry)
    target = choose_device(run_config.train.device)
    dataset = _dataset(run_config, data, registry)
    manifest = _manifest(run_config, dataset, registry)
    if earlier and earlier.read_manifest().data_digest != manifest.data_digest:
        raise InputError(
            f"{run_config.data.source} is not the data that {earlier.path} was started on."
        )
    with seeded(run_config.train.seed, target):
        model = build_model(run_config, manifest.data, registry).to(target)
        try:
            folder = folder or RunFolder.fresh(_RUNS, run_config.preset)
            with folder.locked():
                # Another training may have come and gone while the data was read.
                _check_destination(folder, resume=resume, overwrite=overwrite)
                if not earlier:
                    _begin(folder, run_config, manifest)
                if not _finished(folder):
                    _fit(model, run_config, dataset, folder, target, progress)
        except KeyboardInterrupt as interruption:
            if folder:
                interruption.add_note(f"Continue with: {folder.resume_command}")
            raise
        except OSError as error:
            raise TrainingError(
                f"Writing the run failed: {error}. What was saved before is intact: "
                "make room, then continue with --resume."
            ) from error
    return load(folder.path, device=str(target), registry=registry)


def _check_destination(folder: RunFolder | None, *, resume: bool, overwrite: bool) -> None:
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


def _resumed_config(folder: RunFolder, asked: Settings, registry: Registry) -> RunConfig:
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


def _dataset(config: RunConfig, data: Data | None, registry: Registry) -> Dataset:
    if config.data.source != IN_MEMORY:
        return open_dataset(config.data, registry)
    if data is None:
        raise InputError("This run trains on data passed from Python. Pass it again as `data`.")
    return Dataset(sequences=in_memory(data))


def _manifest(config: RunConfig, dataset: Dataset, registry: Registry) -> Manifest:
    sequences = dataset.sequences
    origin = "The array" if config.data.source == IN_MEMORY else config.data.source
    split = dataset.split or Split.by_content(sequences, origin)
    return Manifest(
        data=DataDescription.of(sequences.select(split.train), wraps=dataset.wraps),
        data_digest=hashlib.sha256("".join(sequences.digests()).encode()).hexdigest(),
        split={part: indices.tolist() for part, indices in attrs.asdict(split).items()},
        departures=registry.get("preset", config.preset).load().departures,
    )


def _begin(folder: RunFolder, config: RunConfig, manifest: Manifest) -> None:
    folder.clear()
    folder.write_config(config)
    folder.write_manifest(manifest)


def _finished(folder: RunFolder) -> bool:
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


def _fit(
    model: Model,
    config: RunConfig,
    dataset: Dataset,
    folder: RunFolder,
    device: torch.device,
    progress: Callable[[Progress], None] | None,
) -> None:
    manifest = folder.read_manifest()

    def windows(part: str) -> Windows:
        return Windows(dataset.sequences.select(manifest.split[part]), manifest.data, device)

    position = Trainer(
        model=model,
        source=dataset.stream(device) if dataset.stream else windows("train"),
        validation=windows("validation") if manifest.split["validation"] else None,
        config=config.train,
        device=device,
        folder=folder,
        progress=progress,
    ).fit()
    folder.write_held_out(dataset.sequences.select(manifest.split["test"]))
    digest = folder.write_weights(model.state_dict())
    speed = position.total_steps / position.seconds
    folder.write_manifest(attrs.evolve(manifest, weights_digest=digest, steps_per_second=speed))
