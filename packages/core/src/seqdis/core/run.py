"""A trained model with all that is needed to apply it to data."""

import html
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from attrs import evolve, field, frozen

from seqdis.core.compute.devices import choose_device, seeded
from seqdis.core.config.resolve import only_data, structure
from seqdis.core.config.sections import DataConfig, RunConfig
from seqdis.core.data.description import DataDescription
from seqdis.core.data.screening import foreign_warnings, warn_if_foreign, wild_notices
from seqdis.core.data.sequences import Sequences
from seqdis.core.errors import InputError
from seqdis.core.evaluation import Evaluation
from seqdis.core.findings import Findings
from seqdis.core.inference import (
    factors,
    generation,
    policies,
    policy_schedule,
    reconstruction,
    segments,
)
from seqdis.core.inference.factors import EncodesFactors, Factors
from seqdis.core.inference.generation import RollsOut
from seqdis.core.inference.live import Live
from seqdis.core.inference.policies import InfersPolicies, Policies
from seqdis.core.inference.policy_names import renamed
from seqdis.core.inference.policy_schedule import PolicySchedule
from seqdis.core.inference.reconstruction import Reconstructs
from seqdis.core.inference.segments import Segments, SegmentsPolicies
from seqdis.core.model import FindsPoliciesFirst, Model
from seqdis.core.reading.dataset import Data, origin_of, source_name
from seqdis.core.reading.new_data import open_like, refuse_training_options
from seqdis.core.registry.registry import Registry
from seqdis.core.storage.folder import CONFIG, WEIGHTS, RunFolder
from seqdis.core.storage.manifest import Manifest
from seqdis.core.storage.own_parts import IN_A_MODEL, EncoderFactory, require_plugins, with_encoder


