"""`seqdis name`: naming a run's policies, by hand or from labels."""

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
    from seqdis.cli.conclusion import renew_report
    from seqdis.cli.report.recordings import over_all_the_data
    from seqdis.core import Findings, load
    from seqdis.core.inference.policy_names import names_for_labels
    from seqdis.core.storage.folder import EVALUATION, RunFolder
    from seqdis.seqvae.metrics.label_table import LabelTable

    given = dict(map(_parse, names or []))
    run = load(folder, device="cpu")
    if not run.policies:
        raise InputError(f"The model {run.config.model.name} in {folder} has no policies to name.")
    wanted = from_labels or RunFolder(folder).has(EVALUATION)
    findings = over_all_the_data(run) if wanted else Findings()
    labels = {int(k): label for k, label in findings.details.get("label_of_policy", {}).items()}
    if table := LabelTable.stored(findings):
        most = [max(column) for column in zip(*table.counts, strict=True)]
        labels = {k: labels[k] for k in sorted(labels, key=lambda k: -most[k])}
    if from_labels and not labels:
        raise InputError(f"The data of {folder} has no labels that could suggest names.")
    kept = {k: name for k, name in enumerate(run.policy_names) if k not in labels} | given
    free = {k: label for k, label in labels.items() if k not in given or not from_labels}
    suggested = names_for_labels(free, [name for k, name in kept.items() if k not in free])
    files = []
    if given or from_labels:
        run.name_policies((suggested if from_labels else {}) | given)
        files = list(map(str, renew_report(run)))
    current = run.policy_names or ("",) * run.policies
    if as_json:
        print_json({"run": str(folder), "names": current, "suggested": suggested, "files": files})
        return
    for policy, name in enumerate(current):
        hint = suggested.get(policy, name)
        line = f"{policy}  {name or '(no name)'}" + f"  labels suggest: {hint}" * (hint != name)
        console().print(line + (f"  ({table.commonest(policy)})" if table else ""), soft_wrap=True)
    if table:
        console().print(f"In brackets: the labels of its steps in {table.of}.", soft_wrap=True)
    for file in files:
        console().print(f"{file} has the new names.", soft_wrap=True)


def _parse(assignment: str) -> tuple[int, str]:
    policy, equals, name = assignment.partition("=")
    if not equals or not policy.strip().isdecimal():
        raise InputError(f"'{assignment}' is not POLICY=NAME, such as 0=walk.")
    return int(policy), name
