"""The migrations of the papers' models from format 1 to format 2."""

from seqdis.core import StoredRun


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
    """The time-convolution autoencoder held our recipe's additions, all at their identity."""
    for name in list(run.weights):
        if name == "live" or name.startswith("untangling."):
            del run.weights[name]
