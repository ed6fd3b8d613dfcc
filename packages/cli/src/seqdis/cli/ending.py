"""How `train` and `refine` end: what the new run found, and what to do next."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs
from typer import Exit

from seqdis.cli.output import console, print_findings, print_json
from seqdis.core.shell import quoted

if TYPE_CHECKING:
    from seqdis.core import Findings, Run

_INTERRUPTED = 130


@contextmanager
def exit_if_interrupted() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt as interruption:
        notes = getattr(interruption, "__notes__", [])
        console(stderr=True).print("Interrupted.", *notes, soft_wrap=True)
        raise Exit(_INTERRUPTED) from None


def end_with(run: "Run", data: str | None, as_json: bool) -> None:
    """Evaluate a new run, write its report, and print the result."""
    from seqdis.cli.conclusion import conclude
    from seqdis.core.storage.folder import PROPOSALS, RunFolder

    with console(stderr=True).status("Evaluating on held-out sequences"):
        findings, files = conclude(run)
    proposals = run.path / PROPOSALS if RunFolder(run.path).has(PROPOSALS) else None
    if as_json:
        facts: dict[str, Any] = {
            "run": str(run.path),
            "steps_per_second": run.steps_per_second,
            "notices": run.notices,
        }
        if run.refinements:
            facts |= {
                "names": run.policy_names,
                "expected_f1": findings.details.get("expected_f1", {}),
                "proposals": proposals and str(proposals),
            }
        print_json(facts | attrs.asdict(findings) | {"files": list(map(str, files))})
        return
    console().print()
    print_findings(findings)
    lines = [*_new_numbers(run), f"The run is in {run.path}"]
    lines += [f"Look at {file}" for file in files]
    if proposals:
        lines += [
            f"The bouts most worth marking next are in {proposals}. Correct their names and "
            "times, delete those that you did not check, and hand the table back:",
            f"  seqdis refine {quoted(run.path)} --examples {quoted(proposals)} --out NEW",
        ]
    lines += ["Next:", *_next_commands(run, data, findings)]
    console().print("\n".join(lines), soft_wrap=True)


def _new_numbers(run: "Run") -> list[str]:
    """Say where the last refinement left the policies whose steps stayed together."""
    kept = run.refinements[-1].kept if run.refinements else ()
    moved = [f"{old} → {new}" for old, new in enumerate(kept) if new not in (None, old)]
    drawn = [str(old) for old, new in enumerate(kept) if new is None]
    return [
        *[f"Policies with a new number: {', '.join(moved)}"] * bool(moved),
        *[f"Policies whose steps were drawn anew: {', '.join(drawn)}"]
        * (0 < len(drawn) < len(kept)),
    ]


def _next_commands(run: "Run", data: str | None, findings: "Findings") -> list[str]:
    from seqdis.cli.refinable import is_refinable
    from seqdis.core import EncodesFactors, InfersPolicies, RollsOut, SegmentsPolicies
    from seqdis.core.inference.styles import RollsOutInStyle

    model, folder = run.model, quoted(run.path)
    own = data and Path(data).expanduser().exists() and not run.registry.find("dataset", data)
    on_data = f"{folder} --data {quoted(data)}" if data and own else folder
    picture = "gif" if run.description.kind == "video" else "png"
    switch = isinstance(model, InfersPolicies) and model.policies > 1
    names = "--from-labels" if findings.details.get("label_of_policy") else "0=NAME"
    offers = {
        f"segment {on_data} --out segments.csv": SegmentsPolicies,
        f"generate {folder} {'--policy 0:8,1:8 ' * switch}--out new.{picture}": RollsOut,
        f"encode {on_data} --out policies.csv": InfersPolicies,
        f"name {folder} {names}": InfersPolicies,
        f"traverse {folder} --out factors.{picture}": EncodesFactors,
        f"encode {on_data} --out factors.csv": EncodesFactors,
    }
    lines = [line for line, ability in offers.items() if isinstance(model, ability)]
    lines = [line for line in lines if not (run.taught and line.startswith("name "))]
    if any(run.style_names) and isinstance(model, RollsOutInStyle):
        lines.append(f"traverse {on_data} --out styles.{picture}")
    if is_refinable(run) and not run.taught:
        lines.append(
            f"refine {folder} --examples examples.csv --out NEW  # as marked in the report"
        )
    lines += [f"train --out {folder} --resume  # adds the generator"] * (not run.generator)
    return [f"  seqdis {line}" for line in lines]
