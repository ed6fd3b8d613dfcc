"""From features to policies: link look-alikes, group them at every grain, and choose one grain."""

import math

import numpy as np
import torch
from attrs import evolve, frozen

from seqdis.core import InputError
from seqdis.core.data.sequences import Array
from seqdis.seqvae.discovery.choice import Request, search
from seqdis.seqvae.discovery.forecast import Lagged
from seqdis.seqvae.discovery.links import Links
from seqdis.seqvae.discovery.moments import Moments
from seqdis.seqvae.discovery.paths import likeliest_path
from seqdis.seqvae.discovery.polish import polished
from seqdis.seqvae.discovery.relative_phase import without_chance_phases
from seqdis.seqvae.discovery.rule import Rule
from seqdis.seqvae.discovery.scaling import Scaling
from seqdis.seqvae.discovery.skimming import BULK
from seqdis.seqvae.discovery.soundness import is_plain
from seqdis.seqvae.discovery.tiles import Tiles
from seqdis.seqvae.discovery.tracks import unseen

_BISECTIONS = 12


@frozen(kw_only=True, eq=False)
class Discovery:
    """The rule, and the G groupings that were sound, of which it was made from one.

    Attributes:
        grains: (G, 3) for each its number of policies, its mean bout in steps, and its score.
        groupings: (G, N) the group of each of the rule's moments.
        chosen: The index of the rule's own, or −1 if it has one policy or is not sound.
        bout_length: The mean steps of a bout under the rule's own.
        switches: Whether policies commonly change within a stretch.
    """

    rule: Rule
    grains: Array
    groupings: Array
    chosen: int
    bout_length: float
    switches: bool


def discover(
    features: Array,
    lengths: Array,
    recordings: Array,
    request: Request,
    seed: int,
    among: Array | bool = True,
) -> Discovery:
    """Find the policies of stretches, given their features (S, F), in which NaN is missing.

    `lengths` and `recordings` say how long each stretch is, and which recording it is from.
    Policies are sought only `among` the steps that this mask (S,) chooses.
    """
    tuning, random = request.tuning, np.random.default_rng(seed)
    seen = np.asarray(~unseen(features) & among)
    if seen.sum() < 2:
        raise InputError("The training data has no two steps with features to learn from.")
    scaling = Scaling.of(features, lengths, request.groups, request.weights, tuning)
    moments = Moments.of(scaling(features, lengths), seen, recordings, tuning, random)
    found, sound = search(moments, Links.of(moments, tuning, random), request, random)
    chosen = sound.index(found) if found in sound else -1
    lagged = Lagged.of(moments.tracks, moments.at, tuning.forecast_lags)
    if request.usual_duration and found.count > 1 and not is_plain(found):
        count = max(one.count for one in [found, *sound])
        width = round(request.duration or request.usual_duration)
        tiles = Tiles.of(moments, count, width, tuning, random)
        untold = Rule.of(evolve(found, groups=np.zeros_like(found.groups)), scaling, lagged)
        found = evolve(found, groups=tiles.costs(moments.tracks, moments.at).argmin(1))
        rule = untold.tiled(tiles, found)
    else:
        if found.search == "recurring" and not request.policies:
            found = without_chance_phases(found)
        found = polished(found, lagged, request.policies)
        rule = Rule.of(found, scaling, lagged)
    if request.duration and rule.policies > 1:
        rule = _lasting_for(request.duration, rule, moments)
    return Discovery(
        rule=evolve(rule, hurries=len(features) >= BULK),
        grains=np.array([(one.count, one.bout_length, one.score) for one in sound]).reshape(-1, 3),
        groupings=np.array([one.groups for one in sound], np.uint8).reshape(-1, len(moments)),
        chosen=chosen,
        bout_length=request.duration or found.bout_length,
        switches=found.switches,
    )


def _lasting_for(duration: float, rule: Rule, moments: Moments) -> Rule:
    """Evidence overrules a prior duration, so a change is priced by the bouts that it gives."""
    lengths = moments.tracks.lengths
    costs = torch.from_numpy(rule.costs_of(moments.tracks))[None]
    within = torch.ones(costs.shape[1] - 1, dtype=torch.bool)
    within[lengths.cumsum()[:-1] - 1] = False
    cheap, dear = math.log(0.01), math.log(20 * duration)
    for _ in range(_BISECTIONS):
        middle = (cheap + dear) / 2
        changes = (likeliest_path(costs, math.exp(middle))[0].diff() != 0) & within
        too_short = changes.sum() * duration > within.sum()
        cheap, dear = (middle, dear) if too_short else (cheap, middle)
    return evolve(rule, switch=math.exp(dear))
