"""Fitting style: a linear Gaussian factor model of the bouts' summary statistics."""

import numpy as np

from seqdis.core.data.sequences import Array, even_sample
from seqdis.seqvae.policies.scaling import Scaling, Weighting, seen_steps
from seqdis.seqvae.policies.style.latents import BoutSample
from seqdis.seqvae.policies.style.style import Style, project
from seqdis.seqvae.policies.style.summaries import Bouts, Summaries, measure

# More features are reduced to this many principal components.
_MAX_COMPONENTS = 16
_MAX_BOUTS = 4096
# The widest window is this quantile of bout length, weighted by time, within these limits.
_WIDTH_QUANTILE, _WIDTHS = 0.3, (8, 128)
_NARROWEST = 2
# Each narrower window has this share of the steps.
_NARROWING = 2**-0.5
_WINDOWS_IN_A_BOUT = 4


def fit_style(
    features: Array, lengths: Array, path: Array, policies: int, most: int, weighting: Weighting
) -> Style | None:
    """Return up to `most` reliable latents of the features (S, F) under `path`, or None."""
    bouts = Bouts.of(path, seen_steps(features), lengths)
    bouts = bouts.only((bouts.policy >= 0) & (bouts.lengths >= _NARROWEST))
    bouts = bouts.only(even_sample(len(bouts.first), _MAX_BOUTS))
    if not (bouts.lengths >= _WIDTHS[0]).any():
        return None
    usual = np.quantile(
        bouts.lengths, _WIDTH_QUANTILE, weights=bouts.lengths, method="inverted_cdf"
    )
    width = int(np.clip(usual, *_WIDTHS))
    # A level and a size are styles, so nothing counts as drift or as a spike.
    scaling = Scaling.fit(features, lengths, weighting, channels=_MAX_COMPONENTS, robust=False)
    values, long = scaling(features, lengths), bouts.only(bouts.lengths >= width)
    sample = _sample(values, long, width, policies)
    if not (latents := sample.latents()):
        return None
    nats = np.array([-np.log1p(-each.reliability) @ sample.members.sum(1) for each in latents])
    kept = [latents[place] for place in np.sort(np.argsort(-nats, kind="stable")[:most])]
    readout = np.stack([each.readout for each in kept], -1)
    variance = 1 - np.stack([each.reliability for each in kept], -1)
    widths = np.unique((width * _NARROWING ** np.arange(2 * width.bit_length())).round())
    widths = widths[widths >= _NARROWEST].astype(int)
    centres = _centres(values, bouts, widths, policies)
    whole = project(sample.whole, readout, long.policy)
    narrower = (
        _calibrated(values, long, *pair, readout, whole)
        for pair in zip(widths[:-1], centres, strict=False)
    )
    gains, residual = map(
        np.stack, zip(*narrower, (np.eye(len(kept)), variance[0] * 0), strict=True)
    )
    return Style(
        scaling=scaling,
        summaries=np.array([each.summary for each in kept]),
        widths=widths,
        centres=centres,
        readout=readout,
        gains=gains,
        log_std=np.log(np.minimum(variance + residual[:, None] * (1 - variance), 1)) / 2,
    )


def _sample(values: Array, bouts: Bouts, width: int, policies: int) -> BoutSample:
    def centred(first: Array, lengths: Array, width: int) -> Array:
        summaries = measure(values, first, lengths, width)
        return summaries - _means(summaries, bouts.policy, policies)[bouts.policy]

    half = bouts.lengths // 2
    return BoutSample(
        whole=centred(bouts.first, bouts.lengths, width),
        halves=np.stack([centred(bouts.first + skip, half, width // 2) for skip in (0, half)]),
        members=np.eye(policies)[:, bouts.policy],
        columns=Summaries.columns(values.shape[1]),
    )


def _centres(values: Array, bouts: Bouts, widths: Array, policies: int) -> Array:
    """Return (W, K, D). A policy with no bout that long keeps what narrower windows showed."""
    centres: list[Array] = []
    for width in widths:
        own = bouts.only(bouts.lengths >= width)
        # The middle of a long bout is enough.
        lengths = np.minimum(own.lengths, _WINDOWS_IN_A_BOUT * widths[-1])
        summaries = measure(values, own.first + (own.lengths - lengths) // 2, lengths, width)
        known = np.isin(np.arange(policies), own.policy)[:, None]
        otherwise = centres[-1] if centres else summaries.mean(0)
        centres.append(np.where(known, _means(summaries, own.policy, policies), otherwise))
    return np.stack(centres)


def _calibrated(
    values: Array, bouts: Bouts, width: int, centres: Array, readout: Array, whole: Array
) -> tuple[Array, Array]:
    """Regress the latents of whole bouts on single windows. Return gains and residual shares."""
    shares = np.linspace(0, 1, _WINDOWS_IN_A_BOUT)[:, None]
    first = (bouts.first + shares * (bouts.lengths - width)).astype(int).ravel()
    policy, whole = np.tile(bouts.policy, len(shares)), np.tile(whole, (len(shares), 1))
    summaries = measure(values, first, np.full(len(first), width), width)
    seen = project(summaries - centres[policy], readout, policy)
    gain = np.linalg.solve(seen.T @ seen + np.eye(seen.shape[1]), seen.T @ whole)
    return gain, np.square(whole - seen @ gain).sum(0) / np.square(whole).sum(0)


def _means(summaries: Array, policy: Array, policies: int) -> Array:
    members = np.eye(policies)[:, policy]
    return members @ summaries / np.maximum(members.sum(1, keepdims=True), 1)
