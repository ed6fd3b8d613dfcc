"""Running the searches, and choosing among what they find."""

import math
from collections.abc import Sequence

import numpy as np
from attrs import Factory, evolve, frozen

from seqdis.seqvae.discovery.grouping import Grouping
from seqdis.seqvae.discovery.lasting import lasting
from seqdis.seqvae.discovery.links import Links
from seqdis.seqvae.discovery.moments import Moments
from seqdis.seqvae.discovery.recurring import recurring
from seqdis.seqvae.discovery.rhythms import rhythms
from seqdis.seqvae.discovery.separate import are_clips, separate
from seqdis.seqvae.discovery.soundness import is_plain, is_sound
from seqdis.seqvae.discovery.tuning import Tuning


@frozen(kw_only=True, eq=False)
class Request:
    """What is known before looking.

    Attributes:
        policies: K, or None to choose it.
        duration: The mean steps of a bout that the user asks for.
        usual_duration: The same as the features suggest it. It holds if no grouping is plain.
        groups: With `weights`, see `Scaling.of`.
    """

    policies: int | None = None
    duration: float | None = None
    usual_duration: float | None = None
    groups: Sequence[int] = ()
    weights: Sequence[float] = ()
    tuning: Tuning = Factory(Tuning)


def search(
    moments: Moments, links: Links, request: Request, random: np.random.Generator
) -> tuple[Grouping, list[Grouping]]:
    """Return the chosen grouping, and all that are sound."""
    wanted, tuning = request.policies, request.tuning
    longest = min(moments.steps / tuning.grains_in_the_data, 2 * links.widths.max())
    grains = [grain for grain in tuning.grains if grain <= longest] or tuning.grains[:1]
    found = [recurring(moments, links, grain, wanted, tuning, random) for grain in grains]
    sound = list(filter(is_sound, found))
    # The order of many recordings means nothing, or gives their labels away.
    if moments.recordings < tuning.many_recordings:
        found.append(cut := lasting(moments, links, wanted, tuning))
        sound += [cut] * (cut.count > 1)
    coarse, chosen = _chosen(found, sound, request)
    parted = separate(moments, links, wanted, tuning, random)
    if parted and (parted.fills_stretches or is_sound(parted)):
        # A finer grain may outnumber the gaps only by the windows that straddle a change.
        chosen, sound = parted if _prevails(parted, coarse, request) else chosen, [*sound, parted]
    if not request.duration and (styled := rhythms(chosen, links, wanted, tuning, random)):
        return styled, sound + [styled] * (styled.count > 1)
    return chosen, sound


def _chosen(
    found: list[Grouping], sound: list[Grouping], request: Request
) -> tuple[Grouping, Grouping]:
    """Return the grouping whose bouts stand out most, and then its sharpest version.

    That is by its score, times the root of their length.
    """
    offers = found if request.duration else sound
    if request.policies:
        fullest = [one for one in found if one.count == max(each.count for each in found)]
        offers = [one for one in fullest if one in offers] or fullest
    if not (offers := [one for one in offers if one.count > 1]):
        return (evolve(found[0], groups=np.zeros_like(found[0].groups)),) * 2
    best = max(
        offers, key=lambda one: (one.search == "recurring", one.score * math.sqrt(one.bout_length))
    )
    most = max(one.score for one in offers)
    plain = is_plain(best) and 2 * best.score >= most
    if duration := request.duration or (not plain and request.usual_duration):
        return (min(offers, key=lambda one: abs(math.log(one.bout_length / duration))),) * 2
    cut, tuning = offers[-1], request.tuning
    # The search for recurring groups gains nothing where they hardly recur, and misses faint ones.
    rare = best.moments.steps / best.bout_length < tuning.least_recurrence * best.count
    faint = best.purity < tuning.least_purity and cut.score < tuning.faint_score
    if rare and faint and cut.search == "lasting":
        return cut, cut
    # With K given, a finer grain could cut clips into phases only by joining others.
    return best, best if request.policies and best.fills_stretches else _sharpest(best, offers)


def _sharpest(best: Grouping, offers: list[Grouping]) -> Grouping:
    """A coarse grain blurs brief states into their neighbours, which shows as less purity."""
    tuning = best.tuning
    rivals = [
        one
        for one in offers
        if one.search == best.search
        and one.purity >= best.purity
        and one.bout_length * tuning.finer_bouts >= best.bout_length
        and one.tells_of(best) >= tuning.finer_keeps
    ]
    return max([best, *rivals], key=lambda one: one.score)


def _prevails(parted: Grouping, chosen: Grouping, request: Request) -> bool:
    """Gaps decide among clips. In a recording they may part only its plainest states."""
    if request.duration and parted.grain > 2 * request.duration:
        return False
    as_fine = parted.count >= chosen.count or parted.score >= chosen.score
    clips = are_clips(parted.moments, request.tuning)
    return clips or (as_fine and not _lie_within(parted, chosen))


def _lie_within(parted: Grouping, chosen: Grouping) -> bool:
    """Whether the gaps part only levels that pure, longer states share, as square waves do."""
    pure = chosen.purity >= chosen.tuning.least_purity
    return pure and chosen.bout_length > parted.bout_length and parted.tells_of(chosen) < 1 / 2
