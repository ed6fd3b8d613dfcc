"""The migrations from format 1 to format 2, one for each model whose tensors changed."""

import re

import torch

from seqdis.core.storage.migration import StoredRun

# The decoder that trained the learned features of video.
_ACTION_DECODER = re.compile(r"\.actions\.(propose|steer|paint)\.")


def pdvae(run: StoredRun) -> None:
    for key in list(filter(_ACTION_DECODER.search, run.weights)):
        del run.weights[key]
    if "route.scout.means" in run.weights:
        _scout(run)
        return
    _nearest_neighbours(run)
    run.settings["model.linear_lags"] = 0
    _video_generator(run)
    _add_beside(run, "transition.reach", "heat", torch.tensor(1.0))
    _add_beside(run, "grounded", "steadies", torch.tensor(False))
    _add_beside(run, "grounded", "body", torch.zeros(2))


def _nearest_neighbours(run: StoredRun) -> None:
    """Policies that were found keep their classifier. Any others are yet to be discovered."""
    if evidence := run.settings.pop("model.dynamics_evidence", 0):
        run.settings |= {"model.transition": "gaussian", "model.styles": 0}
    found = (
        re.match(r"((?:route\.)?finder\.|)(discovery|refined)\.rule\.", key) for key in run.weights
    )
    if (match := next(filter(None, found), None)) is None:
        if any(re.search(r"features\.(actions|odometer)\.", key) for key in run.weights):
            _start_again(run)
        return
    run.settings["model.name"] = "pdvae-knn"
    run.settings["model.dynamics_evidence"] = evidence * run.manifest.generator
    old, new = f"{match[1]}{match[2]}.", f"{match[1]}discovery."
    for key in [key for key in run.weights if key.startswith(old)]:
        tensor = run.weights.pop(key)
        if not key.endswith((".grains", ".groupings", ".skims", ".hurries")):
            run.weights[new + key.removeprefix(old)] = tensor
    run.weights[f"{new}significant"] = run.weights.pop(f"{new}chosen", torch.tensor(0)) >= 0
    run.weights.setdefault(f"{new}switches", torch.tensor(True))


def _video_generator(run: StoredRun) -> None:
    """A finished run keeps its TD-VAE or its camera's painter. Any other gets today's generator."""
    settings, data = run.settings, run.manifest.data
    settings.pop("model.head_start", None)
    if settings["model.name"] == "pdvae":
        settings.pop("model.keep_moved", None)
    follow = settings.get("model.follow")
    follows = follow if isinstance(follow, bool) else settings.get("model.ignore") == "direction"
    samples = settings.get("model.transition") == "sampled"
    if data.kind != "video" or follows or not samples:
        return
    if settings["model.encoder"] not in ("patch", "dense"):
        return
    if run.manifest.generator and run.manifest.weights_digest:
        camera = {"model.camera_painter": True}
        settings |= camera if data.camera_moves else {"model.transition": "gaussian"}
    elif run.position:
        tensors = {key.removeprefix("route."): one for key, one in run.weights.items()}
        run.weights = {key: one for key, one in tensors.items() if key.startswith("finder.")}
        if run.position["stage"] > 0:
            run.position |= {"stage": 1, "step": 0, "unlogged": []}


def _scout(run: StoredRun) -> None:
    """The first release found policies by a Gaussian mixture, which it called the scout."""
    if run.manifest.weights_digest is None:
        del run.settings["model.dynamics_evidence"]
        _start_again(run)
        return
    run.settings["model.name"] = "pdvae-scout"
    del run.weights["route.scout.evidence"], run.weights["route.scout.shares"]
    for name in ("prior", "log_redraw"):
        run.weights[f"route.{name}"] = run.weights.pop(f"route.switching.{name}")


def _start_again(run: StoredRun) -> None:
    run.weights.clear()
    run.note("The method that this training began with is retired, so it started again.")


def _add_beside(run: StoredRun, sibling: str, name: str, value: torch.Tensor) -> None:
    """Give each module that has the tensor `sibling` one that early runs of format 1 lack."""
    for key in list(run.weights):
        if f".{key}".endswith(f".{sibling}"):
            run.weights.setdefault(f"{key.rpartition('.')[0]}.{name}", value)
