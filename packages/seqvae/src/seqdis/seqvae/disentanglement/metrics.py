"""The registered metrics of a model with factors."""

from itertools import pairwise

import numpy as np
import torch

from seqdis.core import EncodesFactors, Evaluation, Factors, Findings, Sequences
from seqdis.core.blocks import Gaussian
from seqdis.core.data.sequences import Array
from seqdis.core.inference import factors
from seqdis.core.inference.reconstruction import reconstruct
from seqdis.seqvae.disentanglement.labels import known_factors

_MIN_COMPARED = 3
_MIN_EXPLAINED = 0.05


def latents(evaluation: Evaluation) -> Findings:
    """How many latents are in use, and how much each carries."""
    model = evaluation.run.model
    if not isinstance(model, EncodesFactors):
        return Findings()
    codes = evaluation.shared(_encode)
    kl = Gaussian(torch.tensor(codes.mean), torch.tensor(codes.log_std)).kl().mean(0).tolist()
    rungs = model.rungs if isinstance(model, factors.HasRungs) else (len(kl),)
    active = np.flatnonzero(codes.active).tolist()
    return Findings(
        metrics={
            "active_latents": len(active),
            "kl_by_rung": [sum(kl[a:b]) for a, b in pairwise(np.cumsum([0, *rungs]))],
        },
        details={"active": active, "kl_by_latent": kl, "rungs": list(rungs)},
    )


def reconstruction(evaluation: Evaluation) -> Findings:
    """The squared error in the data's units, summed over a sequence. Video counts from 0 to 1."""
    run, sequences = evaluation.run, evaluation.sequences
    if not isinstance(run.model, EncodesFactors):
        return Findings()
    pieces = factors.pieces_of(run.model, sequences)
    decoded = reconstruct(run.model, pieces, run.description, run.device)
    pairs = zip(pieces.arrays(), decoded.arrays(), strict=True)
    errors = np.sum([_squares(_floats(true) - _floats(made)) for true, made in pairs], 0)
    findings = Findings(metrics={"reconstruction_error": float(errors.sum() / len(pieces))})
    # Channels count alike here, as they do in training, whatever their units.
    weights = np.array(run.description.scale or 1.0) ** -2
    baseline = (weights * _error_of_mean(pieces)).sum()
    if len(pieces) < _MIN_COMPARED or baseline < 1e-12:
        return findings
    explained = float(1 - (weights * errors).sum() / baseline)
    return findings | Findings(metrics={"explained_variance": explained})


def disentanglement(evaluation: Evaluation) -> Findings:
    """Everything that `score` reports, against the labels of the data."""
    model = evaluation.run.model
    if not isinstance(model, EncodesFactors) or evaluation.sequences.labels is None:
        return Findings()
    from seqdis.seqvae.disentanglement.scoring import score  # scikit-learn is slow to import

    sequences = evaluation.sequences
    labels = evaluation.sequences.labels[factors.coded_part(model, sequences).owners]
    known = known_factors(labels)
    if not any(factor.varies for factor in known):
        return Findings(details={"constant_factors": [factor.name for factor in known]})
    codes = evaluation.shared(_encode)
    return score(
        codes.mean, labels, codes.log_std, names=sequences.label_names
    ).without_descriptions()


def _encode(evaluation: Evaluation) -> Factors:
    run = evaluation.run
    assert isinstance(run.model, EncodesFactors)
    return factors.encode(run.model, evaluation.sequences, run.description, run.device)


def _floats(steps: Array) -> Array:
    """Return (T, values) in the units of the error."""
    bytes_of_video = steps.ndim > 2 and steps.dtype == np.uint8
    return steps.astype(float) / (255 if bytes_of_video else 1)


def _squares(differences: Array) -> Array:
    """Sum over all but the channels of a series."""
    return np.nansum(differences**2, 0 if differences.ndim == 2 else None)


def _error_of_mean(sequences: Sequences) -> Array:
    """Return the error of one average sequence, stretched to each length."""
    longest = int(sequences.lengths.max())

    def places(steps: Array) -> Array:
        return np.linspace(0, longest - 1, len(steps)).round().astype(int)

    total, count = np.zeros((2, longest, *sequences.values.shape[1:]))
    for steps in sequences.arrays():
        total[places(steps)] += np.nan_to_num(_floats(steps))
        count[places(steps)] += ~np.isnan(steps)
    mean = total / count.clip(1)
    return np.sum([_squares(_floats(each) - mean[places(each)]) for each in sequences.arrays()], 0)


def describe_latents(found: Findings) -> Findings:
    if (active := found.details.get("active")) is None:
        return Findings()
    if not active:
        dead = "Every latent is dead: the code is the same for all sequences. Train for longer."
        return Findings(warnings=(dead,))
    names, count = ", ".join(f"z_{one}" for one in active), len(found.details["kl_by_latent"])
    return Findings(summary=(f"{len(active)} of {count} latents are active: {names}.",))


def describe_reconstruction(found: Findings) -> Findings:
    if (explained := found.metrics.get("explained_variance")) is None:
        return Findings()
    warning = (
        "The reconstructions are no better than the average sequence, so the factors tell "
        "little. Train for longer or on more sequences, or lower model.beta."
    )
    return Findings(
        summary=(f"The factors explain {max(explained, 0):.1%} of how the sequences differ.",),
        warnings=(warning,) if explained < _MIN_EXPLAINED else (),
    )
