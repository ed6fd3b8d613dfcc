"""A trained model with all that is needed to apply it to data."""

from __future__ import annotations

import html
import math
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np
from attrs import evolve, field, frozen

from seqdis.core.compute.deferred import torch
from seqdis.core.compute.devices import check_device, seeded
from seqdis.core.config.resolve import IN_MEMORY, only_data, structure
from seqdis.core.config.sections import DataConfig, RunConfig
from seqdis.core.data.description import DataDescription
from seqdis.core.data.screening import outlier_notices, range_warnings, warn_if_out_of_range
from seqdis.core.data.sequences import Array, Sequences
from seqdis.core.errors import InputError
from seqdis.core.evaluation import Evaluation, described
from seqdis.core.findings import Findings
from seqdis.core.inference import factors, policies, policy_schedule, segments
from seqdis.core.inference.discovered import LabelsSteps, Level, checked_level
from seqdis.core.inference.factors import EncodesFactors, Factors, Traversal
from seqdis.core.inference.live import Live
from seqdis.core.inference.model_labeller import ModelLabeller
from seqdis.core.inference.policies import InfersPolicies, Policies
from seqdis.core.inference.policy_names import renamed
from seqdis.core.inference.policy_schedule import PolicySchedule
from seqdis.core.inference.segments import Segments, SegmentsPolicies
from seqdis.core.inference.simulator import RollsOut, takes_style
from seqdis.core.inference.styles import StyleChoice, chosen_style
from seqdis.core.reading.dataset import Data, origin_of, source_name
from seqdis.core.reading.new_data import open_like, refuse_training_options
from seqdis.core.refining.examples import Tables, each_table, has_hash_in
from seqdis.core.refining.request import Policy, checked_request
from seqdis.core.refining.summary import without_examples
from seqdis.core.registry.component import Component, Kind
from seqdis.core.registry.registry import Registry
from seqdis.core.storage.folder import CONFIG, WEIGHTS, RunFolder
from seqdis.core.storage.manifest import Manifest
from seqdis.core.storage.migration import read_finished
from seqdis.core.storage.own_parts import IN_A_MODEL, EncoderFactory, require_plugins, with_encoder
from seqdis.core.storage.refinements import Refinement
from seqdis.core.trained import Trained, labeller_of
from seqdis.core.training.destination import Destination
from seqdis.core.training.progress import Progress
from seqdis.core.training.refine import check_destination, refinable, refine

# These import torch, so the methods that need them import them.
if TYPE_CHECKING:
    from seqdis.core.inference.simulation import Simulation
    from seqdis.core.model import Model

_AFFORDABLE_PARAMETERS = 20_000_000


