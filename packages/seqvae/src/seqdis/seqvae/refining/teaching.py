"""From a few named bouts to a lesson, and to how well it should do."""

from typing import Self

import numpy as np
import scipy
from attrs import evolve, frozen

from seqdis.core.data.sequences import Array
from seqdis.core.refining.editing import Steps
from seqdis.seqvae.discovery.scaling import Scaling
from seqdis.seqvae.discovery.tracks import Tracks
from seqdis.seqvae.refining.classifier import Classifier, Shown
from seqdis.seqvae.refining.labels import Labels
from seqdis.seqvae.refining.lesson import Lesson
from seqdis.seqvae.refining.novelty import in_unshown_policies, unlike_examples
from seqdis.seqvae.refining.sight import Sight
from seqdis.seqvae.refining.tuning import RefineTuning


@frozen(kw_only=True, eq=False)
class Schooling:
    """What a lesson is learned from.

    Attributes:
        sample: (U,) unlabelled steps, with their `looks`.
        unlabelled: The classifier's inputs at those, times the `emphasis`.
        novel: (U,) true at those that resemble no example.
        emphasis: See `Sight.emphasis`.
        bout_length: The steps of a typical bout.
    """

    tracks: Tracks
    sight: Sight
    shown: Shown
    sample: Array
    looks: Array
    unlabelled: Array
    novel: Array
    emphasis: Array
    bout_length: float
    tuning: RefineTuning

    @classmethod
    def of(
        cls,
        steps: Steps,
        tracks: Tracks,
        earlier: Labels,
        bouts: Array,
        names: Array,
        *,
        found_length: float,
        distinct: bool,
        tuning: RefineTuning,
        random: np.random.Generator,
    ) -> Self:
        """Gather the examples `bouts` (S,), whose names are (B,), and a sample of the rest.

        Args:
            found_length: The mean steps of a bout of the `earlier` policies.
            distinct: Whether those are states with gaps between them, and not mere tiles.
        """
        policy, policies = earlier.path, earlier.probability.shape[1]
        marked = np.flatnonzero(bouts >= 0)
        sizes = np.bincount(bouts[marked])
        # An example may be a part of a bout, and a discovered bout may hold several behaviours.
        length = float(np.sqrt(np.median(sizes) * found_length))
        pool = np.flatnonzero(steps.learnable & steps.seen)
        pool = pool if pool.size else marked
        sample = np.sort(random.permutation(pool)[: tuning.unlabelled_steps])
        sight = Sight.of(tracks, sample, policies, length, tuning, random)
        at = _thinned(marked, bouts[marked], tuning.example_steps)
        own, looks = sight.looks(tracks, at), sight.looks(tracks, sample)
        shown = Shown(inputs=sight.inputs(own, policy[at]), bout=bouts[at], name=names[bouts[at]])
        unlabelled = sight.inputs(looks, policy[sample])
        novel = unlike_examples(shown, unlabelled, tuning)
        if distinct or not shown.folds(tuning.folds):
            cover = np.bincount(policy[marked], 1 / sizes[bouts[marked]], policies)
            novel |= in_unshown_policies(own, cover, looks, policy[sample], tuning)
        emphasis = sight.emphasis(looks, tuning)
        return cls(
            tracks=tracks,
            sight=sight,
            shown=shown,
            sample=sample,
            looks=looks,
            unlabelled=unlabelled @ emphasis,
            novel=novel & (bouts[sample] < 0),
            emphasis=emphasis,
            bout_length=length,
            tuning=tuning,
        )

    def lesson(
        self, steps: Steps, scaling: Scaling, earlier: Labels, most_policies: int
    ) -> tuple[Lesson, Labels]:
        """Return the lesson, and the class that it gives each step."""
        lesson = Lesson(
            scaling=scaling,
            sight=self.sight,
            classifier=self._taught(self.shown),
            names=int(self.shown.name.max()) + 1,
            rest=np.empty(0, int),
            switch=self.tuning.switch_cost * self.bout_length,
        )
        classes = lesson.classes(earlier.path, steps.features, steps.lengths)
        if self.novel.any():
            rest = self._rest(classes.path == lesson.names, earlier, most_policies - lesson.names)
            lesson = evolve(lesson, rest=lesson.names + rest)
        return lesson, classes

    def expected(self, classes: Array) -> dict[int, float]:
        """Return each name's F1 on held-out bouts, as common as names are in `classes` (S,)."""
        shown, names = self.shown, int(self.shown.name.max()) + 1
        confusion = np.zeros((names, names + 1))
        for fold in shown.folds(self.tuning.folds):
            guess = self._taught(shown.only(~fold))(shown.inputs[fold]).argmax(1)
            np.add.at(confusion, (shown.name[fold], guess), shown.weights[fold])
        tested = np.flatnonzero(confusion.sum(1))
        shares = np.bincount(classes, minlength=names)[tested] + 1
        confusion[tested] *= (shares / confusion[tested].sum(1))[:, None]
        return {
            name: float(
                2 * confusion[name, name] / (confusion[name].sum() + confusion[:, name].sum())
            )
            for name in tested.tolist()
        }

    def _taught(self, shown: Shown) -> Classifier:
        shown = evolve(shown, inputs=shown.inputs @ self.emphasis)
        found = Classifier.taught(shown, self.unlabelled, self.novel, self.tuning)
        return evolve(found, weights=self.emphasis @ found.weights)

    def _rest(self, unnamed: Array, earlier: Labels, most: int) -> Array:
        """Number the earlier policies with many unnamed steps. The others join the nearest."""
        policies, policy = earlier.probability.shape[1], earlier.path[self.sample]
        shares = np.bincount(earlier.path[unnamed], minlength=policies) / len(unnamed)
        whole = np.bincount(earlier.path, minlength=policies) / len(unnamed)
        edges = shares < self.tuning.least_of_policy * whole
        shares = shares if edges.all() else shares * ~edges
        count = np.clip(np.count_nonzero(shares >= self.tuning.least_share), 1, most)
        own = np.argsort(-shares, kind="stable")[:count]
        members = np.eye(policies)[policy]
        centres = members.T @ self.looks / np.maximum(members.sum(0), 1)[:, None]
        rest = scipy.spatial.distance.cdist(centres, centres[own]).argmin(1)
        rest[own] = np.arange(count)
        return rest


def _thinned(steps: Array, bouts: Array, most: int) -> Array:
    """Keep about `most` of the steps, evenly within each bout, and all of a short one."""
    each = max(1, most // (bouts.max() + 1))
    order = np.argsort(bouts, kind="stable")
    parts = np.split(steps[order], np.bincount(bouts).cumsum()[:-1])
    stride = [-(-len(part) // each) for part in parts]
    return np.concatenate(
        [part[(by - 1) // 2 :: by] for part, by in zip(parts, stride, strict=True)]
    )
