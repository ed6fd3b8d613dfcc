"""A sweep's results and files, and unsupervised model selection by UDR or the Rand index."""

import csv
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np
from attrs import frozen

from seqdis.core.data.sequences import Array
from seqdis.core.findings import Findings
from seqdis.core.storage.files import atomic, result_file

RECORD = "sweep.json"
RUN_TABLE = "sweep.csv"
SUMMARY_TABLE = "summary.csv"


@frozen(kw_only=True)
class SweepRun:
    """One run.

    Attributes:
        agreement: With the other seeds of its variant, up to 1. It uses no labels.
        error: Why the run failed, if it did.
    """

    path: Path
    seed: int
    findings: Findings = attrs.Factory(Findings)
    agreement: float | None = None
    error: str | None = None

    @property
    def numbers(self) -> dict[str, float]:
        """The metrics that are single numbers, and the agreement."""
        named = {**self.findings.metrics, "agreement": self.agreement}
        return {name: value for name, value in named.items() if isinstance(value, int | float)}


@frozen(kw_only=True)
class Variant:
    """One point of the grid, and its run for each seed."""

    settings: Mapping[str, Any]
    runs: tuple[SweepRun, ...]

    @property
    def finished(self) -> list[SweepRun]:
        return [run for run in self.runs if run.error is None]

    def summary(self) -> dict[str, dict[str, float | None]]:
        """Return the `mean` and the sample deviation `std` of each number. One run has no std."""
        values: dict[str, list[float]] = {}
        for run in self.finished:
            for name, value in run.numbers.items():
                values.setdefault(name, []).append(value)
        return {name: _mean_and_std(each) for name, each in values.items()}


@frozen(kw_only=True)
class Sweep:
    """What `sweep` returns."""

    path: Path
    variants: tuple[Variant, ...]

    @property
    def runs(self) -> list[SweepRun]:
        return [run for variant in self.variants for run in variant.runs]

    @property
    def best(self) -> SweepRun | None:
        """The run that agrees most with its peers. None if no two could be compared."""
        scored = [run for run in self.runs if run.agreement is not None]
        return max(scored, key=lambda run: run.agreement or 0.0, default=None)

    def as_json(self) -> dict[str, Any]:
        """Return the results that `sweep.json` holds."""
        return {
            "out": str(self.path),
            "csv": str(self.path / RUN_TABLE),
            "best": None if self.best is None else str(self.best.path),
            "variants": [
                {"settings": each.settings, "runs": len(each.finished), "metrics": each.summary()}
                for each in self.variants
            ],
            "runs": [
                {
                    "run": str(run.path),
                    "settings": variant.settings,
                    "seed": run.seed,
                    "agreement": run.agreement,
                    "error": run.error,
                    "metrics": run.findings.metrics,
                    "warnings": run.findings.warnings,
                }
                for variant in self.variants
                for run in variant.runs
            ],
        }


def write_record(folder: Path, record: Mapping[str, Any]) -> None:
    with atomic(folder / RECORD) as temporary:
        temporary.write_text(json.dumps(record, indent=2, default=str), encoding="utf-8")


def write_tables(result: Sweep) -> None:
    """Write one table with a row for each run, and one with a row for each variant."""
    best = result.best
    runs = [
        {
            "run": run.path.relative_to(result.path).as_posix(),
            **variant.settings,
            "seed": run.seed,
            "best": run is best,
            "error": run.error,
            **run.numbers,
        }
        for variant in result.variants
        for run in variant.runs
    ]
    variants = [
        {**variant.settings, "runs": len(variant.finished)}
        | {f"{name}_{k}": v for name, pair in variant.summary().items() for k, v in pair.items()}
        for variant in result.variants
    ]
    _write_csv(result.path / RUN_TABLE, runs)
    _write_csv(result.path / SUMMARY_TABLE, variants)


def _write_csv(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    with (
        result_file(path, keep_edited=True) as temporary,
        temporary.open("w", newline="", encoding="utf-8") as file,
    ):
        writer = csv.DictWriter(file, list({name: None for row in rows for name in row}))
        writer.writeheader()
        writer.writerows(rows)


def _mean_and_std(values: Sequence[float]) -> dict[str, float | None]:
    std = float(np.std(values, ddof=1)) if len(values) > 1 else None
    return {"mean": float(np.mean(values)), "std": std}


def agreement_with_peers(codes: Array, peers: Sequence[Array]) -> float | None:
    """Return the median agreement, or None with nothing to compare.

    Codes are the active factors (N, A), or the policies (N,), of the same N sequences.
    """
    compare = factor_agreement if codes.ndim == 2 else policy_agreement
    alike = [peer for peer in peers if (peer.ndim, len(peer)) == (codes.ndim, len(codes))]
    return float(np.median([compare(codes, peer) for peer in alike])) if alike else None


def factor_agreement(first: Array, second: Array) -> float:
    """UDR with Spearman correlations: 1 if each latent matches exactly one of the other's."""
    if not first.size or not second.size:
        return 0.0
    similar = np.abs(_unit_ranks(first).T @ _unit_ranks(second))
    sharpness = [similar.max(axis) ** 2 / similar.sum(axis).clip(1e-12) for axis in (0, 1)]
    return float(np.concatenate(sharpness).mean())


def policy_agreement(first: Array, second: Array) -> float:
    """The adjusted Rand index, but 0 where both put everything in one policy."""
    from sklearn.metrics import adjusted_rand_score

    return float(adjusted_rand_score(first, second)) if np.ptp(first) or np.ptp(second) else 0.0


def _unit_ranks(codes: Array) -> Array:
    """Rank each column, with ties at their mean rank, then centre it and scale it to length 1."""
    from scipy.stats import rankdata

    ranks = rankdata(codes, axis=0) - (len(codes) + 1) / 2
    return ranks / np.linalg.norm(ranks, axis=0).clip(1e-12)