@frozen(kw_only=True, eq=False)
class Run:
    """What `train` and `load` return.

    `data` is a registered dataset, a path, an array, a list of arrays, a data frame, a torch
    `Dataset` or `Sequences`. Left out, it is the run's own held-out data.
    """

    path: Path
    config: RunConfig = field(repr=False)
    registry: Registry = field(repr=False)
    _manifest: Manifest = field(repr=False)
    _trained: Trained = field(repr=False)
    # If given, it stands in for the run's own.
    _model: Model | None = field(default=None, repr=False)
    # What it was given from Python, which no folder keeps.
    _in_memory: Sequences | None = field(default=None, repr=False)

    @property
    def model(self) -> Model:
        """The torch module. A run that labels without it builds it at first use."""
        return self._trained.model if self._model is None else self._model

    @property
    def labeller(self) -> LabelsSteps:
        own = self._model
        return self._trained.labeller if own is None else labeller_of(own, self.device)

    @property
    def device(self) -> torch.device:
        return self._trained.device

    @property
    def policies(self) -> int:
        """How many policies it tells sequences into. 0 if it has none."""
        return self.labeller.policies if self.offers(InfersPolicies) else 0

    @property
    def description(self) -> DataDescription:
        return self._manifest.data

    @property
    def departures(self) -> tuple[str, ...]:
        """How the run's preset differs from its paper."""
        return self._manifest.departures

    @property
    def steps_per_second(self) -> float | None:
        return self._manifest.steps_per_second

    @property
    def generator(self) -> bool:
        """False if training stopped once the policies were found."""
        return self._manifest.generator

    @property
    def notices(self) -> tuple[str, ...]:
        """What was left out, masked or assumed in reading the training data; migrations' notes."""
        return self._manifest.notices

    @property
    def refinements(self) -> tuple[Refinement, ...]:
        """What was done to the policies since they were found, in order."""
        return self._manifest.refinements

    @property
    def taught(self) -> bool:
        """Whether the policies were taught by examples."""
        return bool(self._manifest.examples)

    @property
    def policy_names(self) -> tuple[str, ...]:
        """What each policy is called, "" if it has no name. Empty until one is named."""
        return RunFolder(self.path).read_names(self.policies) if self.policies else ()

    @property
    def style_names(self) -> tuple[str, ...]:
        """What each latent of style is called, "" if it is off. Empty if the model has none."""
        return self.labeller.style_names

    @property
    def levels(self) -> tuple[Level, ...]:
        """Up to five segmentations that the run offers, its own first."""
        return self.labeller.levels

    def name_policies(self, names: Mapping[int, str]) -> None:
        """Store names, by policy, in the run folder. "" takes a name away."""
        if not self.policies:
            raise self._cannot("name its policies: it has none")
        checked = renamed(self.policy_names, names, self.policies)
        try:
            RunFolder(self.path).write_names(checked)
        except OSError as error:
            raise InputError(f"{self.path} cannot be written: {error.strerror}.") from error

    def read(
        self,
        data: Data | None = None,
        *,
        settings: Mapping[str, Any] | None = None,
        held_out: bool = False,
    ) -> Sequences:
        """Return `data` as sequences that fit the model. Reading the result again changes nothing.

        Args:
            settings: `data.*` options for the dataset or reader.
            held_out: Of a dataset that comes with a split, return only its test part.
        """
        asked, folder = only_data(settings or {}), RunFolder(self.path)
        if data is None:
            if asked:
                raise InputError("data.* options apply only to a dataset or file named by --data.")
            return folder.read_held_out()
        if isinstance(data, Sequences) and not asked:
            return self.description.fit(data)
        asked = refuse_training_options(asked, self.description.body)
        layout = self.description.layout
        dataset = open_like(data, layout, folder.read_config(), asked, self.registry)
        sequences = dataset.sequences
        if held_out and dataset.split:
            sequences = sequences.select(dataset.split.test)
        fitted = self.description.fit(sequences, origin_of(source_name(data)))
        warn_if_out_of_range(fitted, self.description.ranges)
        return fitted.noting(*outlier_notices(fitted, self.description.ranges))

    def encode(self, data: Data | None = None) -> Policies | Factors:
        """Return the policy of each sequence with its probabilities and style, or its factors."""
        if self.policies:
            return self._policies(self.read(data))
        if isinstance(self.model, EncodesFactors):
            given = self.read(data).unbroken()
            return factors.encode(self.model, given, self.description, self.device)
        raise self._cannot("encode: it has neither policies nor factors")

    def segment(self, data: Data | None = None, *, level: int = 0, styles: bool = True) -> Segments:
        """Return the policy of every row or frame, with its probabilities.

        Args:
            level: Which of `levels` to label by. Only level 0 has names and styles.
            styles: Measure the styles that `Segments.bouts` gives. Labels come sooner without.
        """
        if not self.offers(SegmentsPolicies):
            raise self._cannot("segment: it has no policies")
        level = checked_level(self.labeller, level)
        names, styles = ((), False) if level else (self.policy_names, styles)
        given = self.read(data)
        return segments.segment(self.labeller, given, self.description, names, styles, level)

    def live(self, lag: int | None = None) -> Live:
        """Label one recording as it arrives, each step at most `lag` steps late.

        By default the lag is one second, or 32 steps if the rate is not known.
        """
        if not self.offers(SegmentsPolicies):
            raise self._cannot("segment: it has no policies")
        return Live(self.labeller, self.description, self.policy_names, lag)

    def reconstruct(self, data: Data | None = None) -> Sequences:
        """Decode each sequence from its mean code. A pose is put where the real one was."""
        from seqdis.core.inference import reconstruction

        if not isinstance(self.model, EncodesFactors | reconstruction.Reconstructs):
            raise self._cannot("reconstruct: it has no factors")
        given, body = self.read(data), self.description.body
        values = reconstruction.reconstruct(
            self.model, given.unbroken(), self.description, self.device
        ).values
        decoded = evolve(given, values=values, labels=None, step_labels=None)
        return body.to_points(decoded) if body else decoded

    def traverse(
        self,
        data: Data | None = None,
        *,
        sequence: str | int | None = None,
        points: int = 7,
        policy: Policy | None = None,
    ) -> Traversal:
        """Vary one factor at a time, in `points` steps, from the sequence of this id.

        By default it starts from the most typical sequence. A run with policies varies its style
        under `policy`, by default the commonest.
        """
        from seqdis.core.inference.style_traversal import traverse_style

        model, about = self.model, (self.description, self.device)
        if isinstance(model, EncodesFactors) and policy is None:
            given = self.read(data).unbroken()
            return factors.traverse(model, given, *about, sequence=sequence, points=points)
        if not isinstance(model, InfersPolicies):
            lacks = "factors" if policy is None else "policies"
            raise self._cannot(f"traverse: it has no {lacks}")
        generator = self._styled_generator("traverse")
        given = evolve(self.read(data), covers=None)
        if policy is not None:
            policy = policy_schedule.expand(policy, model.policies, 1, self.policy_names).item()
        segments = self.segment(given)
        return traverse_style(
            generator, given, segments, *about, policy=policy, sequence=sequence, points=points
        )

    def generate(
        self,
        data: Data | None = None,
        *,
        policy: PolicySchedule | None = None,
        length: int | None = None,
        context: int = 4,
        samples: int = 1,
        temperature: float = 1.0,
        seed: int = 0,
        style: StyleChoice | None = None,
        style_from: str | int | None = None,
        sequence: str | int | None = None,
        start: str | float | None = None,
    ) -> Sequences:
        """Continue each sequence after its first `context` steps, and return the new steps.

        Inputs and partners go on as they do in `data`.

        Args:
            policy: One policy, a schedule such as "0:8,2:8" or "walk:8,run:8", or the policy of
                each step as (steps,) or (N, steps). By default each sequence keeps the policy of
                its context.
            length: Steps to generate where `policy` does not say. By default 16.
            samples: Continuations of each sequence. They follow one another in the result.
            temperature: Scales the noise. 0 follows the mean.
            style: Latents to set, in deviations, as "0=+1.5,size=-1" or a dict. The others stay
                as they are in the context.
            style_from: The id of a sequence of `data`, whose style replaces the context's.
            sequence: The id of the only sequence to continue.
            start: The time at which the context begins, in the data's own times.
        """
        from seqdis.core.inference import generation

        model, given = self._generator(temperature, seed), self.read(data)
        contexts, wanted = (
            generation.contexts_of(given, context, sequence, start),
            self._style(given, style, style_from),
        )
        if isinstance(model, InfersPolicies):
            if policy is None:
                policy = policy_schedule.keeping(self._policies(contexts).policy, length)
            schedule = policy_schedule.expand(policy, model.policies, length, self.policy_names)
            policy, length = policy_schedule.for_each(schedule, len(contexts)), schedule.shape[-1]
        elif policy is not None:
            raise self._cannot("follow a policy: it has none. Give a length instead")
        length, future = policy_schedule.checked_length(length), None
        if self.description.driven:
            clips = generation.contexts_of(given, context, sequence, start, more=length)
            future = generation.future_of(clips, context, length)
        with seeded(seed, self.device):
            return generation.continue_sequences(
                model,
                contexts,
                self.description,
                self.device,
                policy=policy,
                length=length,
                samples=samples,
                temperature=temperature,
                style=None if wanted is None else np.tile(wanted, (len(contexts), 1)),
                future=future,
            )

    def simulate(
        self,
        context: Data,
        temperature: float = 1.0,
        seed: int = 0,
        *,
        style: StyleChoice | None = None,
    ) -> Simulation:
        """Continue one sequence after its last step, by one step for each call of `step(policy)`.

        The steps equal those of `generate` with the same context, temperature, seed and style.
        """
        from seqdis.core.inference.simulation import Simulation, one_sequence

        model = self._generator(temperature, seed)
        given = self.read(one_sequence(context, self.description))
        if len(given) != 1:
            raise InputError(f"A simulation continues one sequence, not {len(given)}.")
        own = self._policies(given) if self.policies else None
        return Simulation(
            model,
            given,
            self.description,
            self.device,
            policy=None if own is None else int(own.policy[0]),
            names=self.policy_names,
            temperature=temperature,
            seed=seed,
            style=self._style(given, style, None),
        )

    def refine(
        self,
        data: Data | None = None,
        *,
        out: str | os.PathLike[str] | None = None,
        policies: int | str | None = None,
        level: int | None = None,
        merge: Sequence[Sequence[Policy]] | Sequence[Policy] | str = (),
        split: Sequence[Policy] | Policy = (),
        examples: Tables | None = None,
        forget: bool = False,
        proposals: int | None = None,
        steps: int | None = None,
        seed: int | None = None,
        settings: Mapping[str, Any] | None = None,
        overwrite: bool = False,
        progress: Callable[[Progress], None] | None = None,
        notify: Callable[[str], None] | None = None,
    ) -> Run:
        """Return a new run with other policies. This one stays as it is.

        Args:
            data: The recordings. By default all that the run was given.
            out: The new folder, by default one under `runs/`.
            policies: How many there should be.
            level: Which of `levels` becomes the run's own.
            merge: Groups of policies to join, by number or name, such as [(1, 4)].
            split: Policies to part in two.
            examples: A table of `sequence`, `start`, `end` and `name`, as a path, a data frame or
                a dict of columns, or a list of tables. They add to those that it was taught.
            forget: Teach from `examples` alone.
            proposals: How many bouts to write to `proposals.csv`, by default 30.
            steps: For how long a generator retrains, by default a quarter of its training.
            notify: Called with each notice about the data and the examples.
        """
        count, taught = refinable(self).policies, each_table(examples)
        request = checked_request(
            count,
            self.policy_names,
            policies=policies,
            merge=merge,
            split=split,
            proposals=proposals,
        )
        edited = request.policies or request.merge or request.split or taught
        if level is not None:
            request = evolve(request, level=checked_level(self.labeller, level))
            if edited or self.taught:
                raise InputError("--level takes a run that was not taught, and no other change.")
            if not level:
                raise InputError("Level 0 is the run's own already.")
        elif not edited:
            raise InputError(
                "Say what to change: --examples, --level, --policies, --merge or --split."
            )
        if forget and not taught:
            raise InputError("--forget applies only with --examples.")
        if proposals is not None and not taught:
            raise InputError("--proposals applies only with --examples.")
        if steps is not None and steps < 1:
            raise InputError(f"--steps must be at least 1, not {steps}.")
        if not 0 <= (seed := self.config.train.seed if seed is None else seed) < 2**32:
            raise InputError(f"The seed must be between 0 and {2**32 - 1}, not {seed}.")
        destination = Destination(None if out is None else Path(out), None, overwrite)
        check_destination(self, destination, examples)
        source, given = self._recordings(data, needed=bool(taught))
        sequences, tell = self.read(given, settings=settings), notify or (lambda _: None)
        for notice in sequences.notices:
            tell(notice)
        path = refine(
            self,
            source,
            sequences,
            request,
            examples,
            destination,
            forget=forget,
            encoding=(settings or {}).get("data.encoding", "utf-8"),
            seed=seed,
            steps=steps,
            progress=progress,
            notify=tell,
        )
        new = load(path, device=str(self.device), registry=self.registry)
        return evolve(new, in_memory=sequences if source == IN_MEMORY else None)

    def taught_steps(self, data: Data | None = None) -> Array:
        """Return whether each step, end to end, lies in an example that the run was taught."""
        given = self.read(data)
        rows = np.arange(len(given.values))
        if not self.taught:
            return np.zeros(len(rows), bool)
        return has_hash_in(given, rows, RunFolder(self.path).read_taught_steps())

    def evaluate(
        self,
        data: Data | None = None,
        *,
        settings: Mapping[str, Any] | None = None,
        extractors: Sequence[str] = (),
    ) -> Findings:
        """Apply every registered metric that the model and the data allow.

        A registered dataset is scored on its test part, and anything else whole. No run is scored
        on the examples that it was taught.

        Args:
            extractors: Add Fréchet distances for each: `timm/MODEL`, `inception:FILE`, `i3d:FILE`.
        """
        if extractors:
            self._require_generator()
        source = self.config.data.source if data is None else source_name(data)
        dataset = self.registry.find("dataset", source)
        given = self.read(data, settings=settings, held_out=True)
        scored, findings = given, Findings()
        if self.taught:
            scored, left_out = without_examples(given, self.taught_steps(given))
            findings |= left_out
        evaluation = Evaluation(
            run=self,
            sequences=self.description.mask_outliers(scored.unbroken()),
            seen=data is None and self._manifest.surveyed_whole,
            truth=dataset.load_truth() if dataset else None,
            extractors=(extractors,) if isinstance(extractors, str) else tuple(extractors),
        )
        notices = evaluation.sequences.notices
        findings |= Findings(details={"notices": list(notices)} if notices else {})
        findings |= Findings(warnings=range_warnings(given, self.description.ranges))
        for metric in self.components("metric"):
            try:
                measure = metric.load()
            except InputError as error:
                skipped = f"{error} It is left out. Its plugin is '{self.registry.owner(metric)}'."
                findings |= Findings(warnings=(skipped,))
                continue
            with self.seeded():
                findings |= measure(evaluation)
        return described(findings, self)

    def offers(self, protocol: type) -> bool:
        """Whether the model meets a protocol. It is not built where the finder can tell."""
        finds = not isinstance(self.labeller, ModelLabeller)
        if finds and protocol in (InfersPolicies, SegmentsPolicies):
            return True
        return self.generator and isinstance(self.model, protocol)

    def components(self, kind: Kind) -> list[Component]:
        """List the registered metrics or sections whose `needs` this run meets."""
        met = {None: True, "generator": self.generator, "video": self.description.kind == "video"}
        return [one for one in self.registry.of_kind(kind) if met[one.needs]]

    def affordable(self, roll_outs: int) -> int:
        """Return how many of these to make for a score: fewer of a large model on a CPU."""
        size = sum(one.numel() for one in self.model.parameters()) * (self.device.type == "cpu")
        return roll_outs * _AFFORDABLE_PARAMETERS // max(size, _AFFORDABLE_PARAMETERS)

    def seeded(self) -> AbstractContextManager[None]:
        """Seed torch for a while, if it has been imported."""
        return seeded(0, self.device) if "torch" in sys.modules else nullcontext()

    def _repr_html_(self) -> str | None:
        return _notebook_view(self)

    def _recordings(self, data: Data | None, *, needed: bool) -> tuple[str, Data | None]:
        """Return their source too. If they are gone, and not `needed`, the held-out data serves."""
        if data is None and self._in_memory is not None:
            return IN_MEMORY, self._in_memory
        own = self.config.data.source
        sources = [*(one.data for one in self.refinements[-1:]), own]
        for source in sources if data is None else [source_name(data)]:
            if self.registry.find("dataset", source):
                return source, source
            if source != IN_MEMORY and (path := Path(source).expanduser()).exists():
                return str(path.resolve()), source
        if data is None and needed:
            where = "was passed from Python" if own == IN_MEMORY else f"is no longer at {own}"
            raise InputError(f"The run's data {where}. Give it again, with --data or as `data`.")
        return own if data is None else source_name(data), data

    def _policies(self, sequences: Sequences) -> Policies:
        return policies.encode(self.labeller, sequences, self.description, self.policy_names)

    def _require_generator(self) -> None:
        if not self.generator:
            raise InputError(
                f"{self.path} has no generator yet. Add it with: "
                f"{RunFolder(self.path).resume_command} (in Python, resume=True)."
            )

    def _generator(self, temperature: float, seed: int) -> RollsOut:
        self._require_generator()
        if not isinstance(self.model, RollsOut):
            raise self._cannot("generate")
        if not 0 <= temperature < math.inf:
            raise InputError(f"The temperature must be 0 or more, not {temperature}.")
        if not 0 <= seed < 2**32:
            raise InputError(f"The seed must be between 0 and {2**32 - 1}, not {seed}.")
        return self.model

    def _styled_generator(self, action: str) -> RollsOut:
        if not any(self.style_names):
            raise self._cannot(f"{action}: it has no factors, and no latent of style is on")
        self._require_generator()
        if not (isinstance(self.model, RollsOut) and takes_style(self.model)):
            raise self._cannot(f"{action}: its generator, TD-VAE, takes no style")
        return self.model

    def _style(
        self, sequences: Sequences, style: StyleChoice | None, source: str | int | None
    ) -> Array | None:
        """Return (Z,) what was asked for, with NaN where a context keeps its own."""
        if not style and source is None:
            return None
        self._styled_generator("take a style")
        chosen = chosen_style(style or {}, self.style_names)
        if source is None:
            return chosen
        lender = sequences.select([int(factors.rows_of(sequences.ids, source).argmax())])
        return np.where(np.isnan(chosen), self.encode(lender).arrays_by_name()["mean"][0], chosen)

    def _cannot(self, action: str) -> InputError:
        return InputError(f"The model {self.config.model.name} in {self.path} cannot {action}.")


