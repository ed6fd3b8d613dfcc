"""The model that finds policies and labels steps. It needs no generator."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from seqdis.core import (
    Batch,
    DataDescription,
    InputError,
    Losses,
    Model,
    Objective,
    Stage,
    TrainConfig,
)
from seqdis.core.data.sequences import Array
from seqdis.core.data.survey import Survey
from seqdis.core.refining.editing import Steps
from seqdis.core.schedules import Piecewise
from seqdis.seqvae.discovery import paths
from seqdis.seqvae.discovery.choice import Request
from seqdis.seqvae.discovery.discover import Discovery, discover
from seqdis.seqvae.discovery.rule import Rule
from seqdis.seqvae.discovery.tuning import Tuning
from seqdis.seqvae.host_parts import keep_in_state
from seqdis.seqvae.refining.editor import Editor
from seqdis.seqvae.refining.labels import Labels, probabilities_in
from seqdis.seqvae.refining.refined import Refined
from seqdis.seqvae.style.fitting import fit_style
from seqdis.seqvae.style.style import Style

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

    Attributes:
        discovery: What was found. Once the policies are edited, `refined` takes its place.
    """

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
        self.request = Request(
            policies=policies,
            duration=duration,
            usual_duration=getattr(features, "duration", None),
            groups=getattr(features, "groups", ()),
            weights=getattr(features, "weights", ()),
            tuning=getattr(features, "tuning", Tuning()),
        )
        self.feature_steps = feature_steps
        self.window = window
        self.styles = styles
        self.style: Style | None = None
        self.discovery: Discovery | None = None
        self.refined: Refined | None = None
        keep_in_state(self, {"discovery": Discovery, "refined": Refined, "style": Style})
        self.register_load_state_dict_post_hook(_settle)
        self.train()

    @property
    def policies(self) -> int:
        if self.refined:
            return self.refined.policies
        return self.request.policies or (self.discovery.rule.policies if self.discovery else 1)

    @property
    def style_names(self) -> tuple[str, ...]:
        names = self.style.names if self.style else ()
        return names + ("",) * (self.styles - len(names))

    @property
    def most_policies(self) -> int:
        return self.request.policies or self.request.tuning.most_policies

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
        return super().train(mode and self.learns and not (self.discovery or self.refined))

    def without_generator(self) -> Self:
        return self

    def loss(self, batch: Batch) -> Losses:
        loss: Any = getattr(self.features, "loss", None)
        return loss(batch) if loss else Losses(terms={"features": batch.values.new_zeros(())})

    def stages(self, train: TrainConfig) -> Iterator[Stage]:
        if own := getattr(self.features, "stages", None):
            yield from own(self.feature_steps)
        peak = 2 * train.learning_rate
        objective = Objective(
            loss=lambda batch, _: self.loss(batch),
            parameters=[each for each in self.features.parameters() if each.requires_grad],
            learning_rate=Piecewise((0, 0), (0.02, peak), (0.45, peak), (1, peak / 10)),
        )
        yield Stage(
            name="features",
            steps=self.feature_steps * self.learns,
            batch_size=2 * train.batch_size,
            window=self.window,
            objectives=[objective] * self.learns,
            survey=lambda survey: self._discover(survey, train.seed),
        )

    def policy_costs(self, batch: Batch) -> Tensor:
        return self._costs(batch, self._known_features(batch))

    def styled_path(self, batch: Batch) -> tuple[Tensor, Tensor, Array]:
        features = self._known_features(batch)
        costs = self._costs(batch, features)
        path = self.path(costs)
        styles = np.zeros((*batch.times.shape, 2, self.styles), np.float32)
        if self.style:
            real, lengths = (part.numpy(force=True) for part in (_real_steps(batch), batch.lengths))
            found = self.style.by_step(features, lengths[lengths > 0], path.numpy(force=True)[real])
            styles[..., : found.shape[2]][real] = found
        return path, self.probabilities(costs), styles

    def _known_features(self, batch: Batch) -> Array:
        return self.step_features(batch) if self.discovery or self.refined else np.empty(0)

    def _costs(self, batch: Batch, features: Array) -> Tensor:
        costs = batch.values.new_zeros(*batch.times.shape, self.policies, dtype=torch.float32)
        real, lengths = _real_steps(batch), batch.lengths.numpy(force=True)
        if self.refined:
            labels = self.refined.layers(features, lengths[lengths > 0])[-1]
            costs[real] = labels.as_costs().to(costs.device)
        elif self.discovery:
            rule = self.discovery.rule
            found = torch.from_numpy(rule.costs(features, lengths[lengths > 0]))
            # Policies that were asked for, but not found, are never the cheapest.
            unused = (0, self.policies - rule.policies)
            costs[real] = nn.functional.pad(found, unused, value=rule.switch + 20).to(costs.device)
        return costs

    def policy_path(self, batch: Batch) -> tuple[Tensor, Tensor]:
        costs = self.policy_costs(batch)
        return self.path(costs), self.probabilities(costs)

    def policy_posterior(self, batch: Batch) -> Tensor:
        return self.shares(self.policy_costs(batch), batch)

    def path(self, costs: Tensor) -> Tensor:
        """Map costs (B, T, K) to the likeliest policies (B, T)."""
        if self.refined:
            return costs.argmin(-1)
        switch = self._rule.switch if self._rule else 1.0
        return paths.likeliest_path(costs.cpu(), switch).to(costs.device)

    def probabilities(self, costs: Tensor) -> Tensor:
        """Map costs (B, T, K) to the probabilities of each step."""
        if self.refined:
            return probabilities_in(costs)
        if (rule := self._rule) is None:
            return costs.softmax(-1)
        known = costs[..., : rule.policies].cpu()
        posterior = paths.probabilities(known, rule.switch, rule.temperature)
        posterior = (1 - rule.doubt) * posterior + rule.doubt / rule.policies
        return nn.functional.pad(posterior, (0, self.policies - rule.policies)).to(costs.device)

    def shares(self, costs: Tensor, batch: Batch) -> Tensor:
        """Return (B, K): the probability of each policy at a step that is drawn at random."""
        weights = batch.present[..., None] + 1e-9
        return (self.probabilities(costs) * weights).sum(1) / weights.sum(1)

    def editor(self, steps: Steps, seed: int) -> Editor:
        def store(refined: Refined, path: Array) -> None:
            self.discovery, self.refined = None, refined
            self._find_style(steps.features, steps.lengths, path)

        found = self.discovery
        own = Refined(rule=found.rule, bout_length=found.bout_length, edits={}) if found else None
        refined = self.refined or own
        assert refined
        return Editor(refined, self.policies, self.request, steps, seed, store)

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
        usable = features.isfinite() & batch.present[..., None]
        return features.float().where(usable, torch.nan)[_real_steps(batch)].numpy(force=True)

    @property
    def _rule(self) -> Rule | None:
        return self.discovery.rule if self.discovery else None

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
            self._find_style(features, lengths, self._first_labels(features, lengths))

    def _first_labels(self, features: Array, lengths: Array) -> Array:
        assert self._rule
        return Labels.by_rule(self._rule, self._rule.costs(features, lengths), lengths).path

    def _find_style(self, features: Array, lengths: Array, path: Array) -> None:
        if self.styles:
            self.style = fit_style(
                features, lengths, path, self.policies, self.styles, self.request
            )


def _real_steps(batch: Batch) -> Tensor:
    return torch.arange(batch.times.shape[1], device=batch.times.device) < batch.lengths[:, None]


def _settle(finder: PolicyFinder, _: object) -> None:
    finder.train(finder.training)
