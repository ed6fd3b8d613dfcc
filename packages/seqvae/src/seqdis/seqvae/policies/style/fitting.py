"""From labelled steps to their styles."""

import numpy as np

from seqdis.core.data.even_sample import even_sample
from seqdis.core.data.sequences import Array
from seqdis.seqvae.policies.scaling import Scaling, Weighting, seen_steps
from seqdis.seqvae.policies.style.bouts import Bouts
from seqdis.seqvae.policies.style.latents import Sample
from seqdis.seqvae.policies.style.style import Style, read
from seqdis.seqvae.policies.style.traits import Traits, measure
from seqdis.seqvae.policies.style.tuning import Tuning

_NARROWEST = 2
# Each narrower window has this share of the steps.
_NARROWING = 2**-0.5
_WINDOWS_IN_A_BOUT = 4


def fit_style(
    features: Array, lengths: Array, path: Array, policies: int, most: int, weighting: Weighting
) -> Style | None:
    """Return at most `most` latents of the features (S, F) under `path`, or None if none lasts."""
    tuning = Tuning()
    bouts = Bouts.of(path, seen_steps(features), lengths)
    bouts = bouts.only((bouts.policy >= 0) & (bouts.lengths >= _NARROWEST))
    bouts = bouts.only(even_sample(len(bouts.first), tuning.most_bouts))
    if not (bouts.lengths >= tuning.widths[0]).any():
        return None
    usual = np.quantile(bouts.lengths, tuning.shorter, weights=bouts.lengths, method="inverted_cdf")
    width = int(np.clip(usual, *tuning.widths))
    # A level and a size are styles, so nothing counts as drift or as a spike.
    scaling = Scaling.fit(features, lengths, weighting, channels=tuning.channels, robust=False)
    values, long = scaling(features, lengths), bouts.only(bouts.lengths >= width)
    sample = _sample(values, long, width, policies, tuning)
    if not (latents := sample.latents()):
        return None
    nats = np.array([-np.log1p(-each.reliability) @ sample.members.sum(1) for each in latents])
    kept = [latents[place] for place in np.sort(np.argsort(-nats, kind="stable")[:most])]
    readout = np.stack([each.readout for each in kept], -1)
    doubt = 1 - np.stack([each.reliability for each in kept], -1)
    widths = np.unique((width * _NARROWING ** np.arange(2 * width.bit_length())).round())
    widths = widths[widths >= _NARROWEST].astype(int)
    centres = _centres(values, bouts, widths, policies)
    whole = read(sample.whole, readout, long.policy)
    narrower = (
        _calibrated(values, long, *pair, readout, whole)
        for pair in zip(widths[:-1], centres, strict=False)
    )
    gains, missed = map(np.stack, zip(*narrower, (np.eye(len(kept)), doubt[0] * 0), strict=True))
    return Style(
        scaling=scaling,
        traits=np.array([each.trait for each in kept]),
        widths=widths,
        centres=centres,
        readout=readout,
        gains=gains,
        log_std=np.log(np.minimum(doubt + missed[:, None] * (1 - doubt), 1)) / 2,
    )


def _sample(values: Array, bouts: Bouts, width: int, policies: int, tuning: Tuning) -> Sample:
    def unusual(first: Array, lengths: Array, width: int) -> Array:
        traits = measure(values, first, lengths, width)
        return traits - _means(traits, bouts.policy, policies)[bouts.policy]

    half = bouts.lengths // 2
    return Sample(
        whole=unusual(bouts.first, bouts.lengths, width),
        halves=np.stack([unusual(bouts.first + skip, half, width // 2) for skip in (0, half)]),
        members=np.eye(policies)[:, bouts.policy],
        columns=Traits.columns(values.shape[1]),
        tuning=tuning,
    )


def _centres(values: Array, bouts: Bouts, widths: Array, policies: int) -> Array:
    """Return (W, K, D). A policy with no bout that long keeps what narrower windows showed."""
    centres: list[Array] = []
    for width in widths:
        own = bouts.only(bouts.lengths >= width)
        # The middle of a long bout is enough.
        lengths = np.minimum(own.lengths, _WINDOWS_IN_A_BOUT * widths[-1])
        traits = measure(values, own.first + (own.lengths - lengths) // 2, lengths, width)
        known = np.isin(np.arange(policies), own.policy)[:, None]
        otherwise = centres[-1] if centres else traits.mean(0)
        centres.append(np.where(known, _means(traits, own.policy, policies), otherwise))
    return np.stack(centres)


def _calibrated(
    values: Array, bouts: Bouts, width: int, centres: Array, readout: Array, whole: Array
) -> tuple[Array, Array]:
    """Regress the latents of whole bouts on single windows. Return that, and the shares missed."""
    shares = np.linspace(0, 1, _WINDOWS_IN_A_BOUT)[:, None]
    first = (bouts.first + shares * (bouts.lengths - width)).astype(int).ravel()
    policy, whole = np.tile(bouts.policy, len(shares)), np.tile(whole, (len(shares), 1))
    traits = measure(values, first, np.full(len(first), width), width)
    seen = read(traits - centres[policy], readout, policy)
    gain = np.linalg.solve(seen.T @ seen + np.eye(seen.shape[1]), seen.T @ whole)
    return gain, np.square(whole - seen @ gain).sum(0) / np.square(whole).sum(0)


def _means(traits: Array, policy: Array, policies: int) -> Array:
    members = np.eye(policies)[:, policy]
    return members @ traits / np.maximum(members.sum(1, keepdims=True), 1)
