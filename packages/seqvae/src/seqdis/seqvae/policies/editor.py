"""Interactive cluster editing: merging, splitting, re-clustering and few-shot classification."""

from collections.abc import Callable, Sequence

import numpy as np
from attrs import evolve

from seqdis.core import InputError
from seqdis.core.data.sequences import Array
from seqdis.core.refining.editing import Change, Steps, Teaching
from seqdis.seqvae.policies.classifier import Labels
from seqdis.seqvae.policies.discovery.discover import Discovery, Labeller, discover
from seqdis.seqvae.policies.discovery.selection import Request
from seqdis.seqvae.policies.edits import Edit, same_policies
from seqdis.seqvae.policies.hmm import switch_costs
from seqdis.seqvae.policies.proposals import proposed
from seqdis.seqvae.policies.scaling import Scaling
from seqdis.seqvae.policies.teaching import TrainingSet

_MIN_STEPS_IN_A_POLICY = 8
# In another segmentation, a policy is the same from this Jaccard index on.
_SAME = 0.8


class Editor:
    """Applies edits in turn, and keeps the labels that they give. It is a `PolicyEditor`.

    Args:
        policies: Their number, including empty ones.
        request: Discovery's settings.
        store: Is given the result of each edit, and the policy of each step under it.
    """

    def __init__(
        self,
        discovery: Labeller,
        edits: tuple[Edit, ...],
        policies: int,
        request: Request,
        steps: Steps,
        store: Callable[[Labeller, tuple[Edit, ...], Array], None],
    ) -> None:
        self._request, self._steps, self._store = request, steps, store
        self._begin(discovery, edits)
        self._policies = policies

    @property
    def labels(self) -> Array:
        return self._labels.path

    def merge(self, groups: Sequence[Sequence[int]]) -> Change:
        home = np.arange(self._policies)
        for group in groups:
            home[list(group)] = min(group)
        return self._add(Edit.merging(home))

    def split(self, policy: int) -> Change:
        """Cluster its steps in two."""
        what = f"Policy {policy}"
        found = self._discover(self.labels == policy, 2, what)
        if (classifier := found.levels[0].classifier).policies < 2:
            raise InputError(f"{what} cannot be split, for all its steps look alike.")
        kept, count = np.arange(self._policies), self._policies + 1
        kept[policy], into = (
            -1,
            np.array([policy, self._policies])[np.argsort(-found.summaries[0].shares)],
        )
        edit = Edit(
            count=count, kept=kept, into=into, scaling=found.scaling_of(0), classifier=classifier
        )
        return self._add(edit, _warnings(found, what, 2))

    def rediscover(self, count: int, fixed: Sequence[int]) -> Change:
        """Cluster anew all but the `fixed` policies, and match the result by Jaccard index."""
        free, wanted = ~np.isin(self.labels, fixed), count - len(fixed)
        what = "What is unnamed" if fixed else "The data"
        found, steps = self._discover(free, wanted, what), self._steps
        classifier = found.levels[0].classifier
        costs = classifier.costs(found.scaling_of(0).signal(steps.features, steps.lengths))
        new = classifier.decode(costs * free[:, None], steps.lengths).path
        shape = self._policies, classifier.policies
        same = same_policies(self.labels[free], new[free], shape, _SAME)
        # An old policy with no steps here may still occur in other data, and must map somewhere.
        if len(same) == classifier.policies and len(same) + len(fixed) < self._policies:
            same.popitem()
        kept, into = np.full(self._policies, -1), np.full(classifier.policies, -1)
        staying = sorted([*fixed, *same])
        fresh = np.setdiff1d(np.arange(classifier.policies), list(same.values()))
        kept[staying], into[fresh] = np.split(np.arange(len(staying) + len(fresh)), [len(staying)])
        edit = Edit(count=count, kept=kept, into=into)
        if fresh.size:
            edit = evolve(edit, scaling=found.scaling_of(0), classifier=classifier)
        return self._add(edit, _warnings(found, what, wanted))

    def adopt(self, level: int) -> Change:
        """Make another of discovery's segmentations the default, and drop the edits."""
        found = self._discovery
        assert isinstance(found, Discovery)
        old, before = self.labels, self._policies
        levels = found.levels[level], *found.levels[:level], *found.levels[level + 1 :]
        self._begin(evolve(found, levels=levels), ())
        self.merge(())
        same = same_policies(old, self.labels, (before, self._policies), _SAME)
        return Change(kept=np.array([same.get(policy, -1) for policy in range(before)]))

    def teach(self, bouts: Array, names: Array, proposals: int) -> Teaching:
        """Fit a few-shot classifier to the examples, and propose bouts by active learning."""
        # A classifier of earlier examples saw the validation folds, and would leak them.
        untaught, steps = self._discovery.untaught(), self._steps
        first = min([place for place, one in enumerate(self._edits) if one.taught], default=None)
        self._begin(untaught, self._edits[:first] if untaught is self._discovery else ())
        others = range(1, len(untaught.summaries))
        levels = [untaught.label(steps.features, steps.lengths, one).path for one in others]
        scaling, signal = Scaling.with_transitions(
            steps.features, steps.lengths, self._request.weighting, steps.seen & steps.learnable
        )
        examples = TrainingSet.of(signal, steps.learnable, bouts, names, [self.labels, *levels])
        classifier = examples.classifier()
        into = np.arange(classifier.policies)
        edit = Edit(count=len(into), kept=np.full(self._policies, -1), into=into, taught=True)
        self._add(evolve(edit, scaling=scaling, classifier=classifier))
        return Teaching(
            expected=examples.expected_f1(self.labels),
            proposals=proposed(examples, self._labels, signal.seen & (bouts < 0), proposals),
        )

    def _begin(self, discovery: Labeller, edits: tuple[Edit, ...]) -> None:
        steps = self._steps
        self._discovery, self._edits = discovery, edits
        self._labels: Labels = discovery.label(steps.features, steps.lengths)
        for edit in edits:
            self._labels = edit(self._labels, steps.features, steps.lengths)
        self._policies = self._labels.probability.shape[1]

    def _discover(self, own: Array, count: int, what: str) -> Discovery:
        """Seek `count` policies among the steps `own` (S,)."""
        steps, fewest = self._steps, count * _MIN_STEPS_IN_A_POLICY
        among = own & steps.seen & steps.learnable
        # A rare policy can lie wholly in the held-out part.
        among = among if among.sum() >= fewest else own & steps.seen
        if among.sum() < fewest:
            raise InputError(f"{what} has {among.sum():,} steps, too few for {count} policies.")
        request = evolve(self._request, policies=count, duration=None, levels=1)
        if subset := self._discovery.subset:
            request = evolve(request, subsets=[(subset, 0.0)])
        return discover(steps.features, steps.lengths, steps.recordings, request, among)

    def _add(self, edit: Edit, warnings: tuple[str, ...] = ()) -> Change:
        self._labels = edit(self._labels, self._steps.features, self._steps.lengths)
        lengths = self._steps.lengths
        changes = (np.diff(self.labels) != 0) @ switch_costs(1, lengths)[1:]
        edit = evolve(edit, bout_steps=float(lengths.sum() / (changes + len(lengths))))
        self._edits, self._policies = (*self._edits, edit), edit.count
        self._store(self._discovery, self._edits, self.labels)
        return Change(kept=edit.kept, warnings=warnings)


def _warnings(found: Discovery, what: str, count: int) -> tuple[str, ...]:
    warning = (
        f"{what} does not fall into {count} distinct policies: these may be chance, or the phases "
        "of one cycle."
    )
    return () if found.significant or count == 1 else (warning,)
