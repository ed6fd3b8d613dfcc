"""`train`: from a preset and data to a finished run folder."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from attrs import evolve

from seqdis.core.building import (
    build_finder,
    build_model,
    finder_in,
    load_pretrained,
    no_finder,
    without_generator,
)
from seqdis.core.compute import ranks
from seqdis.core.compute.devices import seeded
from seqdis.core.compute.tensor_files import to_bytes
from seqdis.core.config.resolve import IN_MEMORY
from seqdis.core.config.settings import gather
from seqdis.core.errors import InputError, TrainingError, lack_of_memory_as
from seqdis.core.inference.simulator import takes_inputs
from seqdis.core.reading.dataset import Data, source_name
from seqdis.core.refining.editing import Refinable
from seqdis.core.refining.examples import NamedBouts, Tables, each_table
from seqdis.core.registry.registry import Registry
from seqdis.core.run import Run, load, opened
from seqdis.core.storage.folder import CHECKPOINT, RunFolder
from seqdis.core.storage.own_parts import OWN_ENCODER, EncoderFactory, warn_if_copied, with_encoder
from seqdis.core.storage.refinements import RefineRequest
from seqdis.core.training.destination import Destination, is_finished
from seqdis.core.training.plan import Plan
from seqdis.core.training.progress import Progress
from seqdis.core.training.refine import check_examples_are_kept
from seqdis.core.training.teaching import check_same_examples, with_room_to_teach

if TYPE_CHECKING:
    from seqdis.core.model import Model

_LESS_MEMORY = (
    "Train again with a lower train.batch_size or, for video, data.size; in a sweep, lower --jobs. "
    "With the same options, --resume continues on another --device."
)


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
    encoder: EncoderFactory | None = None,
    generator: bool = True,
    examples: Tables | None = None,
    follow: bool | None = None,
    ignore: str | None = None,
    inputs: str | Sequence[str | int] | None = None,
    partners: bool | None = None,
) -> Run:
    """Train a model and return its run.

    Later wins: the preset, the `config` file, `settings`, the named arguments. Under `torchrun`
    every rank must call this. Rank 0 alone writes `out`, and calls `progress` and `notify`.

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
        resume: Continue the run in `out`, or start it if nothing was saved and `data` is given.
        overwrite: Replace the run in `out`.
        progress: Called after every step.
        notify: Called, before training, with each notice about the data.
        encoder: Makes your own frame encoder from (description, channels), or from fewer.
            A module itself is copied.
        generator: False stops once the policies are found. `resume` can add the generator later.
        examples: Named bouts to teach the policies from, as `Run.refine` takes them.
        follow: Model the one subject of a still camera in its own moving frame.
        ignore: "direction" makes a motion one policy whichever way it faces, and implies `follow`.
        inputs: The channels that are given, by name or, of an array, by index.
        partners: See each animal of a recording in relation to the nearest other.

    Raises:
        InputError: The data or an option cannot be used. Nothing was written.
        TrainingError: Training diverged, or its files could not be written.
    """
    registry = with_encoder(registry or Registry.installed(), encoder)
    warn_if_copied(encoder)
    named = {
        "preset": preset,
        "data.source": None if data is None else source_name(data),
        "data.inputs": inputs if isinstance(inputs, str | int | None) else list(map(str, inputs)),
        "data.partners": partners or None,
        "model.policies": policies,
        "model.duration": duration,
        "model.follow": follow,
        "model.ignore": ignore,
        "model.encoder": None if encoder is None else OWN_ENCODER,
        "train.seed": seed,
        "train.max_steps": steps,
        "train.device": device,
    }
    destination = Destination(
        None if out is None else Path(out), resume=resume, overwrite=overwrite
    )
    with ranks.joined(), lack_of_memory_as(TrainingError, _LESS_MEMORY):
        asked, request, notices = gather(config, settings, named), None, tuple[str, ...]()
        if each_table(examples):
            check_examples_are_kept(destination, examples)
            asked, request = with_room_to_teach(asked, registry)
        plan = Plan.of(asked, data, destination, registry, generator=generator)
        if request:
            plan, notices = _with_examples(plan, examples, request, destination)
        leads = ranks.rank() == 0
        if notify and leads:
            for notice in (*plan.manifest.notices, *notices):
                notify(notice)
        # Ranks share a model, and a checkpoint may hold one.
        alone = not (generator or ranks.count() > 1 or destination.earlier())
        if alone and (finder := build_finder(plan.config, plan.manifest.data, registry)):
            path = _in_folder(plan, destination, generator, partial(plan.find, finder))
        else:
            path = _train_model(plan, destination, generator, progress if leads else None)
        run = load(path, device=plan.config.train.device, registry=registry) if leads else None
        run = run if ranks.count() == 1 else _on_every_rank(run, path, plan, generator)
    assert run
    in_memory = plan.config.data.source == IN_MEMORY
    return evolve(run, in_memory=plan.data.parts.train.sequences if in_memory else None)


def _train_model(
    plan: Plan,
    destination: Destination,
    generator: bool,
    progress: Callable[[Progress], None] | None,
) -> Path:
    with seeded(plan.config.train.seed, plan.device):
        model = build_model(plan.config, plan.manifest.data, plan.registry).to(plan.device)
        if plan.manifest.data.driven and not takes_inputs(model):
            raise InputError(
                "--inputs and --partners need the preset pdvae, with its default generator."
            )
        part = None if generator else without_generator(model, plan.config)
        if plan.manifest.to_teach and not isinstance(finder_in(model), Refinable):
            raise no_finder(plan.config, "--examples")
        earlier = destination.earlier()
        ranks.lead(model, lambda: _load_pretrained(model, earlier))
        return _in_folder(plan, destination, generator, partial(plan.fit, model, part, progress))


def _on_every_rank(run: Run | None, path: Path, plan: Plan, generator: bool) -> Run:
    """The other ranks may be on machines that cannot see the folder."""
    weights = to_bytes(ranks.share_tensors(run.model.state_dict() if run else {}))
    manifest, device = evolve(plan.manifest, generator=generator), plan.config.train.device
    return run or opened(path, plan.config, manifest, plan.registry, weights, device)


def _with_examples(
    plan: Plan, examples: Tables | None, request: RefineRequest, destination: Destination
) -> tuple[Plan, tuple[str, ...]]:
    """Refuse bad examples before anything trains. Return the notices about them too."""
    sequences = plan.data.parts.train.sequences
    bouts = NamedBouts.read(
        examples, sequences, plan.registry, getattr(plan.config.data, "encoding", "utf-8")
    )
    manifest = evolve(plan.manifest, examples=bouts.records(sequences), to_teach=request)
    ranks.decide(lambda: check_same_examples(destination.earlier(), manifest.examples))
    return evolve(plan, manifest=manifest), bouts.notices


def _load_pretrained(model: "Model", earlier: RunFolder | None) -> None:
    if not (earlier and (earlier.has(CHECKPOINT) or is_finished(earlier))):
        load_pretrained(model)


def _in_folder(
    plan: Plan, destination: Destination, generator: bool, work: Callable[[RunFolder | None], None]
) -> Path:
    folder = None

    def claim() -> tuple[str, bool]:
        nonlocal folder
        folder = held.enter_context(destination.claimed(plan.config, plan.manifest))
        return str(folder.path), is_finished(folder, generator=generator)

    try:
        with ExitStack() as held:
            path, finished = ranks.decide(claim)
            if not finished:
                work(folder)
    except KeyboardInterrupt as interruption:
        if folder:
            flag = "" if generator else " --no-generator"
            interruption.add_note(f"Continue with: {folder.resume_command}{flag}")
        raise
    except OSError as error:
        raise TrainingError(
            f"Writing the run failed: {error}. What was saved before is intact: "
            "make room, then continue with --resume."
        ) from error
    return Path(path)
