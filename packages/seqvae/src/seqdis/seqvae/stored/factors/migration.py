"""The migration of `favae` from format 1 to format 2."""

import torch

from seqdis.core import StoredRun

_RENAMED = {"live": "active", "code.chart.": "code.selection.", "code.kinds.": "kinds."}


def favae(run: StoredRun) -> None:
    """A run with nothing fitted round its ladder is one of today's. Others keep their fits."""
    for key in "model.regroup", "model.condense":
        run.settings.pop(key, None)
    weights = run.weights
    fitted = any(name.startswith(("template.", "code.", "condenser.")) for name in weights)
    scales = weights.get("untangling.scales")
    if not fitted and (scales is None or (weights["live"].all() and (scales == 1).all())):
        for name in [name for name in weights if name.startswith(("live", "untangling."))]:
            del weights[name]
    elif run.manifest.weights_digest is None:
        weights.clear()
        run.note("The method that this training began with is retired, so it started again.")
    else:
        _keep_fits(run)


def _keep_fits(run: StoredRun) -> None:
    run.settings["model.name"], weights = "favae-0.1", run.weights
    weights.setdefault("untangling.matrix", torch.eye(len(weights["live"])))
    for old, new in _RENAMED.items():
        for name in [name for name in weights if name.startswith(old)]:
            weights[new + name.removeprefix(old)] = weights.pop(name)
    if (kept := weights.get("code.selection.kept")) is not None:
        weights["code.scale"] = torch.ones(len(kept), dtype=torch.float64)
