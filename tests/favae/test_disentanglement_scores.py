from itertools import product

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.stats import entropy, norm
from sklearn.metrics import mutual_info_score

from seqdis.core import InputError
from seqdis.core.inference.factors import active_latents
from seqdis.seqvae.disentanglement import score, score_policies
from seqdis.seqvae.disentanglement.predictors import concentration

LABELS = np.array(list(product(range(4), range(2), range(10))))[:, :2]
SHARP = np.full(LABELS.shape, -4.0)


def test_information_equals_numerical_integration():
    def density(z):
        return (norm.pdf(z, 0, 0.8) + norm.pdf(z, 1, 0.8)) / 2

    mixture = quad(lambda z: -density(z) * np.log(density(z)), -8, 9)[0]
    expected = (mixture - norm(0, 0.8).entropy()) / np.log(2)
    findings = score(LABELS[:, 1:], LABELS[:, 1], np.full((80, 1), np.log(0.8)))
    assert findings.metrics["mig"] == pytest.approx(expected, abs=1e-3)


def test_binned_gap_equals_the_recipe_of_disentanglement_lib():
    mean = np.random.default_rng(0).normal(size=(80, 3)) + LABELS @ [[1, 0.3, 0], [0, 2, 0.5]]
    bins = [np.digitize(z, np.histogram(z, 20)[1][:-1]) for z in mean.T]
    gaps = [
        np.diff(sorted(mutual_info_score(v, z) for z in bins))[-1] / entropy(np.bincount(v))
        for v in LABELS.T
    ]
    metrics = score(mean, LABELS).metrics
    assert metrics["mig_binned"] == pytest.approx(np.mean(gaps))
    assert metrics["mig"] is None


def test_a_perfect_code_scores_one():
    findings = score(LABELS[:, ::-1], LABELS, SHARP, names=["size", "side"])
    names = "mig", "mig_binned", "dci_disentanglement", "dci_completeness", "dci_informativeness"
    assert [findings.metrics[name] for name in names] == pytest.approx([1] * 5)
    # The other latent scores chance: a quarter for size, and a half for side.
    assert findings.metrics["sap"] == pytest.approx(1 - (0.25 + 0.5) / 2)
    assert findings.details["best_latent"] == [1, 0]
    assert not findings.warnings


def test_a_copied_latent_closes_the_gap_of_its_factor():
    assert score(LABELS[:, [0, 0, 1]], LABELS, SHARP[:, [0, 0, 1]]).metrics["mig"] == pytest.approx(
        0.5
    )


def test_a_packed_code_has_a_high_mig_and_a_warning():
    findings = score(LABELS @ [[2, 0], [1, 0]], LABELS, SHARP, names=["size", "side"])
    assert findings.metrics["mig"] == pytest.approx(1)
    assert findings.details["packed"]
    assert findings.metrics["separate_factors"] == 0
    assert "size and side" in findings.warnings[0]
    assert "all factors" in findings.warnings[0]


@pytest.mark.parametrize("held", [1, 2])
def test_a_latent_that_tells_nothing_of_a_factor_does_not_pack_it(held):
    labels = np.array(list(product(range(2), repeat=3)) * 4)
    codes = np.c_[labels[:, :held] @ [1, 2][:held], np.zeros(len(labels))]
    findings = score(codes, labels)
    assert findings.details["best_latent"] == [0, 0, 0]
    assert not findings.details["packed"]
    assert "all factors" not in " ".join(findings.warnings)
    assert findings.warnings[-1].endswith("factor_2.")


def test_partial_packing_is_told_from_packing():
    labels = np.array(list(product(range(2), repeat=3)) * 4)
    findings = score(labels @ [[2, 0], [1, 0], [0, 1]], labels)
    assert not findings.details["packed"]
    assert findings.metrics["separate_factors"] == 1
    assert "factor_0 and factor_1" in findings.warnings[0]


def test_concentration_by_hand():
    assert concentration(np.array([[3.0, 0], [0.5, 0.5], [0, 0]])) == pytest.approx(0.75)


def test_continuous_factors():
    factors = np.random.default_rng(0).normal(size=(600, 2))
    mixed = factors @ np.array([[0.8, -0.6], [0.6, 0.8]])
    assert score(mixed, factors).metrics["sap"] == pytest.approx(0.8**2 - 0.6**2, abs=0.05)
    assert score(factors, factors).metrics["mig_binned"] > 0.6
    assert score(mixed, factors).metrics["mig_binned"] < 0.15


def test_constant_factors_and_missing_labels_are_left_out():
    labels = np.c_[LABELS, np.ones(80)]
    labels[::10, 0] = np.nan
    findings = score(LABELS, labels, SHARP)
    assert findings.metrics["mig"] == pytest.approx(1)
    assert "factor_2 is constant" in findings.summary[-1]


@pytest.mark.parametrize(
    ("mean", "labels", "log_std", "message"),
    [
        (LABELS, LABELS[1:], None, "labels has shape"),
        (LABELS, LABELS * 0, None, "No column of labels varies"),
        (LABELS + np.nan, LABELS, None, "NaN or infinity in row 0"),
        (LABELS[:, 0], LABELS, None, r"must be \(N, Z\)"),
        (LABELS, LABELS, SHARP[:, :1], "log_std has shape"),
    ],
)
def test_refusals(mean, labels, log_std, message):
    with pytest.raises(InputError, match=message):
        score(mean, labels, log_std)


def test_a_latent_that_is_only_shifted_is_not_active():
    mean = np.c_[LABELS[:, 0], np.full(80, 3.0), LABELS[:, 1] / 100]
    assert active_latents(mean, np.zeros((80, 3))).tolist() == [True, False, False]


def test_policy_accuracy_is_after_the_best_matching():
    metrics = score_policies([7, 7, 7, 2, 2, 5], ["a", "a", "b", "b", "b", "b"]).metrics
    assert metrics["policy_accuracy"] == pytest.approx(4 / 6)
