"""What a refinement leaves in the run folder."""

import numpy as np
from attrs import evolve, frozen

from seqdis.core.data.sequences import Array
from seqdis.core.refining.revision import Revision
from seqdis.core.registry.registry import Registry
from seqdis.core.storage.files import atomic
from seqdis.core.storage.folder import EXAMPLES, PROPOSALS, TAUGHT_STEPS, RunFolder
from seqdis.core.storage.manifest import Manifest
from seqdis.core.storage.refinements import Refinement


@frozen(eq=False)
class _Table:
    _columns: dict[str, Array]

    def arrays_by_name(self) -> dict[str, Array]:
        return self._columns

    def columns(self) -> dict[str, Array]:
        return self._columns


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
        tables[PROPOSALS] = revision.proposals.columns(revision.material.sequences)
    for name, columns in tables.items():
        with atomic(folder.path / name) as temporary:
            registry.for_file("writer", temporary).load()(_Table(columns), temporary)
    return evolve(
        manifest,
        digests=digests,
        examples=examples,
        refinements=(*manifest.refinements, refinement),
        to_teach=None,
    )
