"""Scores that come from predicting each known factor from the latents: DCI and SAP."""

from collections.abc import Sequence

import numpy as np
from scipy.special import entr
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from seqdis.core.data.sequences import Array
from seqdis.seqvae.disentanglement.labels import KnownFactor
from seqdis.seqvae.disentanglement.mig import mean_gap

_TREES = 20
_MAX_ROWS = 2000
_TEST_SHARE = 0.2


def dci(mean: Array, factors: Sequence[KnownFactor]) -> dict[str, float]:
    """Disentanglement, completeness and informativeness (Eastwood and Williams 2018).

    A random forest predicts each factor. Informativeness is its accuracy, or its R² for a
    continuous factor, on a fifth of the sequences that it did not see.
    """
    importance, skill = zip(*(_forest(mean, factor) for factor in factors), strict=True)
    return {
        "dci_disentanglement": concentration(np.array(importance).T),
        "dci_completeness": concentration(np.array(importance)),
        "dci_informativeness": float(np.mean(skill)),
    }


def concentration(importance: Array) -> float:
    """Average 1 − the normalised entropy of each row, weighted by the row's importance."""
    weights = importance.sum(1)
    if not weights.any():
        return 0.0
    rows = importance[weights > 0] / weights[weights > 0, None]
    spread = entr(rows).sum(1) / np.log(max(importance.shape[1], 2))
    return float(np.average(1 - spread, weights=weights[weights > 0]))


def sap(mean: Array, factors: Sequence[KnownFactor]) -> float:
    """Separated attribute predictability (Kumar et al. 2018).

    One latent at a time predicts a factor: by a line, scored by R², if it is continuous, and
    otherwise by the nearest class mean, scored by balanced accuracy.
    """
    scores = [[_alone(latent[factor.rows], factor) for latent in mean.T] for factor in factors]
    return mean_gap(np.array(scores))


def _forest(mean: Array, factor: KnownFactor) -> tuple[Array, float]:
    order = np.random.default_rng(0).permutation(len(factor.rows))[:_MAX_ROWS]
    test, train = np.split(order, [max(1, round(_TEST_SHARE * len(order)))])
    kind = RandomForestClassifier if factor.values is None else RandomForestRegressor
    target = factor.levels if factor.values is None else factor.values
    # Trees that choose among few latents would spread importance over useless ones.
    forest = kind(_TREES, max_features=None, random_state=0)
    forest.fit(mean[factor.rows[train]], target[train])
    return forest.feature_importances_, max(0, forest.score(mean[factor.rows[test]], target[test]))


def _alone(latent: Array, factor: KnownFactor) -> float:
    if factor.values is not None:
        return float(np.corrcoef(latent, factor.values)[0, 1] ** 2) if np.ptp(latent) else 0.0
    sizes = np.bincount(factor.levels)
    centres = np.bincount(factor.levels, latent) / sizes
    order = centres.argsort()
    nearest = order[np.searchsorted((centres[order][1:] + centres[order][:-1]) / 2, latent)]
    return float(np.mean(np.bincount(factor.levels, nearest == factor.levels) / sizes))
