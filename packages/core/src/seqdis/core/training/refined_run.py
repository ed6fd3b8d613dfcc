"""The new run that `refine` writes: its edited model, and the fine-tuning of its generator."""

import math
from collections.abc import Callable
from typing import Self

import torch
from attrs import evolve, frozen

from seqdis.core.building import build_model, load_pretrained, without_generator
from seqdis.core.config.resolve import structure
from seqdis.core.config.sections import DataConfig, RunConfig
from seqdis.core.config.settings import Settings
from seqdis.core.data.part import Part
from seqdis.core.data.sequences import Array, Sequences
from seqdis.core.data.whole_sequences import WholeSequences
from seqdis.core.data.windows import Windows
from seqdis.core.model import Model, Stage
from seqdis.core.refining.revision import Revision, given_policies, recorded
from seqdis.core.registry.registry import Registry
from seqdis.core.storage import digests
from seqdis.core.storage.folder import CONFIG, HELD_OUT, LOG, RunFolder
from seqdis.core.storage.manifest import Manifest, installed_versions
from seqdis.core.storage.refinements import Refinement
from seqdis.core.training.checkpoint import Checkpoint, Position, random_state
from seqdis.core.training.progress import Progress
from seqdis.core.training.teaching import ANY_NUMBER
from seqdis.core.training.trainer import Trainer, calibrate

# The generator already knows how things move, and only has to learn which policy is which.
_RETRAINING_SHARE = 0.25


@frozen(kw_only=True, eq=False)
class RefinedRun:
    """A copy of a run's model whose policies have been edited.

    Attributes:
        settings: With `config`, its options.
        manifest: The parent's.
        model: The whole model. Its generator is untrained if the parent has none.
    """

    settings: Settings
    config: RunConfig
    manifest: Manifest
    model: Model
    device: torch.device
    registry: Registry

    @classmethod
    def of(
        cls,
        settings: Settings,
        manifest: Manifest,
        trained: Model,
        edited: Model,
        revision: Revision,
        device: torch.device,
        registry: Registry,
    ) -> Self:
        """Join the generator of the `trained` model to the `edited` copy of its finder."""
        settings = settings | ANY_NUMBER
        config = structure(settings, registry, data=DataConfig(source=settings["data.source"]))
        model = build_model(config, manifest.data, registry).to(device)
        if manifest.generator:
            _inherit(model, trained, without_generator(trained, config), revision.origins)
        else:
            load_pretrained(model)
            calibrate(model, Windows(revision.corpus.training, manifest.data, device))
        without_generator(model, config).load_state_dict(edited.state_dict())
        return cls(
            settings=settings,
            config=config,
            manifest=manifest,
            model=model,
            device=device,
            registry=registry,
        )

    def retraining(self, asked: int | None) -> int:
        """Return for how many steps its generator is to train."""
        if not self.manifest.generator:
            return 0
        *_, last = self.model.stages(self.config.train)
        assert isinstance(last, Stage)
        whole, cap = last.steps, self.config.train.max_steps
        usual = min(math.ceil(_RETRAINING_SHARE * whole), cap or whole)
        return min(asked or usual, whole)

    def begin(self, folder: RunFolder, revision: Revision, refinement: Refinement) -> None:
        """Write it as a training that has only its generator to do, now or upon `--resume`."""
        steps = refinement.generator_steps
        settings = self.settings | ({"train.max_steps": steps} if steps else {})
        done = len(list(self._stored.stages(self.config.train))) - self.manifest.generator
        state, random = self.model.state_dict(), random_state(self.device)
        Checkpoint(position=Position(stage=done), model=state, random=random).save(folder)
        # The config comes after the checkpoint, for alone it would resume as a plain training.
        manifest = evolve(
            self.manifest,
            versions=installed_versions(),
            digests={CONFIG: folder.write_settings(settings)},
            steps_per_second=None,
            weights_digest=None,
        )
        folder.write_manifest(recorded(folder, manifest, revision, refinement, self.registry))

    def finish(
        self,
        folder: RunFolder,
        training: Part,
        held_out: Sequences,
        progress: Callable[[Progress], None] | None,
    ) -> None:
        manifest, log = folder.read_manifest(), []
        if steps := manifest.refinements[-1].generator_steps:
            trainer = Trainer(
                model=self.model,
                source=Windows(training, manifest.data, self.device),
                validation=None,
                given=given_policies(folder, training.sequences),
                whole=WholeSequences(training, manifest.data, self.device),
                config=evolve(self.config.train, max_steps=steps),
                device=self.device,
                folder=folder,
                progress=progress,
            )
            log = trainer.fit().log
        hashed = {HELD_OUT: folder.write_held_out(held_out), LOG: digests.of_content(log)}
        weights = folder.write_weights(self._stored.state_dict())
        folder.write_manifest(
            evolve(manifest, digests=manifest.digests | hashed, weights_digest=weights)
        )

    @property
    def _stored(self) -> Model:
        return self.model if self.manifest.generator else without_generator(self.model, self.config)


def _inherit(model: Model, parent: Model, finder: Model, origins: Array) -> None:
    """Take the parent's weights. A policy's code is the mean of those that its steps had."""
    fresh, state, of_finder = model.state_dict(), parent.state_dict(), set(finder.parameters())
    for name, codes in parent.named_parameters():
        if name.endswith("codebook") and codes not in of_finder:
            shares = torch.as_tensor(origins).to(codes)
            mixed = torch.tensordot(shares, state[name][: shares.shape[1]], 1)
            state[name] = torch.cat([mixed, fresh[name][len(mixed) :]])
    model.load_state_dict(state)
