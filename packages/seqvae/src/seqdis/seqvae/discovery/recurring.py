"""The search for groups that recur at some grain."""

import numpy as np
import scipy

from seqdis.core.data.sequences import Array
from seqdis.seqvae.discovery.grouping import Grouping, k_means
from seqdis.seqvae.discovery.links import Links
from seqdis.seqvae.discovery.moments import Moments
from seqdis.seqvae.discovery.tuning import Tuning


def recurring(
    moments: Moments,
    links: Links,
    grain: int,
    wanted: int | None,
    tuning: Tuning,
    random: np.random.Generator,
) -> Grouping:
    """Start from many small groups of linked blocks, and merge and relabel them in turn."""
    narrowest = min(grain / 4, tuning.narrowest, links.widths.max())
    links = links.only((links.widths <= grain) & (links.widths >= narrowest))
    prior = np.maximum(links.widths, grain / 2) ** -tuning.width_exponent
    block = max(1, grain // moments.spacing // tuning.blocks_in_a_grain)
    blocks = moments.blocks(block)
    count = max(tuning.first_groups, 2 * (wanted or 0))
    count = min(count, blocks[-1] // tuning.blocks_in_a_group)
    places = _walked(moments, links, prior / prior.sum(), blocks, tuning, random)
    groups = k_means(places, min(max(count, wanted or 2), len(places)), random)[blocks]
    found = Grouping(
        moments=moments, links=links, groups=groups, weights=prior, grain=grain, tuning=tuning
    )
    switch = tuning.switch_cost
    found = found.weighed(prior).relabelled(block, switch / 2).weighed(prior)
    for number in range(tuning.merge_rounds):
        if number:
            found = found.merged(switch, tuning.least_gain, wanted)
        elif not wanted:
            found = found.merged(switch, 0)
        found = found.relabelled(block, switch) if found.count > 1 else found
    return found


def _walked(
    moments: Moments,
    links: Links,
    weights: Array,
    blocks: Array,
    tuning: Tuning,
    random: np.random.Generator,
) -> Array:
    """Place blocks near each other if random walks, along links and through time, mix them."""
    size = blocks[-1] + 1
    ends = np.tile(blocks, len(weights)), blocks[links.target].ravel()
    graph = scipy.sparse.csr_array((weights.repeat(len(blocks)), ends), shape=(size, size))
    following = moments.joined[1:][np.diff(blocks) > 0] * len(blocks) / size / 2
    graph += scipy.sparse.diags_array(following, offsets=1, shape=(size, size))
    graph += graph.T
    walk = scipy.sparse.diags_array(1 / graph.sum(1)) @ graph
    places = random.normal(size=(size, tuning.walk_dimensions))
    for _ in range(tuning.walk_steps):
        places = walk @ places
    places -= places.mean(0)
    return places / (np.linalg.norm(places, axis=1, keepdims=True) + 1e-12)