@frozen(kw_only=True, eq=False)
class Run:
    """What `train` and `load` return.

    `data` is a registered dataset, a path, an array, a list of arrays, a data frame, a torch
    `Dataset` or `Sequences`. Left out, it is the run's own held-out data.
    """

    path: Path
    config: RunConfig = field(repr=False)
    model: Model = field(repr=False)
    device: torch.device = field(repr=False)
    registry: Registry = field(repr=False)
    _manifest: Manifest = field(repr=False)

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
        """What was left out, masked or assumed in reading the training data."""
        return self._manifest.notices

    @property
    def policy_names(self) -> tuple[str, ...]:
        """What each policy is called, "" if it has no name. Empty until one is named."""
        if not isinstance(self.model, InfersPolicies):
            return ()
        return RunFolder(self.path).read_names(self.model.policies)

    def name_policies(self, names: Mapping[int, str]) -> None:
        """Store names, by policy, in the run folder. "" takes a name away."""
        if not isinstance(self.model, InfersPolicies):
            raise self._cannot("name its policies: it has none")
        checked = renamed(self.policy_names, names, self.model.policies)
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
        warn_if_foreign(fitted, self.description.ranges)
        return fitted.noting(*wild_notices(fitted, self.description.ranges))

    def encode(self, data: Data | None = None) -> Policies | Factors:
        """Return the policy of each sequence with its probabilities, or else its factors."""
        if isinstance(self.model, InfersPolicies):
            return self._policies(self.model, self.read(data))
        if isinstance(self.model, EncodesFactors):
            given = self.read(data).unbroken()
            return factors.encode(self.model, given, self.description, self.device)
        raise self._cannot("encode: it has neither policies nor factors")

    def segment(self, data: Data | None = None) -> Segments:
        """Return the policy of every row or frame, with its probabilities."""
        if not isinstance(self.model, SegmentsPolicies):
            raise self._cannot("segment: it has no policies")
        given = self.read(data)
        return segments.segment(self.model, given, self.description, self.device, self.policy_names)

    def live(self, lag: int | None = None) -> Live:
        """Label one recording as it arrives, each step at most `lag` steps late.

        By default the lag is one second, or 32 steps if the rate is not known.
        """
        if not isinstance(self.model, SegmentsPolicies):
            raise self._cannot("segment: it has no policies")
        return Live(self.model, self.description, self.device, self.policy_names, lag)

    def reconstruct(self, data: Data | None = None) -> Sequences:
        """Decode each sequence from its mean code. A pose is put where the real one was."""
        if not isinstance(self.model, EncodesFactors | Reconstructs):
            raise self._cannot("reconstruct: it has no factors")
        given, body = self.read(data), self.description.body
        values = reconstruction.reconstruct(
            self.model, given.unbroken(), self.description, self.device
        ).values
        decoded = evolve(given, values=values, labels=None, step_labels=None)
        return body.to_points(decoded) if body else decoded

    def traverse(
        self, data: Data | None = None, *, sequence: str | int | None = None, points: int = 7
    ) -> "factors.Traversal":
        """Vary one factor at a time, in `points` steps, from the sequence of this id.

        By default it starts from the most typical sequence.
        """
        if not isinstance(self.model, EncodesFactors):
            raise self._cannot("traverse: it has no factors")
        given = self.read(data).unbroken()
        return factors.traverse(
            self.model, given, self.description, self.device, sequence=sequence, points=points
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
    ) -> Sequences:
        """Continue each sequence after its first `context` steps, and return the new steps.

        Args:
            policy: One policy, a schedule such as "0:8,2:8" or "walk:8,run:8", or the policy of
                each step as (steps,) or (N, steps). By default each sequence keeps the policy of
                its context.
            length: Steps to generate where `policy` does not say. By default 16.
            samples: Continuations of each sequence. They follow one another in the result.
            temperature: Scales the noise. 0 follows the mean.
        """
        model = self.model
        if not self.generator:
            raise InputError(
                f"{self.path} has no generator yet. Add it with: "
                f"{RunFolder(self.path).resume_command} (in Python, resume=True)."
            )
        if not isinstance(model, RollsOut):
            raise self._cannot("generate")
        if not 0 <= seed < 2**32:
            raise InputError(f"The seed must be between 0 and {2**32 - 1}, not {seed}.")
        contexts = generation.contexts_of(self.read(data), context)
        if isinstance(model, InfersPolicies):
            if policy is None:
                own = self._policies(model, contexts).policy[:, None]
                policy = own.repeat(policy_schedule.checked_length(length), axis=1)
            schedule = policy_schedule.expand(policy, model.policies, length, self.policy_names)
            if schedule.ndim == 2 and len(schedule) != len(contexts):
                raise InputError(f"{len(schedule)} schedules do not fit {len(contexts)} sequences.")
            length = schedule.shape[-1]
            policy = np.broadcast_to(schedule, (len(contexts), length))
        elif policy is not None:
            raise self._cannot("follow a policy: it has none. Give a length instead")
        with seeded(seed, self.device):
            return generation.continue_sequences(
                model,
                contexts,
                self.description,
                self.device,
                policy=policy,
                length=policy_schedule.checked_length(length),
                samples=samples,
                temperature=temperature,
            )

    def evaluate(
        self,
        data: Data | None = None,
        *,
        settings: Mapping[str, Any] | None = None,
        extractors: Sequence[str] = (),
    ) -> Findings:
        """Apply every registered metric that the model and the data allow.

        A registered dataset is scored on its test part, and anything else whole.

        Args:
            extractors: Add Fréchet distances for each: `timm/MODEL`, `inception:FILE`, `i3d:FILE`.
        """
        source = self.config.data.source if data is None else source_name(data)
        dataset = self.registry.find("dataset", source)
        given = self.read(data, settings=settings, held_out=True)
        evaluation = Evaluation(
            run=self,
            sequences=self.description.tamed(given.unbroken()),
            seen=data is None and self._manifest.surveyed_whole,
            truth=dataset.load_truth() if dataset else None,
            extractors=(extractors,) if isinstance(extractors, str) else tuple(extractors),
        )
        notices = evaluation.sequences.notices
        findings = Findings(details={"notices": list(notices)} if notices else {})
        findings |= Findings(warnings=foreign_warnings(given, self.description.ranges))
        for metric in self.registry.of_kind("metric"):
            try:
                measure = metric.load()
            except InputError as error:
                skipped = f"{error} It is left out. Its plugin is '{self.registry.owner(metric)}'."
                findings |= Findings(warnings=(skipped,))
                continue
            with seeded(0, self.device):
                findings |= measure(evaluation)
        return findings

    def _repr_html_(self) -> str | None:
        return _notebook_view(self)

    def _policies(self, model: InfersPolicies, sequences: Sequences) -> Policies:
        return policies.encode(model, sequences, self.description, self.device, self.policy_names)

    def _cannot(self, action: str) -> InputError:
        return InputError(f"The model {self.config.model.name} in {self.path} cannot {action}.")


def build_model(config: RunConfig, description: DataDescription, registry: Registry) -> Model:
    """Make the untrained model of a config."""
    return registry.get("model", config.model.name).load()(config.model, description, registry)


def without_generator(model: Model, config: RunConfig) -> Model:
    """Return the part of a model that finds its policies."""
    if isinstance(model, FindsPoliciesFirst) and (part := model.without_generator()):
        return part
    raise InputError(
        f"The model {config.model.name} finds no policies apart from its generator, so "
        "--no-generator does not apply to it."
    )


def load(
    path: str | os.PathLike[str],
    *,
    device: str = "auto",
    registry: Registry | None = None,
    encoder: EncoderFactory | None = None,
) -> Run:
    """Open a finished run. It needs neither its training data nor the device that it trained on.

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
    weights = folder.read_weights(manifest.weights_digest)
    target = choose_device(device)
    settings = folder.read_config()
    try:
        data = DataConfig(source=str(settings.get("data.source")))
        config = structure(settings, registry, data=data)
        with seeded(0, target):
            model = build_model(config, manifest.data, registry)
        model = model if manifest.generator else without_generator(model, config)
    except InputError as error:
        raise InputError(f"{folder.path / CONFIG}: {error}") from error
    try:
        model.load_state_dict(weights)
    except RuntimeError as error:
        cause = "Has a plugin or encoder changed?" if manifest.plugins else "Was it edited?"
        raise InputError(
            f"{folder.path / CONFIG} does not describe the model in {WEIGHTS}. {cause}"
        ) from error
    return Run(
        path=folder.path,
        config=config,
        model=model.to(target).eval(),
        device=target,
        registry=registry,
        manifest=manifest,
    )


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
