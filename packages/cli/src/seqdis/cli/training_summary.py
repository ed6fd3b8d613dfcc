"""What `train` and `refine` print last: what the new run found, and what to do next."""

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
    from seqdis.core import Run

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


def summarise_run(run: "Run", data: str | None, as_json: bool) -> None:
    """Evaluate a new run, write its report, and print the result."""
    from seqdis.cli.conclusion import conclude
    from seqdis.cli.report.summary import next_steps
    from seqdis.core.refining.summary import describe_refinements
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
    shown = len(describe_refinements(run.refinements).summary) + _SENTENCES
    out.print(*found[:shown], *_levels(run), *_new_numbers(run), sep="\n", soft_wrap=True)
    print_warnings(findings.warnings)
    look = f"Look at {' and '.join(map(str, files))}" if files else f"The run is in {run.path}"
    lines = [f"{look}. For every metric: {quoted('seqdis', 'evaluate', run.path)}", "Next:"]
    own = data and not run.registry.find("dataset", data) and Path(data).expanduser().exists()
    steps = next_steps(run, findings, run.path, data if own else None)
    if proposals:
        again = quoted("seqdis", "refine", run.path, "--examples", proposals, "--out", "NEW")
        steps = {
            "After you correct its bouts, and delete those that you did not check": again
        } | steps
    lines += [f"  {command}  # {why}" for why, command in islice(steps.items(), _NEXT_STEPS)]
    out.print(*lines, sep="\n", soft_wrap=True)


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


def _levels(run: "Run") -> list[str]:
    from seqdis.core.inference.discovered import bout_in_words

    rate = run.description.rate
    others = [
        f"--level {number} has {level.policies} ({bout_in_words(level.bout_steps, rate)})"
        for number, level in enumerate(run.levels[1:], 1)
    ]
    line = f"Other numbers of policies, with their mean bout: {', '.join(others)}."
    return [line] if others and not run.refinements else []
