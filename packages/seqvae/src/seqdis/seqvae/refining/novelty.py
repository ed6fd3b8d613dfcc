"""Which unlabelled steps resemble no example."""

import numpy as np

from seqdis.core.data.sequences import Array
from seqdis.seqvae.discovery.neighbours import Points
from seqdis.seqvae.refining.classifier import Classifier, Shown
from seqdis.seqvae.refining.tuning import RefineTuning

_LEVELS = np.linspace(0, 0.99, 100)


def unlike_examples(shown: Shown, unlabelled: Array, tuning: RefineTuning) -> Array:
    """Return (U,): the steps less like the examples than held-out examples commonly are.

    If the examples cover all that happens, both kinds are as alike, and none is returned.
    """
    if not (folds := shown.folds(tuning.folds)):
        return np.zeros(len(unlabelled), bool)
    background = unlabelled[::2]
    held_out, likeness = np.full(len(shown.name), np.nan), np.zeros(len(unlabelled))
    for fold in folds:
        own = shown.only(~fold)
        evenly = np.full(len(background), own.weights.sum() / len(background))
        classifier = Classifier.fitted(
            np.r_[own.inputs, background],
            np.r_[own.name + 1, np.zeros(len(background), int)],
            np.r_[own.weights, evenly],
            tuning.background_freedom,
        )
        held_out[fold] = _log_odds(classifier(shown.inputs[fold]))
        likeness += _log_odds(classifier(unlabelled)) / len(folds)
    tested = np.any(folds, 0)
    bars = np.quantile(likeness, _LEVELS)
    lost = np.average(held_out[tested, None] < bars, 0, shown.weights[tested])
    margin = tuning.excess_margin / np.sqrt(len(np.unique(shown.bout[tested])))
    excess = _LEVELS - tuning.least_excess * lost - margin
    return (likeness < bars[excess.argmax()]) & (excess.max() > 0)


def in_unshown_policies(
    shown: Array, cover: Array, looks: Array, policy: Array, tuning: RefineTuning
) -> Array:
    """Return (U,): the steps of policies that hold no example, and lie apart from all of them.

    Args:
        shown: The looks of the examples' steps.
        cover: (K,) how many examples each discovered policy holds, in parts of bouts.
        looks: (U, D) of unlabelled steps, whose discovered policies are `policy`.
    """
    distance = np.sqrt(np.maximum(Points(shown).nearest(looks)[1], 0))
    covered = (cover >= min(tuning.least_cover, cover.max()))[policy]
    usual = np.median(distance[covered]) if covered.any() else 0
    apart = [
        one
        for one in np.unique(policy[~covered])
        if np.median(distance[policy == one]) > tuning.least_distance * usual
    ]
    return np.isin(policy, apart)


def _log_odds(probability: Array) -> Array:
    return np.log(probability[:, 1:].sum(1) + 1e-9) - np.log(probability[:, 0] + 1e-9)
