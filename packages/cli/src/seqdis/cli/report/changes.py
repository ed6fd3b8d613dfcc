"""The section that turns the reader's names, merges and marks into a table and commands."""

import sys
from pathlib import Path

from seqdis.cli.refinable import is_refinable
from seqdis.cli.report.markup import widget
from seqdis.cli.report.recordings import recordings
from seqdis.core.section import Section, Subject
from seqdis.core.shell import quoted
from seqdis.core.storage import digests
from seqdis.core.storage.folder import RunFolder


def changes(subject: Subject) -> Section | None:
    if (found := subject.shared(recordings)) is None:
        return None
    run, source = subject.run, subject.run.config.data.source
    data = RunFolder(run.path).read_manifest().data_digest
    policies = digests.of_bytes(found.segments.policy.tobytes())
    at_hand = run.registry.find("dataset", source) or Path(source).exists()
    folder = run.path if run.path.name not in ("", "..") else run.path.resolve()
    content = {
        # Marks are about the data, so a refined run has them too. Names are about the policies.
        "keys": {"marks": f"seqdis/{data}", "policies": f"seqdis/{data}/{policies}"},
        "run": quoted(run.path),
        "data": "" if at_hand else " --data DATA",
        "out": quoted(f"{folder}-refined"),
        "windows": sys.platform == "win32",
    }
    text = (
        "What you name, merge and mark above stays in this browser, and does not change the run. "
        "The commands here carry it out."
    )
    if not at_hand:
        text += " For DATA, put the files that the run was trained on."
    if not is_refinable(run):
        text += " This run cannot be refined, but seqdis train --examples takes the same table."
    return Section(title="Your changes", parts=[text, widget("changes", content=content)])
