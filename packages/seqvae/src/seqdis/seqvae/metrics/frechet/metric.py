"""Fréchet distances as in the PDVAE paper: 16 frames of each policy against clips of its class."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from seqdis.core import Evaluation, Findings, InputError, RollsOut, Sequences
from seqdis.core.compute.devices import precise
from seqdis.seqvae.metrics.contexts import HORIZON, VIDEO_CONTEXT, cut_clips
from seqdis.seqvae.metrics.distances import video_tensor
from seqdis.seqvae.metrics.frechet.extractors import Extractor, open_extractor
from seqdis.seqvae.metrics.matching import class_labels, matching

_MAX_FOR_A_CLASS = 512
_MIN_FOR_A_CLASS = 4


@torch.no_grad()
def measure(evaluation: Evaluation) -> Findings:
    """Half of a class's clips are the reference, and the other half are continued.

    The floor is the distance from the reference to what really followed in that other half.
    Scores are means over the classes.
    """
    run = evaluation.run
    if not evaluation.extractors:
        return Findings()
    if run.description.kind != "video" or not isinstance(run.model, RollsOut):
        raise InputError("A Fréchet distance needs a model that generates video.")
    extractors = [open_extractor(name, run.device) for name in dict.fromkeys(evaluation.extractors)]
    scores, counts = defaultdict(list), []
    for clips, policy in _classes(evaluation):
        half = len(clips) // 2
        given = clips.select(range(half, 2 * half))
        continued = run.generate(given, policy=policy, length=HORIZON, context=VIDEO_CONTEXT)
        futures = clips.select(range(2 * half), slice(VIDEO_CONTEXT, None))
        for extractor in extractors:
            real, generated = (
                _features(evaluation, extractor, each) for each in (futures, continued)
            )
            for name, features in real.items():
                reference, followed = features.chunk(2)
                scores[name].append(frechet_distance(generated[name], reference))
                scores[f"{name}_floor"].append(frechet_distance(followed, reference))
        counts.append(half)
    return Findings(
        metrics={name: float(np.mean(each)) for name, each in scores.items()}
        | {"frechet_clips_by_class": counts},
    )


def describe(found: Findings) -> Findings:
    if not (counts := found.metrics.get("frechet_clips_by_class")):
        return Findings()
    sentence = (
        f"Fréchet distances compare {sum(counts)} generated clips with as many real ones. "
        "Each floor is what real clips score. Compare only scores of one name and count."
    )
    return Findings(summary=(sentence,))


def _classes(evaluation: Evaluation) -> Iterator[tuple[Sequences, int | None]]:
    """Yield each class's clips, shuffled, and its policy. None keeps that of the context."""
    sequences, labels = evaluation.sequences, class_labels(evaluation.sequences)
    labels = np.zeros(len(sequences)) if labels is None else labels
    paired, length = evaluation.shared(matching), VIDEO_CONTEXT + HORIZON
    for index, label in enumerate(np.unique(labels)):
        clips = cut_clips(sequences, length, _MAX_FOR_A_CLASS, among=labels == label)[0]
        if len(clips) < _MIN_FOR_A_CLASS:
            raise InputError(
                f"A Fréchet distance needs {_MIN_FOR_A_CLASS} clips of {length} frames in each "
                f"class, but one has {len(clips)}."
            )
        order = np.random.default_rng(0).permutation(len(clips))
        yield clips.select(order), paired.policy_of.get(index) if paired else None


def _features(evaluation: Evaluation, extractor: Extractor, clips: Sequences) -> dict[str, Tensor]:
    frames = video_tensor(evaluation, clips).expand(-1, -1, 3, -1, -1)
    features = torch.cat([extractor.features(part).float().cpu() for part in frames.split(4)])
    if features.ndim == 2:
        return {str(extractor.clip_score): features}
    # A network of single frames sees a clip as its mean feature and its mean change of feature.
    pooled = torch.cat([features.mean(1), features.diff(dim=1).abs().mean(1)], 1)
    named = (extractor.frame_score, features.flatten(0, 1)), (extractor.clip_score, pooled)
    return {name: each for name, each in named if name}


def frechet_distance(first: Tensor, second: Tensor) -> float:
    """Return ‖μ₁ − μ₂‖² + tr(Σ₁ + Σ₂ − 2·(Σ₁Σ₂)^½) for the samples (N, D) and (M, D)."""
    first, second = precise(first), precise(second)
    one, other = _covariance_factor(first), _covariance_factor(second)
    # The eigenvalues of Σ₁Σ₂ are the squared singular values of this product.
    cross = torch.linalg.svdvals(one @ other.T).sum()
    apart = (first.mean(0) - second.mean(0)).square().sum()
    return max(0.0, (apart + one.square().sum() + other.square().sum() - 2 * cross).item())


def _covariance_factor(samples: Tensor) -> Tensor:
    """Return R with RᵀR = Σ. It is exact even where there are fewer samples than features."""
    centred = (samples - samples.mean(0)) / (len(samples) - 1) ** 0.5
    return torch.linalg.qr(centred, mode="r").R
