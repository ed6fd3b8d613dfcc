"""How far groups keep their look-alikes to themselves."""

import numpy as np

from seqdis.core.data.sequences import Array

_TINY = 1e-6


def gain(inside: Array, sent: Array, by_chance: Array) -> Array:
    """Return a group's binomial log likelihood ratio, or 0 if it keeps no more than by chance.

    All are shares of the links: those that stay inside the group, those that start in it, and
    those that would stay by chance.
    """
    sent = np.maximum(sent, _TINY**2)
    kept, chance = (np.clip(part / sent, _TINY, 1 - _TINY) for part in (inside, by_chance))
    ratio = kept * np.log(kept / chance) + (1 - kept) * np.log((1 - kept) / (1 - chance))
    return np.where(kept > chance, sent * ratio, 0)


def score(links: Array, by_chance: Array) -> Array:
    """Map tables (..., K, K) to nats for each link: the groups' entropy if no link leaves one."""
    inside, expected = (table.diagonal(0, -2, -1) for table in (links, by_chance))
    return gain(inside, links.sum(-1), expected).sum(-1)
