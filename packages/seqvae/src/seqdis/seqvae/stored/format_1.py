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
        _mixture(run)
        return
    _nearest_neighbours(run)
    run.settings["model.linear_lags"] = 0
    _video_generator(run)
    _add_beside(run, "transition.reach", "heat", torch.tensor(1.0))
    _flows(run)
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


def _flows(run: StoredRun) -> None:
    """The sampled transition drew its noise from flows, which no optimiser trains any longer."""
    names = {"waypoint.flow.": "waypoint.", "step.flow.": "step.", "heat": "heat"}
    _rename(run, {f"transition.{old}": f"transition.noise.{new}" for old, new in names.items()})
    flows = [key for key in run.weights if key.startswith("transition.noise.")]
    if run.settings["model.name"] == "pdvae":
        run.weights = {key: one for key, one in run.weights.items() if key not in flows}
    elif flows and run.position:
        run.position |= {"step": 0, "unlogged": []}


def _mixture(run: StoredRun) -> None:
    """The first release found policies by a Gaussian mixture, which it called the scout."""
    if run.manifest.weights_digest is None:
        del run.settings["model.dynamics_evidence"]
        _start_again(run)
        return
    run.settings["model.name"] = "pdvae-mixture"
    del run.weights["route.scout.evidence"], run.weights["route.scout.shares"]
    _rename(run, {"route.scout.": "route.mixture.", "route.switching.": "route."})


def _rename(run: StoredRun, prefixes: dict[str, str]) -> None:
    for old, new in prefixes.items():
        for name in [name for name in run.weights if name.startswith(old)]:
            run.weights[new + name.removeprefix(old)] = run.weights.pop(name)


def _start_again(run: StoredRun) -> None:
    run.weights.clear()
    run.note("The method that this training began with is retired, so it started again.")


def _add_beside(run: StoredRun, sibling: str, name: str, value: torch.Tensor) -> None:
    """Give each module that has the tensor `sibling` one that early runs of format 1 lack."""
    for key in list(run.weights):
        if f".{key}".endswith(f".{sibling}"):
            run.weights.setdefault(f"{key.rpartition('.')[0]}.{name}", value)


def hqa(run: StoredRun) -> None:
    """An HQA stack's first layer was initialised in a stage of its own."""
    if run.position and any(name.endswith("compressor.borrowed") for name in run.weights):
        run.position["stage"] = max(0, run.position["stage"] - 1)


def tdvae(run: StoredRun) -> None:
    """`model.keep_moved` is now a model that only stored runs have."""
    if run.settings.pop("model.keep_moved", False):
        run.settings["model.name"] += "-moved"


def quantised_pdvae(run: StoredRun) -> None:
    hqa(run)
    tdvae(run)


def baseline(run: StoredRun) -> None:
    """Drop our additions to the ladder, where they are all at their identity."""
    for name in list(run.weights):
        if name == "live" or name.startswith("untangling."):
            del run.weights[name]


def favae(run: StoredRun) -> None:
    """A run with nothing fitted round its ladder is one of today's. Others keep their fits."""
    for key in "model.regroup", "model.condense":
        run.settings.pop(key, None)
    weights = run.weights
    fitted = any(name.startswith(("template.", "code.", "condenser.")) for name in weights)
    scales = weights.get("untangling.scales")
    if not fitted and (scales is None or (weights["live"].all() and (scales == 1).all())):
        baseline(run)
    elif run.manifest.weights_digest is None:
        _start_again(run)
    else:
        _keep_fits(run)


def _keep_fits(run: StoredRun) -> None:
    run.settings["model.name"], weights = "favae-0.1", run.weights
    weights.setdefault("untangling.matrix", torch.eye(len(weights["live"])))
    _rename(run, {"live": "active", "code.chart.": "code.selection.", "code.kinds.": "kinds."})
    if (kept := weights.get("code.selection.kept")) is not None:
        weights["code.scale"] = torch.ones(len(kept), dtype=torch.float64)
