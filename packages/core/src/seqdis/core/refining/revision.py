"""Applying a refinement to a model, and renumbering its names and examples to match."""

from collections import Counter
from collections.abc import Sequence
from typing import Self

import numpy as np
from attrs import define, evolve, field

from seqdis.core.data.on_disk import read_rows
from seqdis.core.data.sequences import Array, Sequences
from seqdis.core.data.tabular import Table
from seqdis.core.errors import InputError
from seqdis.core.inference.policy_names import names_for_labels
from seqdis.core.refining.corpus import Corpus
from seqdis.core.refining.editing import Change, PolicyEditor, Refinable, Steps
from seqdis.core.refining.examples import NamedBouts, step_hashes
from seqdis.core.registry.registry import Registry
from seqdis.core.storage.files import atomic
from seqdis.core.storage.folder import EXAMPLES, PROPOSALS, TAUGHT_STEPS, RunFolder
from seqdis.core.storage.manifest import Manifest
from seqdis.core.storage.refinements import Example, Refinement, RefineRequest


@define(kw_only=True, eq=False)
class Revision:
    """A run's policies as they stand, from the first edit to the last.

    Attributes:
        names: One for each policy, "" if it has none.
        marks: Of every step that was ever an example.
        kept: The present number of each policy that there was at first, or −1.
        proposals: The bouts to mark next, if examples were given.
    """

    corpus: Corpus
    names: list[str]
    examples: tuple[Example, ...]
    marks: Array
    kept: Array
    proposals: NamedBouts | None = None
    notices: list[str] = field(factory=list)
    _finder: Refinable
    _editor: PolicyEditor
    _seen: Array
    _before: Array
    _seed: int
    _expected: dict[str, float] = field(factory=dict)
    _warnings: list[str] = field(factory=list)

    @classmethod
    def begin(
        cls,
        finder: Refinable,
        corpus: Corpus,
        steps: Steps,
        seed: int,
        *,
        names: Sequence[str] = (),
        examples: tuple[Example, ...] = (),
        marks: Array | None = None,
    ) -> Self:
        editor = finder.editor(steps)
        return cls(
            corpus=corpus,
            names=list(names or [""] * finder.policies),
            examples=examples,
            marks=np.empty(0, np.int64) if marks is None else marks,
            kept=np.arange(finder.policies),
            finder=finder,
            editor=editor,
            seen=steps.seen,
            before=editor.labels,
            seed=seed,
        )

    def apply(self, request: RefineRequest, bouts: NamedBouts | None) -> Refinement:
        """Merge, split, teach, and discover again, in this order."""
        if request.level:
            self._renumber(self._editor.adopt(request.level))
        self._merge(request.merge)
        for policy in self.kept[list(request.split)].tolist():
            self._split(policy)
        if bouts:
            self._teach(bouts, request.proposals)
        if request.policies:
            self._rediscover(request.policies, strictly=not bouts)
        return Refinement(
            data=self.corpus.source,
            seed=self._seed,
            wish=request,
            before=len(self.kept),
            after=len(self.names),
            kept=tuple(None if policy < 0 else policy for policy in self.kept.tolist()),
            examples=dict(Counter(one.name for one in self.examples)) if bouts else {},
            expected_f1=self._expected,
            warnings=tuple(self._warnings),
        )

    @property
    def origins(self) -> Array:
        """(K now, K at first) the share of each policy's steps that came from each earlier one."""
        shape = len(self.names), len(self.kept)
        cells = np.bincount(self._editor.labels * shape[1] + self._before, minlength=np.prod(shape))
        counts = cells.reshape(shape) + (self.kept == np.arange(shape[0])[:, None]) + 1e-9
        return counts / counts.sum(1, keepdims=True)

    def _merge(self, groups: Sequence[Sequence[int]]) -> None:
        # Even with no group, so that the model always stores how many policies it has.
        self._renumber(self._editor.merge(groups))

    def _split(self, policy: int) -> None:
        name, own = self.names[policy], [one.policy == policy for one in self.examples]
        earlier = self.examples
        self._renumber(self._editor.split(policy))
        parts = policy, len(self.names) - 1
        if name:
            self._name(dict.fromkeys(parts, name), taken=[*self.names, name])
        bouts, rows = NamedBouts.recorded(earlier, self.corpus.sequences), self.corpus.part.rows
        examples = []
        for one, parted, first, stop in zip(earlier, own, bouts.first, bouts.stop, strict=True):
            labels = self._editor.labels[slice(*np.searchsorted(rows, [first, stop]))]
            votes = [np.count_nonzero(labels == part) for part in parts]
            examples.append(evolve(one, policy=parts[np.argmax(votes)]) if parted else one)
        self.examples = tuple(examples)

    def _rediscover(self, count: int, *, strictly: bool) -> None:
        taught = sorted({one.policy for one in self.examples if one.policy is not None})
        others = len(self.names) > len(taught)
        wanted = max(count, len(taught) + 1) if others else len(taught)
        if wanted != count:
            fault = (
                f"--policies {count} cannot be met: {len(taught)} are taught, and "
                f"{'the rest needs at least one more' if others else 'no step is left unnamed'}. "
                "Change taught policies with --merge or --split."
            )
            if strictly:
                raise InputError(fault)
            self._warnings.append(fault)
        if wanted != len(self.names):
            self._renumber(self._editor.rediscover(wanted, taught))

    def _teach(self, new: NamedBouts, proposals: int) -> None:
        sequences, rows = self.corpus.sequences, self.corpus.part.rows
        bouts = new.after(self._earlier_examples())
        self.notices += bouts.notices[len(new.notices) :]
        bouts = self._observed(bouts)
        # What partners share is one example, or it would be held out and taught at once.
        by_step, events = np.full(len(rows), -1), bouts.events(sequences)
        by_step[np.searchsorted(rows, bouts.rows)] = events.repeat(bouts.stop - bouts.first)
        by_step[~self._seen] = -1
        names = list(dict.fromkeys(bouts.names.tolist()))
        policy = [names.index(name) for name in bouts.names.tolist()]
        firsts = np.unique(events, return_index=True)[1]
        teaching = self._editor.teach(by_step, np.array(policy)[firsts], proposals)
        self.names = names + [""] * (self._finder.policies - len(names))
        self.kept = np.full(len(self.kept), -1)
        records = zip(bouts.records(sequences), policy, strict=True)
        self.examples = tuple(evolve(one, policy=own) for one, own in records)
        self.marks = np.union1d(self.marks, step_hashes(sequences, bouts.rows))
        self._expected = {names[own]: round(f1, 3) for own, f1 in teaching.expected.items()}
        first, stop, guess = teaching.proposals.T
        self.proposals = NamedBouts(
            first=rows[first],
            stop=rows[stop - 1] + 1,
            names=np.array([*names, ""])[guess],
            places=np.full(len(first), ""),
        )

    def _observed(self, bouts: NamedBouts) -> NamedBouts:
        """Skip the examples in which nothing was observed, though features may bridge the gap."""
        sequences, rows = self.corpus.sequences, self.corpus.part.rows
        observed = np.array(
            [
                self._seen[slice(*np.searchsorted(rows, span))].any()
                and np.isfinite(read_rows(sequences.values, slice(*span))).any()
                for span in zip(bouts.first, bouts.stop, strict=True)
            ]
        )
        if (lost := ~np.isin(bouts.names, bouts.names[observed])).any():
            raise InputError(
                f"{bouts.places[lost][0]}: nothing was observed in any example of "
                f"'{bouts.names[lost][0]}'. Mark another."
            )
        events = bouts.events(sequences)
        if (skipped := ~np.isin(events, events[observed])).any():
            self._warnings.append(
                "Examples in which nothing was observed are skipped: "
                f"{len(set(events[skipped])):,}. The first is {bouts.places[skipped][0]}."
            )
        return bouts.only(observed)

    def _earlier_examples(self) -> NamedBouts:
        """Return them under their policies' present names, which the user may have changed."""
        named = [
            evolve(one, name=self.names[one.policy])
            for one in self.examples
            if one.policy is not None and self.names[one.policy]
        ]
        bouts = NamedBouts.recorded(named, self.corpus.sequences)
        if not (placed := bouts.placed(self.corpus.sequences, self.marks)).all():
            raise InputError(
                f"The run was taught from {bouts.places[~placed][0]}, which this data lacks. Give "
                "--data that holds the old examples too, or refine the run that was not taught."
            )
        return bouts

    def _renumber(self, change: Change) -> None:
        """Renumber the names and examples after a change. A merged policy joins its names by +."""
        kept, earlier = change.kept, self.names
        self.names = [""] * self._finder.policies
        sources = {
            policy: [earlier[old] for old in np.flatnonzero(kept == policy) if earlier[old]]
            for policy in range(len(self.names))
        }
        for policy, names in sources.items():
            self.names[policy] = names[0] if len(names) == 1 else ""
        joined = {policy: "+".join(names) for policy, names in sources.items() if len(names) > 1}
        self._name(joined, taken=self.names)
        self.examples = tuple(
            evolve(one, policy=int(kept[one.policy]))
            for one in self.examples
            if one.policy is not None
        )
        self.kept = np.where(self.kept < 0, -1, kept[self.kept])
        self._warnings += change.warnings

    def _name(self, labels: dict[int, str], taken: Sequence[str]) -> None:
        for policy, name in names_for_labels(labels, taken).items():
            self.names[policy] = name


