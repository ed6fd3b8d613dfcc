"""How `train` and `refine` end: what the new run found, and what to do next."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs
from typer import Exit

from seqdis.cli.output import console, print_json, print_warnings
from seqdis.core.shell import quoted

if TYPE_CHECKING:
    from seqdis.core import Findings, Run

_INTERRUPTED = 130
_SENTENCES = 3
_NEXT_STEPS = 3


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
    from seqdis.core.refining.account import account_of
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
    out = console()
    found = [sentence for sentence in findings.summary if "\n" not in sentence]
    # What a refinement did comes first, and does not count.
    shown = len(account_of(run.refinements).summary) + _SENTENCES
    out.print(*found[:shown], *_levels(run), *_new_numbers(run), sep="\n", soft_wrap=True)
    print_warnings(findings.warnings)
    look = f"Look at {' and '.join(map(str, files))}" if files else f"The run is in {run.path}"
    lines = [f"{look}. For every metric: {quoted('seqdis', 'evaluate', run.path)}", "Next:"]
    lines += islice(_next_commands(run, data, findings, proposals), _NEXT_STEPS)
    out.print(*lines, sep="\n", soft_wrap=True)


def _levels(run: "Run") -> list[str]:
    rate = run.description.rate
    return [
        f"--level {number} has {level.policies} policies, in bouts of "
        + (f"{level.bout_steps / rate:.3g} s." if rate else f"{level.bout_steps:,.0f} steps.")
        for number, level in enumerate(() if run.refinements else run.levels)
    ][1:]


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


def _next_commands(
    run: "Run", data: str | None, findings: "Findings", proposals: Path | None
) -> Iterator[str]:
    """Yield what the run can do, the most useful first."""
    from seqdis.core import EncodesFactors, InfersPolicies, RollsOut, SegmentsPolicies

    def command(verb: str, *words: object, why: str = "") -> str:
        return f"  {quoted('seqdis', verb, *words)}" + f"  # {why}" * bool(why)

    model, folder = run.model, run.path
    own = data and not run.registry.find("dataset", data) and Path(data).expanduser().exists()
    on_data = (folder, "--data", data) if own else (folder,)
    picture = "gif" if run.description.kind == "video" else "png"
    if proposals:
        why = "after you correct its bouts, and delete those that you did not check"
        yield command("refine", folder, "--examples", proposals, "--out", "NEW", why=why)
    if isinstance(model, SegmentsPolicies):
        yield command("segment", *on_data, "--out", "segments.csv")
    if not run.generator:
        yield command("train", "--out", folder, "--resume", why="adds the generator")
    elif isinstance(model, RollsOut):
        switch = isinstance(model, InfersPolicies) and model.policies > 1
        yield command(
            "generate", folder, *["--policy", "0:8,1:8"] * switch, "--out", f"new.{picture}"
        )
    if isinstance(model, InfersPolicies):
        if not run.taught:
            labelled = findings.details.get("label_of_policy")
            yield command("name", folder, "--from-labels" if labelled else "0=NAME")
        yield command("encode", *on_data, "--out", "policies.csv")
    if isinstance(model, EncodesFactors):
        yield command("traverse", folder, "--out", f"factors.{picture}")
        yield command("encode", *on_data, "--out", "factors.csv")
        yield command("reconstruct", *on_data, "--out", f"decoded.{picture}")
