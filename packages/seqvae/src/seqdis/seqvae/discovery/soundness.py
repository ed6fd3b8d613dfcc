"""Telling policies from what only looks like them: chance, and the phases of one cycle."""

import numpy as np
import scipy

from seqdis.core.data.sequences import Array, count_within
from seqdis.seqvae.discovery.grouping import Grouping
from seqdis.seqvae.discovery.views import View


def is_sound(found: Grouping) -> bool:
    tuning = found.tuning
    if found.count < 2 or _evidence(found) < tuning.least_evidence:
        return False
    if found.fills_stretches:
        return True
    if (phase := _phase(found)) > tuning.most_phase:
        return False
    if _clockwork(found.groups) <= tuning.most_clockwork:
        return True
    # States can follow a timetable. Then they are beyond doubt, or steady between sudden changes.
    plain = found.purity >= tuning.least_purity and phase <= tuning.most_phase / tuning.places
    return plain or _suddenness(found) * (1 - 2 * phase) >= tuning.least_suddenness


def is_plain(found: Grouping) -> bool:
    """Whether the groups are distinct states, and not the slices of an unbroken range."""
    tuning = found.tuning
    pure = found.purity >= tuning.tile_purity
    return found.search == "separate" or (pure and _suddenness(found) >= tuning.least_suddenness)


def _evidence(found: Grouping) -> float:
    """Return the nats of a typical bout, counting one link for each width of its view."""
    # The geometric mean, for a few moments of chance leave very long bouts between them.
    sizes = np.bincount(found.moments.bouts(found.groups))
    return (
        found.score
        * found.moments.spacing
        * scipy.stats.gmean(sizes)
        * float(found.weights @ (1 / found.links.widths))
    )


def _phase(found: Grouping) -> float:
    """Return the share of look-alikes, above chance, that stand at the same place in their bouts.

    Within a policy any moment is like any other. Within a phase, the start is like other starts.
    """
    groups, moments, tuning = found.groups, found.moments, found.tuning
    sizes = np.bincount(moments.bouts(groups))
    step = (count_within(sizes) + 0.5) * moments.spacing
    length = sizes.repeat(sizes) * moments.spacing
    alike, compared = np.zeros((2, len(groups)))
    for target, width in zip(found.links.target, found.links.widths, strict=True):
        place = np.floor(tuning.places * (step - width / 2) / np.maximum(length - width, 1))
        long = length >= tuning.windows_in_a_bout * width
        inside = (place >= 0) & (place < tuning.places) & long
        # A short window shows little of the phase.
        weight = width * (inside & inside[target] & (groups == groups[target]))
        alike, compared = alike + weight * (place == place[target]), compared + weight
    share = (np.bincount(groups, alike) + 1e-9) / (np.bincount(groups, compared) + 1e-9)
    excess = np.maximum(tuning.places * share - 1, 0) / (tuning.places - 1)
    return float(np.average(excess, weights=np.bincount(groups)))


def _clockwork(groups: Array) -> float:
    """Return how far the autocorrelation of the labels comes back after it has fallen."""
    members = np.eye(groups.max() + 1)[groups]
    members -= members.mean(0)
    echo = scipy.signal.fftconvolve(members, members[::-1], axes=0).sum(1)[len(groups) - 1 :]
    echo = echo[: max(1, len(groups) // 4)] / echo[0]
    return float(np.max(echo - np.maximum(np.minimum.accumulate(echo), 0)))


def _suddenness(found: Grouping) -> float:
    """Return how much more changes from one bout's end to the next one's start than within it."""
    moments, tuning = found.moments, found.tuning
    sizes = np.bincount(moments.bouts(found.groups))
    stop = moments.at[sizes.cumsum() - 1] + 1
    first = moments.at[sizes.cumsum() - sizes]
    width = int(np.median((stop - first).repeat(sizes))) // tuning.windows_in_a_bout
    long = stop - first >= 2 * width
    if (
        width < tuning.narrowest
        or long.sum() < 2
        or sizes[long].sum() < tuning.sudden_share * sizes.sum()
    ):
        return 0.0
    view, margin = View("spectrum", width), width // 2 + width // 4
    early, late = (
        view.describe(moments.tracks, at[long], 0) for at in (first + margin, stop - margin)
    )
    across, within = early[1:] - late[:-1], late - early
    return float(
        np.median(np.linalg.norm(across, axis=1))
        / (np.median(np.linalg.norm(within, axis=1)) + 1e-9)
    )
