"""How far runs agree on the same sequences. Entangled codes differ by seed; good ones do not."""

from collections.abc import Sequence

import numpy as np

from seqdis.core.data.sequences import Array


def agreement_with_peers(codes: Array, peers: Sequence[Array]) -> float | None:
    """Return the median agreement, or None with nothing to compare.

    Codes are the active factors (N, A), or the policies (N,), of the same N sequences.
    """
    compare = factor_agreement if codes.ndim == 2 else policy_agreement
    alike = [peer for peer in peers if (peer.ndim, len(peer)) == (codes.ndim, len(codes))]
    return float(np.median([compare(codes, peer) for peer in alike])) if alike else None


def factor_agreement(first: Array, second: Array) -> float:
    """UDR's score: 1 if each latent follows one of the other's, by rank, and no second one."""
    if not first.size or not second.size:
        return 0.0
    similar = np.abs(_unit_ranks(first).T @ _unit_ranks(second))
    sharpness = [similar.max(axis) ** 2 / similar.sum(axis).clip(1e-12) for axis in (0, 1)]
    return float(np.concatenate(sharpness).mean())


def policy_agreement(first: Array, second: Array) -> float:
    """The adjusted Rand index, but 0 where both put everything in one policy."""
    from sklearn.metrics import adjusted_rand_score

    return float(adjusted_rand_score(first, second)) if np.ptp(first) or np.ptp(second) else 0.0


def _unit_ranks(codes: Array) -> Array:
    """Rank each column, with ties at their mean rank, then centre it and scale it to length 1."""
    from scipy.stats import rankdata

    ranks = rankdata(codes, axis=0) - (len(codes) + 1) / 2
    return ranks / np.linalg.norm(ranks, axis=0).clip(1e-12)
