"""What a training will do, settled before anything is written."""

from collections.abc import Callable
from typing import Any, Self

import attrs
import cattrs
import torch
from attrs import evolve, frozen

from seqdis.core.compute import ranks
from seqdis.core.compute.devices import choose_device
from seqdis.core.config.resolve import resolve, resolve_before_reading, to_settings
from seqdis.core.config.sections import RunConfig
from seqdis.core.config.settings import Settings
from seqdis.core.data.batch import BatchSource, Unlabelled
from seqdis.core.data.description import DataDescription
from seqdis.core.data.part import Part
from seqdis.core.data.survey import Survey
from seqdis.core.data.windows import Windows
from seqdis.core.errors import InputError
from seqdis.core.model import FindsPoliciesFirst, Model
from seqdis.core.reading.dataset import Data
from seqdis.core.reading.training_data import TrainingData, prepare
from seqdis.core.registry.registry import Registry
from seqdis.core.storage import digests
from seqdis.core.storage.digests import source_stamp
from seqdis.core.storage.folder import CONFIG, HELD_OUT, LOG, RunFolder
from seqdis.core.storage.manifest import Manifest
from seqdis.core.storage.migration import upgrade
from seqdis.core.storage.own_parts import plugins_of
from seqdis.core.training.destination import Destination
from seqdis.core.training.teaching import teach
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
    registry: Registry

    @classmethod
    def of(
        cls, asked: Settings, data: Data | None, destination: Destination, registry: Registry
    ) -> Self:
        """Refuse what can be refused at once, and then read the data."""
        stored = ranks.decide(lambda: destination.stored_settings(asked, registry))
        if "model.name" in asked and not stored:
            registry.get("model", asked["model.name"])
        provisional = resolve(stored | asked, registry) if stored else None
        provisional = provisional or resolve_before_reading(asked, registry)
        device = choose_device(provisional.train.device)
        ranks.check_own_cards(device)
        preset = registry.get("preset", provisional.preset).load()
        if not stored and device.type == "cuda" and provisional.model.name == preset.model.name:
            asked = {**preset.on_gpu, **asked}
            provisional = resolve_before_reading(asked, registry)
        earlier = _earlier(destination)
        split, body = (earlier.split, earlier.data.body) if earlier else (None, None)
        prepared = prepare(provisional.data, registry, data, split=split, body=body)
        kind = prepared.dataset.sequences.kind
        config = provisional if stored else resolve(asked, registry, kind)
        manifest = _manifest(config, prepared, registry)
        ranks.decide(lambda: destination.check_same_data(config, manifest))
        # It picks the model's parts, so every rank, and a run that is resumed, must keep to it.
        moves = ranks.decide(lambda: (earlier or manifest).data.camera_moves)
        manifest = evolve(manifest, data=evolve(manifest.data, camera_moves=moves))
        _check_ranks_agree(config, manifest)
        return cls(
            config=config, data=prepared, manifest=manifest, device=device, registry=registry
        )

    def fit(
        self,
        model: Model,
        part: Model | None,
        folder: RunFolder | None,
        progress: Callable[[Progress], None] | None,
    ) -> None:
        """Train the model, or only its `part`, and finish the folder. Only rank 0 has one."""
        if folder:
            upgrade(folder, self.registry)
        manifest = folder.read_manifest() if folder else self.manifest
        if folder and not manifest.generator:
            manifest = self._reopened(folder, manifest)
        parts, device = self.data.parts, self.device
        validates = folder and parts.validation
        # A state that occurs once could lie wholly in the held-out part of a lone recording.
        lone = len(parts.train.sequences) == 1
        trainer = Trainer(
            model=model,
            part=part,
            source=self._source(manifest.data, labelled=model.reads_labels),
            validation=Windows(parts.validation, manifest.data, device) if validates else None,
            survey=Survey(
                Part.of(parts.train.sequences) if lone else parts.train, manifest.data, device
            ),
            config=self.config.train,
            device=device,
            folder=folder,
            progress=progress,
        )
        if ranks.decide(lambda: manifest.to_teach is not None):
            manifest = teach(trainer, self.config, manifest, parts, self.registry, whole=lone)
        position = trainer.fit()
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
                generator=part is None,
                surveyed_whole=lone
                and parts.test.sequences is parts.train.sequences
                and isinstance(model, FindsPoliciesFirst)
                and model.without_generator() is not None,
                weights_digest=folder.write_weights((part or model).state_dict()),
                steps_per_second=position.total_steps / position.seconds
                if position.seconds
                else None,
            )
        )

    def _reopened(self, folder: RunFolder, manifest: Manifest) -> Manifest:
        """Let a run stay usable while it gets its generator, and its config and log change."""
        kept = {name: one for name, one in manifest.digests.items() if name not in (CONFIG, LOG)}
        folder.write_manifest(evolve(manifest, digests=kept))
        manifest = evolve(manifest, digests=kept | {CONFIG: folder.write_config(self.config)})
        folder.write_manifest(manifest)
        return manifest

    def _source(self, description: DataDescription, *, labelled: bool) -> BatchSource:
        if stream := self.data.dataset.stream:
            return stream(self.device) if labelled else Unlabelled(stream(self.device))
        return Windows(self.data.parts.train, description, self.device, labelled=labelled)


def _earlier(destination: Destination) -> Manifest | None:
    """Return, on every rank, the manifest of the training that is continued."""

    def read() -> dict[str, Any] | None:
        return attrs.asdict(folder.read_manifest()) if (folder := destination.earlier()) else None

    return cattrs.structure(content, Manifest) if (content := ranks.decide(read)) else None


def _manifest(config: RunConfig, data: TrainingData, registry: Registry) -> Manifest:
    parts = data.parts.by_name()
    own = registry.find("dataset", config.data.source) is None
    return Manifest(
        data=DataDescription.of(
            data.parts.train, wraps=data.dataset.wraps, body=data.body, inputs=data.inputs
        ),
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
