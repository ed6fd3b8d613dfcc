"""`train --examples`: teaching between the discovery of policies and the generator."""

from seqdis.core.building import no_finder
from seqdis.core.config.resolve import resolve_before_reading
from seqdis.core.config.sections import RunConfig
from seqdis.core.config.settings import Settings
from seqdis.core.data.split import Parts
from seqdis.core.errors import InputError
from seqdis.core.refining.corpus import Corpus
from seqdis.core.refining.editing import Refinable
from seqdis.core.refining.examples import NamedBouts
from seqdis.core.refining.request import checked_request
from seqdis.core.refining.revision import Revision
from seqdis.core.registry.registry import Registry
from seqdis.core.storage.folder import RunFolder
from seqdis.core.storage.manifest import Manifest
from seqdis.core.storage.refinements import Example, Refinement, RefineRequest

# This leaves the generator a code for every policy that an edit can bring.
ANY_NUMBER = {"model.policies": "auto"}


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
    finder: Refinable, config: RunConfig, manifest: Manifest, parts: Parts, *, whole: bool
) -> tuple[Revision, Refinement]:
    """Teach the policies that were found from the manifest's examples."""
    assert manifest.to_teach
    sequences = parts.train.sequences
    bouts = NamedBouts.recorded(manifest.examples, sequences)
    corpus = Corpus.of(config.data.source, sequences, parts.test, bouts, finder.max_fitted_steps)
    steps = corpus.steps(finder, manifest.data, whole=whole)
    revision = Revision.begin(finder, corpus, steps, config.train.seed)
    return revision, revision.apply(manifest.to_teach, bouts)


def _spans(examples: tuple[Example, ...]) -> list[tuple[str, int, int, str]]:
    return sorted((one.sequence, one.first, one.stop, one.name) for one in examples)
