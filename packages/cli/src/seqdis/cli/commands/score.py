"""`seqdis score`."""

from pathlib import Path
from typing import Annotated

import attrs
from typer import Argument, Option

from seqdis.cli.options import JsonOption
from seqdis.cli.output import print_findings, print_json
from seqdis.core import InputError


def command(
    codes: Annotated[
        Path, Argument(help="An .npz of mean and optional log_std, or of policy; and labels.")
    ],
    labels: Annotated[
        Path | None, Option(help="Take labels from this .npz, such as data export writes.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Score the factors or the policies of any model against known labels."""
    from seqdis.data.factored.codes import read_entries
    from seqdis.seqvae.disentanglement import score, score_policies

    entries = read_entries(codes, ("mean", "log_std", "policy", "labels", "label_names"))
    known = entries if labels is None else read_entries(labels, ("labels", "label_names"))
    if "mean" not in entries and "policy" not in entries:
        raise InputError(f"{codes} has no entry 'mean' (N, Z), nor 'policy' (N,).")
    if "labels" not in known:
        raise InputError(
            f"{labels or codes} has no entry 'labels'. Add (N,) or (N, F) labels to it, or name "
            "a file that has them with --labels."
        )
    try:
        if "mean" in entries:
            names = (
                [str(name) for name in known["label_names"].flat] if "label_names" in known else []
            )
            findings = score(entries["mean"], known["labels"], entries.get("log_std"), names=names)
        else:
            findings = score_policies(entries["policy"], known["labels"])
    except InputError as error:
        raise InputError(f"{codes}: {error}") from error
    if as_json:
        print_json({**findings.metrics, **attrs.asdict(findings)})
    else:
        print_findings(findings)