def given_policies(folder: RunFolder | None, sequences: Sequences) -> list[list[int]]:
    """Return the first row, the stop and the policy of each example that the sequences hold."""
    examples = folder.read_manifest().examples if folder else ()
    if not (folder and (taught := [one for one in examples if one.policy is not None])):
        return []
    bouts = NamedBouts.recorded(taught, sequences)
    table = np.c_[bouts.first, bouts.stop, [one.policy for one in taught]]
    return sorted(table[bouts.placed(sequences, folder.read_taught_steps())].tolist())


def recorded(
    folder: RunFolder,
    manifest: Manifest,
    revision: Revision,
    refinement: Refinement,
    registry: Registry,
) -> Manifest:
    """Write the names and the tables, and return the manifest that goes with them."""
    names, digests, tables = revision.names, dict(manifest.digests), {}
    if any(names):
        folder.write_names(names)
    examples = tuple(
        evolve(one, name=names[one.policy]) for one in revision.examples if one.policy is not None
    )
    if examples:
        digests[TAUGHT_STEPS] = folder.write_taught_steps(revision.marks)
        tables[EXAMPLES] = {
            column: np.array([getattr(one, column) for one in examples])
            for column in ("sequence", "start", "end", "name")
        }
    if revision.proposals:
        tables[PROPOSALS] = revision.proposals.columns(revision.corpus.sequences)
    for name, columns in tables.items():
        with atomic(folder.path / name) as temporary:
            registry.for_file("writer", temporary).load()(Table(columns), temporary)
    return evolve(
        manifest,
        digests=digests,
        examples=examples,
        refinements=(*manifest.refinements, refinement),
        to_teach=None,
    )
