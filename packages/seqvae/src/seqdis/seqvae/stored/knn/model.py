"""The model `pdvae-knn`: PDVAE whose steps are labelled by the kNN classifier."""

from collections.abc import Callable
from itertools import takewhile
from typing import Annotated, Self

import numpy as np
import torch
from attrs import evolve, frozen
from torch import Tensor

from seqdis.core import Batch, Component, DataDescription, Model, Registry
from seqdis.core.data.sequences import Array
from seqdis.core.data.stretches import Stretches
from seqdis.seqvae.papers.pdvae.model import PDVAE
from seqdis.seqvae.papers.tdvae.build import fit_recipe
from seqdis.seqvae.pdvae.build import build_finder, build_pdvae
from seqdis.seqvae.pdvae.sampled import SampledPDVAE
from seqdis.seqvae.policies.classifier import Labels
from seqdis.seqvae.policies.discovery.discover import Summary
from seqdis.seqvae.policies.finder import real_lengths, real_steps
from seqdis.seqvae.policies.finder_model import FinderModel
from seqdis.seqvae.policies.scaling import Scaling
from seqdis.seqvae.stored.camera.view import CameraView
from seqdis.seqvae.stored.components import KnnConfig
from seqdis.seqvae.stored.dynamics import dynamics_costs
from seqdis.seqvae.stored.flow import FlowNoise
from seqdis.seqvae.stored.knn.classifier import KnnClassifier
from seqdis.seqvae.stored.knn.edits import StoredEdit
from seqdis.seqvae.stored.learned_motion import LearnedMotion
from seqdis.seqvae.stored.moved_detail import with_moved_detail

_MOTION = Component(kind="policy-features", name="learned-motion", target=LearnedMotion)


@frozen(kw_only=True, eq=False)
class KnnDiscovery:
    """A `Labeller` with one level, and no novelty."""

    classifier: Annotated[KnnClassifier, "rule"]
    edits: Annotated[tuple[StoredEdit, ...], "edits"]
    bout_steps: Annotated[float, "bout_length"]
    switches: Annotated[bool, "switches"]
    significant: Annotated[bool, "significant"]
    width, subset = 0, ()

    @property
    def scaling(self) -> Scaling:
        return self.classifier.scaling

    @property
    def summaries(self) -> tuple[Summary, ...]:
        shares = np.bincount(self.classifier.policy, minlength=self.classifier.policies)
        counts: Array = np.ones(self.edits[-1].own.count) if self.edits else shares
        own = counts / counts.sum()
        return (Summary(shares=own, bout_steps=self.bout_steps, switches=self.switches),)

    def label(self, features: Array, lengths: Array, level: int = 0) -> Labels:
        labels = self.classifier.decode(self.classifier.costs(features, lengths), lengths)
        for edit in self.edits:
            labels = edit.own(labels, features, lengths)
        return labels

    def label_with_novelty(
        self, features: Array, lengths: Array, level: int
    ) -> tuple[Labels, Array]:
        return self.label(features, lengths), np.zeros(len(features), np.float32)

    def untaught(self) -> Self:
        edits = tuple(takewhile(lambda edit: edit.relabelling, self.edits))
        return self if len(edits) == len(self.edits) else evolve(self, edits=edits)


class KnnFinder(FinderModel):
    """`dynamics` gives further costs (B, T, K), if the generator had a say in the labels."""

    labeller = KnnDiscovery
    dynamics: Callable[[Batch], Tensor] | None = None

    @torch.no_grad()
    def _labels(
        self, batch: Stretches | Batch, features: Array, level: int
    ) -> tuple[Labels, Array]:
        found = self.discovery
        if not (self.dynamics and isinstance(found, KnnDiscovery)) or found.edits or self.edits:
            return super()._labels(batch, features, level)
        lengths = real_lengths(batch)
        costs = found.classifier.costs(features, lengths)
        further = self.dynamics(self._on_own_device(batch)).numpy(force=True)
        costs += further[real_steps(batch)][:, : costs.shape[1]]
        return found.classifier.decode(costs, lengths), np.zeros(len(features), np.float32)


def build(config: KnnConfig, description: DataDescription, registry: Registry) -> Model:
    if description.kind == "video" and not config.follows:
        name = config.policy_features or ("camera" if description.camera_moves else "motion")
        if name == "motion":
            name, registry = _MOTION.name, registry.including(_MOTION)
        config = evolve(config, policy_features=name)
    if config.camera_painter:
        window = fit_recipe(config, description).window
        own = build_finder(config, description, registry, KnnFinder, window)
        model: Model = SampledPDVAE(own, CameraView(description), width=config.transition_width)
    else:
        model = build_pdvae(config, description, registry, KnnFinder)
    if isinstance(model, SampledPDVAE):
        model.transition.noise = FlowNoise(model.view.size, config.transition_width)
    if isinstance(model, PDVAE) and config.keep_moved:
        with_moved_detail(model, description)
    if isinstance(model, PDVAE) and config.dynamics_evidence:

        def dynamics(batch: Batch) -> Tensor:
            costs = dynamics_costs(model, batch, model.route.codes())
            return (costs - costs.amin(-1, keepdim=True)).clamp(max=config.dynamics_evidence)

        finder = model.without_generator()
        assert isinstance(finder, KnnFinder)
        finder.dynamics = dynamics
    return model
