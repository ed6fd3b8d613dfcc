"""The model that finds policies and labels steps. It needs no generator."""

from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
import torch
from attrs import evolve
from torch import Tensor, nn

from seqdis.core import (
    Batch,
    DataDescription,
    Fit,
    InputError,
    Losses,
    Model,
    Objective,
    Stage,
    TrainConfig,
)
from seqdis.core.data.sequences import Array
from seqdis.core.data.survey import Survey
from seqdis.core.inference.discovered import Level, StepLabels
from seqdis.core.refining.editing import Steps
from seqdis.core.refining.request import MOST_POLICIES
from seqdis.core.schedules import Piecewise
from seqdis.seqvae.fitted import store_with
from seqdis.seqvae.policies.classifier import Labels
from seqdis.seqvae.policies.discovery.discover import Discovery, Labeller, discover
from seqdis.seqvae.policies.discovery.selection import Request
from seqdis.seqvae.policies.editor import Editor
from seqdis.seqvae.policies.edits import Edit
from seqdis.seqvae.policies.scaling import Weighting
from seqdis.seqvae.policies.style.fitting import fit_style
from seqdis.seqvae.policies.style.style import Style

_MOST_FRAMES = 2**14
_MOST_VALUES = 2**24


class PolicyFinder(Model):
    """Trains the features if they learn, discovers policies in them, and labels by the result.

    Args:
        features: A component of the kind `policy-features`.
        policies: K, or None to choose it.
        duration: The mean steps of a bout to aim for, or None.
        feature_steps: For how long features with a `loss` train.
        window: The steps in each of their training windows.
        styles: How many latents of style it may use.
    """

    labeller: ClassVar[type] = Discovery

    def __init__(
        self,
        features: nn.Module,
        description: DataDescription,
        *,
        policies: int | None,
        duration: float | None,
        feature_steps: int,
        window: int,
        styles: int = 0,
    ) -> None:
        super().__init__()
        self.features = features
        self.description = description
        self.asked = Request(policies=policies, duration=duration)
        self.feature_steps = feature_steps
        self.window = window
        self.styles = styles
        self.discovery: Labeller | None = None
        self.edits: tuple[Edit, ...] = ()
        self.style: Style | None = None
        store_with(
            self,
            discovery=("discovery", self.labeller),
            edits=("edits", tuple[Edit, ...]),
            style=("style", Style),
        )
        self.register_load_state_dict_post_hook(_settle)
        self.train()

    @property
    def request(self) -> Request:
        """Features may know what they suggest only once they are fitted."""
        own = self.features
        subsets = getattr(own, "subsets", ())
        priors = getattr(own, "subset_priors", np.zeros(len(subsets)))
        weighting = {one: getattr(own, one) for one in Weighting._fields if hasattr(own, one)}
        return evolve(
            self.asked,
            usual_duration=getattr(own, "duration", None),
            weighting=Weighting(**weighting),
            subsets=tuple(zip(subsets, priors, strict=True)),
        )

    @property
    def policies(self) -> int:
        if self.edits:
            return self.edits[-1].count
        found = len(self.discovery.summaries[0].shares) if self.discovery else 1
        return self.asked.policies or found

    @property
    def levels(self) -> tuple[Level, ...]:
        own = self.discovery.summaries if self.discovery else ()
        if not own:
            return ()
        bout_steps = self.edits[-1].bout_steps if self.edits else own[0].bout_steps
        first = Level(policies=self.policies, bout_steps=bout_steps)
        others = (Level(policies=len(one.shares), bout_steps=one.bout_steps) for one in own[1:])
        return first, *others

    @property
    def receptive_field(self) -> int:
        widths = [edit.classifier.width for edit in self.edits if edit.classifier]
        return 2 * max([self.discovery.width if self.discovery else 0, *widths])

    @property
    def style_names(self) -> tuple[str, ...]:
        names = self.style.names if self.style else ()
        return names + ("",) * (self.styles - len(names))

    @property
    def most_policies(self) -> int:
        return self.asked.policies or MOST_POLICIES

    @property
    def most_surveyed(self) -> int:
        data = self.description
        return _MOST_FRAMES if data.kind == "video" else _MOST_VALUES // data.shape[0]

    @property
    def learns(self) -> bool:
        """Whether the features have weights to train."""
        trainable = any(parameter.requires_grad for parameter in self.features.parameters())
        return trainable and hasattr(self.features, "loss")

    def train(self, mode: bool = True) -> Self:
        """Once policies are found in the features, these must stay as they are."""
        return super().train(mode and self.learns and not self.discovery)

    def without_generator(self) -> Self:
        return self

    def loss(self, batch: Batch) -> Losses:
        loss: Any = getattr(self.features, "loss", None)
        return loss(batch) if loss else Losses(terms={"features": batch.values.new_zeros(())})

    def stages(self, train: TrainConfig) -> Iterator[Stage | Fit]:
        if own := getattr(self.features, "stages", None):
            yield from own(self.feature_steps)
        if not self.learns:
            yield Fit(name="features", fit=lambda _, survey: self._discover(survey, train.seed))
            return
        peak = 2 * train.learning_rate
        objective = Objective(
            loss=lambda batch, _: self.loss(batch),
            parameters=[each for each in self.features.parameters() if each.requires_grad],
            learning_rate=Piecewise((0, 0), (0.02, peak), (0.45, peak), (1, peak / 10)),
        )
        yield Stage(
            name="features",
            steps=self.feature_steps,
            batch_size=2 * train.batch_size,
            window=self.window,
            objectives=[objective],
            survey=lambda survey: self._discover(survey, train.seed),
        )

    def label(self, batch: Batch, *, level: int = 0, styles: bool = False) -> StepLabels:
        count = self.levels[level].policies if level else self.policies
        shape, real = batch.times.shape, real_steps(batch).numpy(force=True)
        found = StepLabels(
            policy=np.zeros(shape, np.int64),
            probability=np.full((*shape, count), 1 / count, np.float32),
            novelty=np.zeros(shape, np.float32),
            style=np.zeros((*shape, 2, self.styles * styles), np.float32),
        )
        if not (self.discovery and real.any()):
            return found
        features = self.step_features(batch)
        (path, probability), novelty = self._labels(batch, features, level)
        # Policies that were asked for, but not found, have no probability.
        found.probability[real] = np.pad(probability, ((0, 0), (0, count - probability.shape[1])))
        found.policy[real], found.novelty[real] = path, novelty
        if styles and self.style:
            own = self.style.by_step(features, real.sum(1)[real.any(1)], path)
            found.style[..., : own.shape[2]][real] = own
        return found

    def policy_path(self, batch: Batch) -> tuple[Tensor, Tensor]:
        found, device = self.label(batch), batch.times.device
        return torch.from_numpy(found.policy).to(device), torch.from_numpy(found.probability).to(
            device
        )

    def policy_costs(self, batch: Batch) -> Tensor:
        costs = -self.policy_path(batch)[1].clamp(min=1e-9).log()
        return costs - costs.amin(-1, keepdim=True)

    def policy_posterior(self, batch: Batch) -> Tensor:
        """Return (B, K): the probability of each policy at a step that is drawn at random."""
        weights = batch.present[..., None] + 1e-9
        return (self.policy_path(batch)[1] * weights).sum(1) / weights.sum(1)

    def editor(self, steps: Steps, seed: int) -> Editor:
        def store(discovery: Labeller, edits: tuple[Edit, ...], path: Array) -> None:
            self.discovery, self.edits = discovery, edits
            self._find_style(steps.features, steps.lengths, path)

        assert self.discovery
        return Editor(self.discovery, self.edits, self.policies, self.request, steps, seed, store)

    @torch.no_grad()
    def step_features(self, batch: Batch) -> Array:
        """Return (S, F) for all steps but the padding."""
        with torch.autocast(batch.values.device.type, enabled=False):
            features = self.features(batch)
        if not isinstance(features, Tensor) or features.shape[:-1] != batch.times.shape:
            raise InputError(
                f"The policy features must map a batch of {tuple(batch.times.shape)} steps to a "
                f"tensor (B, T, F), not to {getattr(features, 'shape', type(features).__name__)}."
            )
        usable = features.isfinite()
        if not getattr(self.features, "interpolates", False):
            usable &= batch.present[..., None]
        return features.float().where(usable, torch.nan)[real_steps(batch)].numpy(force=True)

    def _labels(self, batch: Batch, features: Array, level: int) -> tuple[Labels, Array]:
        assert self.discovery
        lengths = batch.lengths[batch.lengths > 0].numpy(force=True)
        labels, novelty = self.discovery.label_with_novelty(features, lengths, level)
        for edit in () if level else self.edits:
            labels = edit(labels, features, lengths)
        return labels, novelty

    def _discover(self, survey: Survey, seed: int) -> None:
        stretches: dict[tuple[int, int], Array] = {}
        for batch in survey.stretches(self.most_surveyed):
            parts = np.split(self.step_features(batch), batch.lengths.cumsum(0).tolist()[:-1])
            places = zip(batch.ids.tolist(), batch.times[:, 0].tolist(), strict=True)
            stretches.update(zip(places, parts, strict=True))
        order = sorted(stretches)
        features = np.concatenate([stretches[place] for place in order])
        lengths = np.array([len(stretches[place]) for place in order])
        del stretches
        self.discovery = discover(features, lengths, np.array(order)[:, 0], self.request, seed)
        if self.styles:
            self._find_style(features, lengths, self.discovery.label(features, lengths).path)

    def _find_style(self, features: Array, lengths: Array, path: Array) -> None:
        if self.styles and self.discovery:
            # How other things move is no style of this one. Examples may be of any of them.
            only = () if any(edit.taught for edit in self.edits) else self.discovery.subset
            weighting = self.request.weighting._replace(only=only)
            self.style = fit_style(features, lengths, path, self.policies, self.styles, weighting)


def real_steps(batch: Batch) -> Tensor:
    """Return (B, T) false for padding."""
    return torch.arange(batch.times.shape[1], device=batch.times.device) < batch.lengths[:, None]


def _settle(finder: PolicyFinder, _: object) -> None:
    finder.edits = finder.edits or ()
    finder.train(finder.training)
