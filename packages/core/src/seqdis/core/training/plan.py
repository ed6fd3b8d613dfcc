"""A training's resolved config and data, checked before anything is written, and running it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Self

import attrs
import cattrs
from attrs import evolve, frozen

from seqdis.core.building import Finder, finder_in
from seqdis.core.compute import ranks
from seqdis.core.compute.deferred import torch
from seqdis.core.compute.devices import check_device, choose_device
from seqdis.core.config.recordings import VideoConfig
from seqdis.core.config.resolve import resolve, resolve_before_reading, to_settings
from seqdis.core.config.sections import RunConfig
from seqdis.core.config.settings import Settings
from seqdis.core.data.batch import Unlabelled
from seqdis.core.data.description import DataDescription
from seqdis.core.data.part import Part
from seqdis.core.data.whole_sequences import WholeSequences
from seqdis.core.data.windows import Windows
from seqdis.core.errors import InputError
from seqdis.core.reading.dataset import Data
from seqdis.core.reading.training_data import TrainingData, prepare
from seqdis.core.refining.editing import Refinable
from seqdis.core.refining.revision import given_policies, recorded
from seqdis.core.registry.registry import Registry
from seqdis.core.storage import digests
from seqdis.core.storage.digests import source_stamp
from seqdis.core.storage.folder import CONFIG, HELD_OUT, LOG, RunFolder
from seqdis.core.storage.manifest import Manifest
from seqdis.core.storage.migration import upgrade
from seqdis.core.storage.own_parts import plugins_of
from seqdis.core.training.checkpoint import Checkpoint, Position, random_state
from seqdis.core.training.destination import Destination
from seqdis.core.training.progress import Progress
from seqdis.core.training.teaching import teach

if TYPE_CHECKING:
    from seqdis.core.model import Model

# Of a user's held-out data, the run folder keeps an even sample of at most this size.
MAX_HELD_OUT_BYTES = 2**26


@frozen(kw_only=True, eq=False)
class Plan:
    """The resolved config, and the data as it was read and split."""

    config: RunConfig
    data: TrainingData
    manifest: Manifest
    registry: Registry

    @classmethod
    def of(
        cls,
        asked: Settings,
        data: Data | None,
        destination: Destination,
        registry: Registry,
        *,
        generator: bool,
    ) -> Self:
        """Refuse what can be refused at once, and then read the data."""
        stored = ranks.decide(lambda: destination.stored_settings(asked, registry))
        if "model.name" in asked and not stored:
            registry.get("model", asked["model.name"])
        provisional = resolve(stored | asked, registry) if stored else None
        provisional = provisional or resolve_before_reading(asked, registry)
        check_device(provisional.train.device)
        if ranks.count() > 1:
            ranks.check_own_cards(choose_device(provisional.train.device))
        # Asking for the device imports torch, which the policies of a series do without.
        if not stored and (generator or isinstance(provisional.data, VideoConfig)):
            asked = _on_gpu(provisional, registry) | asked
            provisional = resolve_before_reading(asked, registry)
        earlier = _earlier(destination)
        split, body = (earlier.split, earlier.data.body) if earlier else (None, None)
        prepared = prepare(provisional.data, registry, data, split=split, body=body)
        kind = prepared.dataset.sequences.kind
        if not stored and kind == "video":
            asked = _on_gpu(provisional, registry) | asked
        config = provisional if stored else resolve(asked, registry, kind)
        manifest = _manifest(config, prepared, registry)
        ranks.decide(lambda: destination.check_same_data(config, manifest))
        # It picks the model's parts, so every rank, and a run that is resumed, must keep to it.
        moves = ranks.decide(lambda: (earlier or manifest).data.camera_moves)
        manifest = evolve(manifest, data=evolve(manifest.data, camera_moves=moves))
        _check_ranks_agree(config, manifest)
        return cls(config=config, data=prepared, manifest=manifest, registry=registry)

    @property
    def device(self) -> torch.device:
        return choose_device(self.config.train.device)

    def find(self, finder: Finder, folder: RunFolder | None) -> None:
        """Find the policies with no model, and finish a new folder."""
        assert folder
        finder.discover(WholeSequences(self._discovery_part, self.manifest.data))

        def checkpoint() -> Checkpoint:
            return Checkpoint(position=Position(stage=1), finder=finder.arrays())

        if self.manifest.to_teach:
            self._teach(finder, folder, checkpoint)
        else:
            checkpoint().save(folder)
        self._finish(folder, finder.arrays(), Position(), generator=False, finds=True)

    def fit(
        self,
        model: Model,
        part: Model | None,
        progress: Callable[[Progress], None] | None,
        folder: RunFolder | None,
    ) -> None:
        """Train the model, or only its `part`, and finish the folder. Only rank 0 has one."""
        from seqdis.core.training.trainer import Trainer

        if folder:
            upgrade(folder, self.registry)
        manifest = folder.read_manifest() if folder else self.manifest
        if folder and not manifest.generator:
            manifest = self._reopened(folder, manifest)
        parts, device, finder = self.data.parts, self.device, finder_in(model)
        if stream := self.data.dataset.stream:
            source = stream(device) if model.reads_labels else Unlabelled(stream(device))
        else:
            source = Windows(parts.train, manifest.data, device, labelled=model.reads_labels)
        validates = folder and parts.validation
        trainer = Trainer(
            model=model,
            part=part,
            source=source,
            validation=Windows(parts.validation, manifest.data, device) if validates else None,
            whole=WholeSequences(self._discovery_part, manifest.data, device),
            config=self.config.train,
            device=device,
            folder=folder,
            progress=progress,
        )
        if ranks.decide(lambda: manifest.to_teach is not None):
            found = evolve(trainer, part=finder).fit()

            def checkpoint() -> Checkpoint:
                state, random = model.state_dict(), random_state(device)
                return Checkpoint(position=found, model=state, random=random)

            ranks.lead(model.eval(), lambda: self._teach(finder, folder, checkpoint))
        given = ranks.decide(lambda: given_policies(folder, parts.train.sequences))
        position = evolve(trainer, given=given).fit()
        if folder:
            weights = (part or model).state_dict()
            self._finish(folder, weights, position, generator=not part, finds=bool(finder))

    @property
    def _lone(self) -> bool:
        return len(self.data.parts.train.sequences) == 1

    @property
    def _discovery_part(self) -> Part:
        """A state that occurs once could lie wholly in the held-out part of a lone recording."""
        parts = self.data.parts
        return Part.of(parts.train.sequences) if self._lone else parts.before_test

    def _teach(
        self, finder: object, folder: RunFolder | None, checkpoint: Callable[[], Checkpoint]
    ) -> None:
        """Teach the policies that were found, and leave a checkpoint to go on from."""
        assert folder and isinstance(finder, Refinable)
        manifest = folder.read_manifest()
        taught = teach(finder, self.config, manifest, self.data.parts, whole=self._lone)
        checkpoint().save(folder)
        folder.write_manifest(recorded(folder, manifest, *taught, self.registry))

    def _finish(
        self,
        folder: RunFolder,
        weights: Mapping[str, Any],
        position: Position,
        *,
        generator: bool,
        finds: bool,
    ) -> None:
        manifest, parts = folder.read_manifest(), self.data.parts
        kept = parts.test.sampled(MAX_HELD_OUT_BYTES) if manifest.stretches else parts.test
        hashed = {
            HELD_OUT: folder.write_held_out(kept.copy()),
            LOG: digests.of_content(position.log),
        }
        speed = position.total_steps / position.seconds if position.seconds else None
        whole = finds and self._lone and parts.test.sequences is parts.train.sequences
        folder.write_manifest(
            evolve(
                manifest,
                digests=manifest.digests | hashed,
                generator=generator,
                surveyed_whole=whole,
                weights_digest=folder.write_weights(weights),
                steps_per_second=speed,
            )
        )

    def _reopened(self, folder: RunFolder, manifest: Manifest) -> Manifest:
        """Let a run stay usable while it gets its generator, and its config and log change."""
        kept = {name: one for name, one in manifest.digests.items() if name not in (CONFIG, LOG)}
        folder.write_manifest(evolve(manifest, digests=kept))
        manifest = evolve(manifest, digests=kept | {CONFIG: folder.write_config(self.config)})
        folder.write_manifest(manifest)
        return manifest


def _on_gpu(config: RunConfig, registry: Registry) -> Settings:
    """Return the settings that the preset has for a GPU, if the training starts on one."""
    preset = registry.get("preset", config.preset).load()
    on_gpu = choose_device(config.train.device).type == "cuda"
    return dict(preset.on_gpu) if on_gpu and config.model.name == preset.model.name else {}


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
