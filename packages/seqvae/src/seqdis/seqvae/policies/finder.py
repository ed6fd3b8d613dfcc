"""`PolicyFinder`: feature extraction, discovery, edits and style as one object, with no torch."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from attrs import evolve

from seqdis.core import Batch, DataDescription, Level, WholeSequences
from seqdis.core.compute.tensor_files import as_array
from seqdis.core.data.sequences import Array
from seqdis.core.data.stretches import Stretches
from seqdis.core.inference.discovered import StepLabels
from seqdis.core.refining.editing import Steps
from seqdis.core.refining.request import MAX_POLICIES
from seqdis.seqvae.fitted import Parts, arrays_of, pop_parts
from seqdis.seqvae.policies.classifier import Labels
from seqdis.seqvae.policies.discovery.discover import Discovery, Labeller, discover
from seqdis.seqvae.policies.discovery.selection import Request
from seqdis.seqvae.policies.editor import Editor
from seqdis.seqvae.policies.edits import Edit
from seqdis.seqvae.policies.scaling import Weighting
from seqdis.seqvae.policies.style.fitting import fit_style
from seqdis.seqvae.policies.style.style import Style

_MAX_FRAMES = 2**14
_MAX_VALUES = 2**24


class PolicyFinder:
    """Discovers policies in the features, and labels by the result.

    Args:
        features: A component of the kind `policy-features`.
        policies: K, or None to choose it.
        duration: The mean steps of a bout to aim for, or None.
        styles: How many latents of style it may use.
    """

    labeller: ClassVar[type] = Discovery

    def __init__(
        self,
        features: Any,
        description: DataDescription,
        *,
        policies: int | None,
        duration: float | None,
        styles: int = 0,
    ) -> None:
        super().__init__()
        self.features = features
        self.description = description
        self.asked = Request(policies=policies, duration=duration)
        self.styles = styles
        self.discovery: Labeller | None = None
        self.edits: tuple[Edit, ...] = ()
        self.style: Style | None = None

    @property
    def parts(self) -> Parts:
        """What is stored of it."""
        return {
            "discovery": ("discovery", self.labeller),
            "edits": ("edits", tuple[Edit, ...]),
            "style": ("style", Style),
        }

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
        return self.asked.policies or MAX_POLICIES

    @property
    def max_fitted_steps(self) -> int:
        data = self.description
        return _MAX_FRAMES if data.kind == "video" else _MAX_VALUES // data.shape[0]

    def arrays(self) -> dict[str, Array]:
        return arrays_of(self.parts, self)

    def load_arrays(self, arrays: Mapping[str, Array]) -> None:
        pop_parts(self.parts, self, left := dict(arrays))
        if left:
            raise RuntimeError(f"The finder has no use for the tensor {min(left)}.")

    def label(
        self, batch: Stretches | Batch, *, level: int = 0, styles: bool = False
    ) -> StepLabels:
        count = self.levels[level].policies if level else self.policies
        shape, real = batch.values.shape[:2], real_steps(batch)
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
            own = self.style.by_step(features, real_lengths(batch), path)
            found.style[..., : own.shape[2]][real] = own
        return found

    def editor(self, steps: Steps) -> Editor:
        def store(discovery: Labeller, edits: tuple[Edit, ...], path: Array) -> None:
            self.discovery, self.edits = discovery, edits
            self._find_style(steps.features, steps.lengths, path)

        assert self.discovery
        return Editor(self.discovery, self.edits, self.policies, self.request, steps, store)

    def step_features(self, batch: Stretches | Batch) -> Array:
        """Return (S, F) for all steps but the padding, with NaN for what is not known."""
        features = self._features(batch)[real_steps(batch)]
        features[np.isinf(features)] = np.nan
        return features

    def discover(self, whole: WholeSequences) -> None:
        stretches: dict[tuple[int, int], Array] = {}
        for batch in whole.arrays(self.max_fitted_steps):
            parts = np.split(self.step_features(batch), len(batch.ids))
            places = zip(batch.ids.tolist(), batch.first.tolist(), strict=True)
            stretches.update(zip(places, parts, strict=True))
        order = sorted(stretches)
        features = np.concatenate([stretches[place] for place in order])
        lengths = np.array([len(stretches[place]) for place in order])
        del stretches
        self.discovery = discover(features, lengths, np.array(order)[:, 0], self.request)
        if self.styles:
            self._find_style(features, lengths, self.discovery.label(features, lengths).path)

    def _features(self, batch: Stretches | Batch) -> Array:
        stretches = batch if isinstance(batch, Stretches) else batch.to_stretches()
        return np.asarray(self.features(stretches), np.float32)

    def _labels(
        self, batch: Stretches | Batch, features: Array, level: int
    ) -> tuple[Labels, Array]:
        assert self.discovery
        lengths = real_lengths(batch)
        labels, novelty = self.discovery.label_with_novelty(features, lengths, level)
        for edit in () if level else self.edits:
            labels = edit(labels, features, lengths)
        return labels, novelty

    def _find_style(self, features: Array, lengths: Array, path: Array) -> None:
        if self.styles and self.discovery:
            # How other things move is no style of this one. Examples may be of any of them.
            only = () if any(edit.taught for edit in self.edits) else self.discovery.subset
            # Nor is how it looks.
            if looks := getattr(self.features, "appearance", ()):
                only = tuple(one for one in only or range(features.shape[1]) if one not in looks)
            weighting = self.request.weighting._replace(only=only)
            self.style = fit_style(features, lengths, path, self.policies, self.styles, weighting)


def real_steps(batch: Stretches | Batch) -> Array:
    """Return (B, T) false for padding."""
    return np.arange(batch.values.shape[1]) < as_array(batch.lengths)[:, None]


def real_lengths(batch: Stretches | Batch) -> Array:
    lengths = as_array(batch.lengths)
    return lengths[lengths > 0]
