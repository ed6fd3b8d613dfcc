"""The section that turns the reader's names, merges and marks into a table and commands."""

import sys
from pathlib import Path

from seqdis.cli.report.markup import widget
from seqdis.cli.report.paths import paths
from seqdis.cli.report.recordings import recordings
from seqdis.cli.stored import is_refinable
from seqdis.core.section import Section, Subject
from seqdis.core.shell import quoted
from seqdis.core.storage import digests
from seqdis.core.storage.folder import RunFolder

_COLUMNS = ("sequence", "start", "end", "name", "policy")


def changes(subject: Subject) -> Section | None:
    if (found := subject.shared(recordings)) is None:
        return None
    run, source, places = subject.run, subject.run.config.data.source, subject.shared(paths)
    manifest = RunFolder(run.path).read_manifest()
    taught = [{column: getattr(one, column) for column in _COLUMNS} for one in manifest.examples]
    data = f"seqdis/{manifest.data_digest}"
    policies = digests.of_bytes(
        found.segments.policy.tobytes() + "".join(map(repr, taught)).encode()
    )
    lost = [] if run.registry.find("dataset", source) or Path(source).exists() else [source]
    folder = run.path.resolve()
    content = {
        # Marks are about the data, so a refined run has them too. Names are about the policies.
        "keys": {"marks": data, "policies": f"{data}/{policies}"},
        "taught": taught,
        "run": quoted(places.relative(folder)),
        "data": "".join(f" --data {quoted(places.relative(each))}" for each in lost),
        "out": quoted(Path(f"{places.relative(folder)}-refined")),
        "windows": sys.platform == "win32",
    }
    text = (
        "What you name, merge and mark above stays in this browser, and does not change the run. "
        f"The commands here carry it out. {places.advice(*lost)} Put examples.csv there too."
    )
    if not is_refinable(run):
        text += " This run cannot be refined, but seqdis train --examples takes the same table."
    return Section(title="Your changes", parts=[text, widget("changes", content=content)])
