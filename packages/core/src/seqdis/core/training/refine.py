"""`refine`: from a finished run, and what is asked of its policies, to a new run folder."""

import copy
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from attrs import evolve

from seqdis.core.building import no_finder, without_generator
from seqdis.core.compute.devices import seeded
from seqdis.core.data.part import Part
from seqdis.core.data.sequences import Sequences
from seqdis.core.errors import InputError, TrainingError
from seqdis.core.refining.corpus import Corpus
from seqdis.core.refining.editing import Refinable
from seqdis.core.refining.examples import NamedBouts, Tables, each_table
from seqdis.core.refining.revision import Revision
from seqdis.core.storage.folder import OWN_FILES, RunFolder
from seqdis.core.storage.migration import read_finished
from seqdis.core.storage.refinements import RefineRequest
from seqdis.core.training.destination import Destination
from seqdis.core.training.progress import Progress

if TYPE_CHECKING:
    from seqdis.core.run import Run

_NOTHING_ELSE = (
    "Only the run's held-out data is at hand, so the new run is made and scored on the same "
    "steps. Give the recordings with --data."
)


def refinable(run: "Run") -> Refinable:
    """Return the part of the run's model whose policies can be changed, or refuse."""
    if not isinstance(finder := run.labeller, Refinable):
        raise no_finder(run.config, "refine")
    return finder


def check_destination(run: "Run", destination: Destination, examples: Tables | None) -> None:
    out = destination.path
    if out and out.exists() and out.samefile(run.path):
        raise InputError(f"refine leaves {run.path} as it is. Choose another --out.")
    check_examples_are_kept(destination, examples)
    destination.check_nothing_is_lost()


def check_examples_are_kept(destination: Destination, examples: Tables | None) -> None:
    own = [(destination.path / name).resolve() for name in OWN_FILES] if destination.path else []
    for table in each_table(examples):
        if isinstance(table, Path) and table.resolve() in own and not destination.resume:
            raise InputError(f"The new run would replace {table}. Choose another --out.")


def refine(
    run: "Run",
    source: str,
    sequences: Sequences,
    request: RefineRequest,
    examples: Tables | None,
    destination: Destination,
    *,
    forget: bool,
    encoding: str,
    seed: int,
    steps: int | None,
    progress: Callable[[Progress], None] | None,
    notify: Callable[[str], None],
) -> Path:
    """Nothing is written until the new policies are settled."""
    from seqdis.core.training.refined_run import RefinedRun

    parent, finder = RunFolder(run.path), copy.deepcopy(without_generator(run.model, run.config))
    assert isinstance(finder, Refinable)
    manifest, settings, _ = read_finished(parent, parent.read_manifest(), run.registry)
    held_out = parent.read_held_out()
    manifest = evolve(manifest, examples=()) if forget else manifest
    bouts = (
        NamedBouts.read(examples, sequences, run.registry, encoding)
        if each_table(examples)
        else None
    )
    for notice in bouts.notices if bouts else ():
        notify(notice)
    needed = NamedBouts.joined(
        [NamedBouts.recorded(manifest.examples, sequences), *filter(None, [bouts])]
    )
    corpus = Corpus.of(source, sequences, Part.of(held_out), needed, finder.max_fitted_steps)
    with seeded(seed, run.device):
        revision = Revision.begin(
            finder,
            corpus,
            corpus.steps(finder, run.description, whole=manifest.surveyed_whole),
            seed,
            names=run.policy_names,
            examples=manifest.examples,
            marks=parent.read_taught_steps() if manifest.examples else None,
        )
        refinement = revision.apply(request, bouts)
        for notice in revision.notices:
            notify(notice)
        new = RefinedRun.of(
            settings, manifest, run.model, finder, revision, run.device, run.registry
        )
        learns = manifest.generator or request.split or request.policies or bouts
        refinement = evolve(
            refinement,
            run=str(run.path.resolve()),
            weights_digest=manifest.weights_digest,
            generator_steps=new.retraining(steps),
            warnings=refinement.warnings
            + (_NOTHING_ELSE,) * bool(learns and corpus.held_out.all()),
        )
        try:
            with destination.emptied(run.config.preset) as folder:
                new.begin(folder, revision, refinement)
                try:
                    new.finish(folder, corpus.training, held_out, progress)
                except KeyboardInterrupt as interruption:
                    interruption.add_note(f"Continue with: {folder.resume_command}")
                    raise
        except OSError as error:
            raise TrainingError(
                f"Writing the run failed: {error}. Make room, then repeat with --overwrite."
            ) from error
    return folder.path
