"""What a training will do, settled before anything is written."""

from collections.abc import Callable
from typing import Self

import torch
from attrs import evolve, frozen

from seqdis.core.compute import ranks
from seqdis.core.compute.devices import choose_device
from seqdis.core.config.resolve import resolve, resolve_before_reading, to_settings
from seqdis.core.config.sections import RunConfig
from seqdis.core.config.settings import Settings
from seqdis.core.data.batch import Unlabelled
from seqdis.core.data.description import DataDescription
from seqdis.core.data.windows import Windows
from seqdis.core.errors import InputError
from seqdis.core.model import Model
from seqdis.core.reading.dataset import Data
from seqdis.core.reading.training_data import TrainingData, prepare
from seqdis.core.registry.registry import Registry
from seqdis.core.storage import digests
from seqdis.core.storage.folder import HELD_OUT, LOG, RunFolder
from seqdis.core.storage.manifest import Manifest
from seqdis.core.storage.own_parts import plugins_of
from seqdis.core.storage.source_stamp import source_stamp
from seqdis.core.training.destination import Destination
from seqdis.core.training.trainer import Progress, Trainer

# Of a user's held-out data, the run folder keeps an even sample of at most this size.
MOST_HELD_OUT_BYTES = 2**26


@frozen(kw_only=True, eq=False)
class Plan:
    """The resolved config, the data as it was read and split, and the device."""

    config: RunConfig
    data: TrainingData
    manifest: Manifest
    device: torch.device

    @classmethod
    def of(
        cls, asked: Settings, data: Data | None, destination: Destination, registry: Registry
    ) -> Self:
        """Refuse what can be refused at once, and then read the data."""
        stored = ranks.decide(lambda: destination.stored_settings(asked, registry))
        provisional = resolve(stored | asked, registry) if stored else None
        provisional = provisional or resolve_before_reading(asked, registry)
        device = choose_device(provisional.train.device)
        ranks.check_own_cards(device)
        prepared = prepare(provisional.data, registry, data)
        kind = prepared.dataset.sequences.kind
        config = provisional if stored else resolve(asked, registry, kind)
        manifest = _manifest(config, prepared, registry)
        ranks.decide(lambda: destination.check_same_data(config, manifest))
        _check_ranks_agree(config, manifest)
        return cls(config=config, data=prepared, manifest=manifest, device=device)

    def fit(
        self, model: Model, folder: RunFolder | None, progress: Callable[[Progress], None] | None
    ) -> None:
        """Train, and finish the folder. Only rank 0 has one."""
        manifest = folder.read_manifest() if folder else self.manifest
        parts, stream, device = self.data.parts, self.data.dataset.stream, self.device
        labelled = model.reads_labels
        source = (
            stream(device)
            if stream
            else Windows(parts.train, manifest.data, device, labelled=labelled)
        )
        validates = folder and parts.validation
        position = Trainer(
            model=model,
            source=source if labelled else Unlabelled(source),
            validation=Windows(parts.validation, manifest.data, device) if validates else None,
            config=self.config.train,
            device=device,
            folder=folder,
            progress=progress,
        ).fit()
        if folder is None:
            return
        kept = parts.test.sampled(MOST_HELD_OUT_BYTES) if manifest.stretches else parts.test
        hashed = {
            HELD_OUT: folder.write_held_out(kept.copy()),
            LOG: digests.of_content(position.log),
        }
        folder.write_manifest(
            evolve(
                manifest,
                digests=manifest.digests | hashed,
                weights_digest=folder.write_weights(model.state_dict()),
                steps_per_second=position.total_steps / position.seconds
                if position.seconds
                else None,
            )
        )


def _manifest(config: RunConfig, data: TrainingData, registry: Registry) -> Manifest:
    parts = data.parts.by_name()
    own = registry.find("dataset", config.data.source) is None
    return Manifest(
        data=DataDescription.of(data.parts.train, wraps=data.dataset.wraps, body=data.body),
        data_digest=data.digest,
        source_stamp=source_stamp(config.data.source) if own else None,
        split={name: list(dict.fromkeys(part.owners.tolist())) for name, part in parts.items()},
        stretches={name: part.spans() for name, part in parts.items() if own},
        notices=data.notices,
        departures=registry.get("preset", config.preset).load().departures,
        plugins=plugins_of(config, registry),
    )


def _check_ranks_agree(config: RunConfig, manifest: Manifest) -> None:
    """Machines may keep the data in different places, so it is compared by its hash."""
    settings = to_settings(evolve(config, train=evolve(config.train, device="auto")))
    learned = {key: value for key, value in settings.items() if not key.startswith("data.")}
    own = digests.of_content([learned, manifest.data_digest, manifest.split])
    every = [ranks.share(own, source) for source in range(ranks.count())]
    if odd := [str(rank) for rank, digest in enumerate(every) if digest != every[0]]:
        raise InputError(f"Rank {', '.join(odd)} has other data or options than rank 0.")
