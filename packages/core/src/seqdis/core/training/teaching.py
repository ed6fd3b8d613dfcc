"""`train --examples`: teaching between the discovery of policies and the generator."""

from attrs import evolve

from seqdis.core.building import no_finder, without_generator
from seqdis.core.compute import ranks
from seqdis.core.config.resolve import resolve_before_reading
from seqdis.core.config.sections import RunConfig
from seqdis.core.config.settings import Settings
from seqdis.core.data.split import Parts
from seqdis.core.errors import InputError
from seqdis.core.refining.corpus import Corpus
from seqdis.core.refining.editing import Refinable
from seqdis.core.refining.examples import NamedBouts
from seqdis.core.refining.request import checked_request
from seqdis.core.refining.revision import Revision, recorded
from seqdis.core.registry.registry import Registry
from seqdis.core.storage.folder import RunFolder
from seqdis.core.storage.manifest import Manifest
from seqdis.core.storage.refinements import Example, RefineRequest
from seqdis.core.training.checkpoint import Checkpoint, random_state
from seqdis.core.training.refined_run import ANY_NUMBER
from seqdis.core.training.trainer import Trainer


def with_room_to_teach(asked: Settings, registry: Registry) -> tuple[Settings, RefineRequest]:
    """Let discovery choose its own K. The one that was asked for holds after the teaching."""
    count = asked.get("model.policies", "auto")
    request = checked_request(0, (), policies=None if count == "auto" else count)
    model: Settings = {key: asked[key] for key in ("preset", "model.name") if key in asked}
    config = resolve_before_reading(model, registry)
    try:
        resolve_before_reading(model | ANY_NUMBER, registry)
    except InputError as error:
        raise no_finder(config, "--examples") from error
    return asked | ANY_NUMBER, request


def check_same_examples(folder: RunFolder | None, examples: tuple[Example, ...]) -> None:
    """A training that is resumed keeps the examples that it began with."""
    if folder and _spans(folder.read_manifest().examples) != _spans(examples):
        raise InputError(
            f"{folder.path} was not started with these examples. Leave --examples out to resume "
            "it, or teach it with seqdis refine."
        )


def teach(
    trainer: Trainer,
    config: RunConfig,
    manifest: Manifest,
    parts: Parts,
    registry: Registry,
    *,
    whole: bool,
) -> Manifest:
    """Find the policies, teach them, and leave a checkpoint from which the trainer goes on."""
    model, folder, device = trainer.model, trainer.folder, trainer.device
    finder = without_generator(model, config)
    position = evolve(trainer, part=finder).fit()

    def work() -> None:
        nonlocal manifest
        assert folder and manifest.to_teach and isinstance(finder, Refinable)
        model.eval()
        sequences, source = parts.train.sequences, config.data.source
        bouts = NamedBouts.recorded(manifest.examples, sequences)
        corpus = Corpus.of(source, sequences, parts.test, bouts, finder.most_surveyed)
        steps = corpus.steps(finder, manifest.data, device, whole=whole)
        revision = Revision.begin(finder, corpus, steps, config.train.seed)
        refinement = revision.apply(manifest.to_teach, bouts)
        state, random = model.state_dict(), random_state(device)
        Checkpoint(position=position, model=state, optimizers={}, random=random).save(folder)
        manifest = recorded(folder, manifest, revision, refinement, registry)
        folder.write_manifest(manifest)

    ranks.lead(model, work)
    return manifest


def _spans(examples: tuple[Example, ...]) -> list[tuple[str, int, int, str]]:
    return sorted((one.sequence, one.first, one.stop, one.name) for one in examples)
