"""`train`: from a preset and data to a finished run folder."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import attrs
import torch

from seqdis.core.batch import Unlabelled
from seqdis.core.config import RunConfig
from seqdis.core.dataset import Data, source_name
from seqdis.core.description import DataDescription
from seqdis.core.devices import choose_device, seeded
from seqdis.core.errors import InputError, TrainingError
from seqdis.core.folder import CHECKPOINT, MANIFEST, Manifest, RunFolder
from seqdis.core.model import Model, Pretrained
from seqdis.core.registry import Registry
from seqdis.core.resolve import resolve
from seqdis.core.run import Run, build_model, load
from seqdis.core.settings import Settings, flatten, read_toml
from seqdis.core.training.destination import check_destination, is_finished, resumed_config
from seqdis.core.training.trainer import Progress, Trainer
from seqdis.core.training_data import TrainingData, prepare
from seqdis.core.windows import Windows

_RUNS = Path("runs")
# Of a user's held-out data, the run folder keeps an even sample of at most this size.
MOST_HELD_OUT_BYTES = 2**26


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
    notify: Callable[[str], None] | None = None,
    registry: Registry | None = None,
) -> Run:
    """Train a model and return its run.

    Later wins: the preset, the `config` file, `settings`, the named arguments.

    Args:
        preset: A registered preset, by default `pdvae`.
        data: A registered dataset, a path, an array, a list of arrays, a data frame or a torch
            `Dataset`. By default the preset's own.
        policies: How many policies to look for, or "auto".
        duration: How long a policy is expected to last, in steps or as "0.4s".
        out: The run folder, by default a new one under `runs/`.
        steps: A cap on every stage.
        config: A TOML file with the tables `model`, `data` and `train`.
        settings: Options by dotted key, such as {"train.batch_size": 32}.
        resume: Continue the run in `out`, or start it if nothing was saved yet.
        overwrite: Replace the run in `out`.
        progress: Called after every step.
        notify: Called, before training, with each notice about the data.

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
    check_destination(folder, resume=resume, overwrite=overwrite)
    earlier = folder if folder and resume and folder.has(MANIFEST) else None
    resumed = resumed_config(earlier, asked, registry) if earlier else None
    provisional = resumed or _before_reading(asked, registry)
    target = choose_device(provisional.train.device)
    prepared = prepare(provisional.data, registry, data)
    run_config = resumed or resolve(asked, registry, prepared.dataset.sequences.kind)
    manifest = _manifest(run_config, prepared, registry)
    if earlier and not _same_data(earlier.read_manifest(), manifest):
        raise InputError(
            f"{run_config.data.source} is not the data that {earlier.path} was started on."
        )
    if notify:
        for notice in manifest.notices:
            notify(notice)
    with seeded(run_config.train.seed, target):
        model = build_model(run_config, manifest.data, registry).to(target)
        if not (earlier and (earlier.has(CHECKPOINT) or is_finished(earlier))):
            for module in list(model.modules()):
                if isinstance(module, Pretrained):
                    module.load_pretrained()
        try:
            folder = folder or RunFolder.fresh(_RUNS, run_config.preset)
            with folder.locked():
                # Another training may have come and gone while the data was read.
                check_destination(folder, resume=resume, overwrite=overwrite)
                if not earlier:
                    _begin(folder, run_config, manifest)
                if not is_finished(folder):
                    _fit(model, run_config, prepared, folder, target, progress)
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


def _before_reading(asked: Settings, registry: Registry) -> RunConfig:
    """Refuse at once the options that suit neither kind of data."""
    try:
        return resolve(asked, registry, "series")
    except InputError:
        return resolve(asked, registry, "video")


def _manifest(config: RunConfig, data: TrainingData, registry: Registry) -> Manifest:
    parts = data.parts.by_name()
    own = registry.find("dataset", config.data.source) is None
    return Manifest(
        data=DataDescription.of(data.parts.train, wraps=data.dataset.wraps, body=data.body),
        data_digest=data.digest,
        split={name: list(dict.fromkeys(part.owners.tolist())) for name, part in parts.items()},
        stretches={name: part.spans() for name, part in parts.items() if own},
        notices=data.notices,
        departures=registry.get("preset", config.preset).load().departures,
    )


def _same_data(earlier: Manifest, now: Manifest) -> bool:
    return (earlier.data_digest, earlier.split) == (now.data_digest, now.split)


def _begin(folder: RunFolder, config: RunConfig, manifest: Manifest) -> None:
    folder.clear()
    folder.write_config(config)
    folder.write_manifest(manifest)


def _fit(
    model: Model,
    config: RunConfig,
    data: TrainingData,
    folder: RunFolder,
    device: torch.device,
    progress: Callable[[Progress], None] | None,
) -> None:
    manifest, parts, stream = folder.read_manifest(), data.parts, data.dataset.stream
    labelled = model.reads_labels
    source = (
        stream(device) if stream else Windows(parts.train, manifest.data, device, labelled=labelled)
    )
    position = Trainer(
        model=model,
        source=source if labelled else Unlabelled(source),
        validation=Windows(parts.validation, manifest.data, device) if parts.validation else None,
        config=config.train,
        device=device,
        folder=folder,
        progress=progress,
    ).fit()
    kept = parts.test.sampled(MOST_HELD_OUT_BYTES) if manifest.stretches else parts.test
    folder.write_held_out(kept.copy())
    digest = folder.write_weights(model.state_dict())
    speed = position.total_steps / position.seconds
    folder.write_manifest(attrs.evolve(manifest, weights_digest=digest, steps_per_second=speed))
