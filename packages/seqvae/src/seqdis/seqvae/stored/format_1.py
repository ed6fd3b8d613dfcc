"""The migrations from format 1 to format 2, one for each model whose tensors changed."""

import torch

from seqdis.core.storage.migration import StoredRun


def pdvae(run: StoredRun) -> None:
    if "route.scout.means" in run.weights:
        _scout(run)
        return
    _add_beside(run, "reach", "heat", torch.tensor(1.0))
    _add_beside(run, "grounded", "steadies", torch.tensor(False))


def favae(run: StoredRun) -> None:
    if (scales := run.weights.get("untangling.scales")) is not None:
        run.weights.setdefault("untangling.matrix", torch.eye(scales.shape[1]))


def _scout(run: StoredRun) -> None:
    """The first release found policies by a Gaussian mixture, which it called the scout."""
    if run.manifest.weights_digest is None:
        run.weights.clear()
        run.note("The method that this training began with is retired, so it started again.")
        return
    run.settings["model.name"] = "pdvae-scout"
    del run.weights["route.scout.evidence"], run.weights["route.scout.shares"]
    for name in ("prior", "log_redraw"):
        run.weights[f"route.{name}"] = run.weights.pop(f"route.switching.{name}")


def _add_beside(run: StoredRun, sibling: str, name: str, value: torch.Tensor) -> None:
    """Give each module that has the tensor `sibling` one that early runs of format 1 lack."""
    for key in list(run.weights):
        module, _, last = key.rpartition(".")
        if last == sibling:
            run.weights.setdefault(f"{module}.{name}", value)
