"""Making edits to discovered policies, with the data at hand."""

from collections.abc import Callable, Sequence

import numpy as np
from attrs import evolve

from seqdis.core import InputError
from seqdis.core.data.sequences import Array
from seqdis.core.refining.editing import Change, Steps, Teaching
from seqdis.seqvae.discovery.choice import Request
from seqdis.seqvae.discovery.discover import Discovery, discover
from seqdis.seqvae.refining.labels import Labels
from seqdis.seqvae.refining.proposals import proposed
from seqdis.seqvae.refining.redrawing import Redrawing, same_policies
from seqdis.seqvae.refining.refined import Edit, Refined
from seqdis.seqvae.refining.teaching import Schooling
from seqdis.seqvae.refining.tuning import RefineTuning

_FEWEST_STEPS_IN_A_POLICY = 8


class Editor:
    """A `PolicyEditor`.

    Args:
        policies: How many there are, with any that were asked for but not found.
        request: What discovery knew of the features.
        store: Is given the result of each edit, and the policy of each step under it.
    """

    def __init__(
        self,
        refined: Refined,
        policies: int,
        request: Request,
        steps: Steps,
        seed: int,
        store: Callable[[Refined, Array], None],
        tuning: RefineTuning | None = None,
    ) -> None:
        self._refined, self._policies, self._request = refined, policies, request
        self._steps, self._seed, self._store = steps, seed, store
        self._tuning = tuning or RefineTuning()
        self._layers = refined.layers(steps.features, steps.lengths)
        self._seen = steps.seen

    @property
    def labels(self) -> Array:
        return self._layers[-1].path

    def merge(self, groups: Sequence[Sequence[int]]) -> Change:
        home = np.arange(self._policies)
        for group in groups:
            home[list(group)] = min(group)
        return self._redraw(Redrawing.joining(home))

    def split(self, policy: int) -> Change:
        what = f"Policy {policy}"
        found = self._discover(self.labels == policy, 2, what)
        if found.rule.policies < 2:
            raise InputError(f"{what} cannot be split, for all its steps look alike.")
        kept = np.arange(self._policies)
        kept[policy] = -1
        into = np.array([policy, self._policies])
        edit = Redrawing(count=self._policies + 1, kept=kept, into=into, rule=found.rule)
        return self._redraw(edit, _doubts(found, what, 2))

    def regrain(self, count: int, fixed: Sequence[int]) -> Change:
        free, wanted = ~np.isin(self.labels, fixed), count - len(fixed)
        what = "What is unnamed" if fixed else "The data"
        found = self._discover(free, wanted, what)
        rule, steps = found.rule, self._steps
        costs = rule.costs(steps.features, steps.lengths) * free[:, None]
        new = Labels.by_rule(rule, costs, steps.lengths).path
        shape = self._policies, rule.policies
        same = same_policies(self.labels[free], new[free], shape, self._tuning.same_steps)
        # Steps of other data could fall to an old policy that has none here, and need a home.
        if len(same) == rule.policies and len(same) + len(fixed) < self._policies:
            same.popitem()
        kept, into = np.full(self._policies, -1), np.full(rule.policies, -1)
        staying = sorted([*fixed, *same])
        fresh = np.setdiff1d(np.arange(rule.policies), list(same.values()))
        kept[staying], into[fresh] = np.split(np.arange(len(staying) + len(fresh)), [len(staying)])
        edit = Redrawing(count=count, kept=kept, into=into, rule=rule if fresh.size else None)
        return self._redraw(edit, _doubts(found, what, wanted))

    def teach(self, bouts: Array, names: Array, proposals: int) -> Teaching:
        # An earlier lesson would give away the examples that are held out, having seen them.
        edits = self._refined.edits
        first = min((place for place in edits if edits[place].lesson), default=len(edits))
        self._refined = evolve(self._refined, edits={place: edits[place] for place in range(first)})
        del self._layers[first + 1 :]
        steps, rule, earlier = self._steps, self._refined.rule, self._layers[-1]
        schooling = Schooling.of(
            steps,
            rule.scaling(steps.features, steps.lengths),
            earlier,
            bouts,
            names,
            found_length=self._refined.bout_length,
            distinct=not rule.tiles.centres.size,
            tuning=self._tuning,
            random=np.random.default_rng(self._seed),
        )
        lesson, classes = schooling.lesson(
            steps, rule.scaling, earlier, self._request.tuning.most_policies
        )
        self._add(Edit(lesson=lesson), lesson.with_rest(classes, earlier))
        return Teaching(
            expected=schooling.expected(classes.path),
            proposals=proposed(schooling, classes, self._seen & (bouts < 0), proposals),
        )

    def _discover(self, own: Array, count: int, what: str) -> Discovery:
        """Seek `count` policies among the steps `own` (S,)."""
        steps, tuning = self._steps, self._request.tuning
        among = own & self._seen & steps.learnable
        # A rare policy can lie wholly in the held-out part.
        among = among if among.sum() >= count * _FEWEST_STEPS_IN_A_POLICY else own & self._seen
        if among.sum() < count * _FEWEST_STEPS_IN_A_POLICY:
            raise InputError(f"{what} has {among.sum():,} steps, too few for {count} policies.")
        if not own.all():
            # Wider windows would part the steps by the policies around them.
            length = own.sum() / np.count_nonzero(np.diff(own, prepend=False) & own)
            widths = tuple(one for one in tuning.widths if one <= max(length, tuning.narrowest))
            tuning = evolve(tuning, widths=widths)
        request = evolve(self._request, policies=count, duration=None, tuning=tuning)
        return discover(steps.features, steps.lengths, steps.recordings, request, self._seed, among)

    def _redraw(self, edit: Redrawing, warnings: tuple[str, ...] = ()) -> Change:
        labels = edit(self._layers[-1], self._steps.features, self._steps.lengths)
        self._add(Edit(redrawing=edit), labels)
        return Change(kept=edit.kept, warnings=warnings)

    def _add(self, edit: Edit, labels: Labels) -> None:
        edits = self._refined.edits
        self._refined = evolve(self._refined, edits=edits | {len(edits): edit})
        self._policies = self._refined.policies
        self._layers.append(labels)
        self._store(self._refined, labels.path)


def _doubts(found: Discovery, what: str, count: int) -> tuple[str, ...]:
    warning = (
        f"{what} does not fall into {count} distinct policies: these may be chance, or the phases "
        "of one cycle."
    )
    return (warning,) if found.chosen < 0 and count > 1 else ()