def load(
    path: str | os.PathLike[str],
    *,
    device: str = "auto",
    registry: Registry | None = None,
    encoder: EncoderFactory | None = None,
) -> Run:
    """Open a finished run. It needs neither its training data nor the device that it trained on.

    A run of an earlier release is migrated in memory. Its folder stays as it is.

    Args:
        encoder: The factory that `train` was given. The weights come from the run.
    """
    registry = with_encoder(registry or Registry.installed(), encoder)
    folder = RunFolder(Path(path))
    manifest = folder.read_manifest()
    if manifest.weights_digest is None:
        raise InputError(
            f"{folder.path} has no {WEIGHTS} yet, for its training did not finish. "
            f"Continue it with: {folder.resume_command}"
        )
    require_plugins(manifest, registry, folder.path, IN_A_MODEL)
    manifest, settings, weights = read_finished(folder, manifest, registry)
    check_device(device)
    try:
        config = structure(
            settings, registry, data=DataConfig(source=str(settings.get("data.source")))
        )
    except InputError as error:
        raise InputError(f"{folder.path / CONFIG}: {error}") from error
    return opened(folder.path, config, manifest, registry, weights, device)


def opened(
    path: Path,
    config: RunConfig,
    manifest: Manifest,
    registry: Registry,
    weights: bytes,
    device: str,
) -> Run:
    """Make a run, or refuse weights that do not fit what labels by them."""
    about: dict[str, Any] = {
        "path": path,
        "config": config,
        "manifest": manifest,
        "registry": registry,
    }
    trained = Trained(weights=weights, device_name=device, **about)
    _ = trained.labeller
    return Run(trained=trained, **about)


def _notebook_view(run: Run) -> str | None:
    """Return the report in a frame that keeps it from the notebook, or None if none can be made."""
    if (writer := run.registry.find("writer", "report")) is None:
        return None
    with TemporaryDirectory() as folder:
        writer.load()(run, path := Path(folder, "report.html"))
        page = html.escape(path.read_text(encoding="utf-8"))
    return (
        f'<iframe title="seqdis report" sandbox="allow-scripts" srcdoc="{page}" '
        'style="width:100%;height:720px;border:0"></iframe>'
    )
