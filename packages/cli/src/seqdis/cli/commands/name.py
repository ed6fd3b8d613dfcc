"""`seqdis name`."""

from typing import Annotated

from typer import Argument, Option

from seqdis.cli.options import JsonOption, RunArgument
from seqdis.cli.output import console, print_json
from seqdis.core import InputError


def command(
    folder: RunArgument,
    names: Annotated[
        list[str] | None,
        Argument(metavar="[POLICY=NAME]...", help="Such as 0=walk 1=run. 0= takes a name away."),
    ] = None,
    from_labels: Annotated[
        bool, Option("--from-labels", help="Take the names that the data's labels suggest.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Give policies names, which generate accepts and encode and segment write. Or show them."""
    from seqdis.cli.stored import findings_of
    from seqdis.core import InfersPolicies, load
    from seqdis.core.inference.policy_names import name_for_label
    from seqdis.core.storage.folder import EVALUATION, RunFolder

    given = dict(map(_parse, names or []))
    run = load(folder, device="cpu")
    if not isinstance(run.model, InfersPolicies):
        raise InputError(f"The model {run.config.model.name} in {folder} has no policies to name.")
    details = findings_of(run).details if from_labels or RunFolder(folder).has(EVALUATION) else {}
    labels = details.get("label_of_policy", {})
    suggested = {int(policy): name_for_label(label) for policy, label in labels.items()}
    if from_labels and not suggested:
        raise InputError(f"The held-out data of {folder} has no labels that could suggest names.")
    if given or from_labels:
        run.name_policies((suggested if from_labels else {}) | given)
    current = run.policy_names or ("",) * run.model.policies
    if as_json:
        print_json({"run": str(folder), "names": current, "suggested": suggested})
        return
    for policy, name in enumerate(current):
        hint = suggested.get(policy, name)
        line = f"{policy}  {name or '(no name)'}" + f"  labels suggest: {hint}" * (hint != name)
        console().print(line, soft_wrap=True)


def _parse(assignment: str) -> tuple[int, str]:
    policy, equals, name = assignment.partition("=")
    if not equals or not policy.strip().isdecimal():
        raise InputError(f"'{assignment}' is not POLICY=NAME, such as 0=walk.")
    return int(policy), name
