"""`seqdis score`: disentanglement and clustering scores of any model's codes."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import attrs
from typer import Argument, Option

from seqdis.cli.options import JsonOption
from seqdis.cli.output import print_findings, print_json
from seqdis.core import Findings, InputError

if TYPE_CHECKING:
    from seqdis.core.data.sequences import Array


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
    import numpy as np

    from seqdis.data.readers.arrays import read_entries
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
        truth, findings = known["labels"], Findings()
        if "mean" in entries:
            names = [str(name) for name in np.ravel(known.get("label_names", []))]
            findings = score(entries["mean"], truth, entries.get("log_std"), names=names)
        one = truth.ndim == 1 or truth.shape[1:] == (1,)
        if "policy" in entries and ("mean" not in entries or (one and _are_classes(truth))):
            # A style is not meant to tell the classes, so that is no cause for a warning.
            findings = attrs.evolve(findings, warnings=())
            findings |= score_policies(entries["policy"], truth)
    except InputError as error:
        raise InputError(f"{codes}: {error}") from error
    if as_json:
        print_json({**findings.metrics, **attrs.asdict(findings)})
    else:
        print_findings(findings)


def _are_classes(labels: "Array") -> bool:
    from seqdis.seqvae.disentanglement.labels import known_factors

    return all(factor.values is None for factor in known_factors(labels))
