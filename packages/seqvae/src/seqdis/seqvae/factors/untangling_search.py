"""Finds, without labels, the moves that make the latents of a code most independent.

Total correlation is Σⱼ H(zⱼ) − H(z), and an invertible move changes H(z) by its mean log
Jacobian. So one-dimensional entropies are enough to tell how much a move gains.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations, combinations_with_replacement, permutations

import torch
from torch import Tensor

from seqdis.core.blocks import Gaussian
from seqdis.seqvae.factors.independence.flow import entropy
from seqdis.seqvae.factors.untangling import MOST_MOVES, Kind, Move, Untangling, divisor

# In deviations. A wide kernel finds the basin, and narrow ones remove what little still leaks.
_BANDWIDTHS = (0.2, 0.1, 0.05)
# Among five latents of N sequences, a move must gain `a + b / N` nats.
_LEAST_GAIN = {
    Kind.ROTATE: (0.01, 2),
    Kind.SHEAR: (0.01, 1),
    Kind.FLATTEN: (0.03, 8),
    Kind.DIVIDE: (0.05, 10),
}
_AMOUNTS = {
    Kind.ROTATE: torch.linspace(-math.pi / 4, math.pi / 4, 61),
    Kind.SHEAR: torch.linspace(-1, 1, 61) * torch.linspace(-1, 1, 61).abs(),
    Kind.DIVIDE: torch.linspace(-2.6, 2.6, 61).sinh(),
}

# The difference of two latents that say the same is only noise, however low its entropy.
_MOST_NOISE = 0.5

Place = tuple[Kind, int, int, int]
Offers = dict[Place, tuple[float, Move]]


def fit_untangling(posterior: Gaussian, active: Sequence[int]) -> Untangling:
    """Search greedily among the `active` latents of the posteriors (N, Z), on the CPU."""
    live = list(active)
    found = Untangling(posterior.mean.shape[1])

    def standardised(codes: Tensor) -> tuple[Tensor, Tensor]:
        """Record the scaling after the last move. Return its result, and each latent's noise."""
        done = int(found.count)
        found.offsets[done, live] = codes[:, live].mean(0)
        found.scales[done, live] = codes[:, live].std(0, correction=0).clamp(min=1e-6)
        noise = found.carry(posterior).log_std.exp().square().mean(0).sqrt()
        return (codes - found.offsets[done]) / found.scales[done], noise

    codes, noise = standardised(posterior.mean)
    for bandwidth in _BANDWIDTHS:
        offers: Offers = {}
        while found.count < MOST_MOVES:
            if not (move := _next_move(codes, live, noise, bandwidth, offers)):
                break
            found.moves[int(found.count)] = torch.tensor(move)
            found.count += 1
            moved, noise_after = standardised(move.apply(codes))
            if (noise_after > noise.clamp(min=_MOST_NOISE) + 1e-4).any():
                found.count -= 1
                offers[move[:4]] = -math.inf, move
                continue
            codes, noise = moved, noise_after
            changed = {move.target, move.source} if move.kind == Kind.ROTATE else {move.target}
            offers = {place: offer for place, offer in offers.items() if not changed & {*place[1:]}}
    # Each latent gets its first spread back, so that weak ones stay small in a distance.
    found.scales[int(found.count)] /= found.scales[0].clone()
    return found


def _kurtosis(values: Tensor) -> Tensor:
    squares = (values - values.mean(-1, keepdim=True)).square()
    return squares.square().mean(-1) / squares.mean(-1).square().clamp(min=1e-12)


def _next_move(
    codes: Tensor, live: list[int], noise: Tensor, bandwidth: float, offers: Offers
) -> Move | None:
    """Return the best linear move, or failing that the best curved one, if any gains enough."""
    before = entropy(codes.T, bandwidth)
    for kinds in (Kind.ROTATE, Kind.SHEAR), (Kind.FLATTEN, Kind.DIVIDE):
        places = [place for kind in kinds for place in _places(kind, live, noise.tolist())]
        for place in places:
            if place not in offers:
                gain, move = _offer(codes, place, before, bandwidth)
                offers[place] = gain - _least_gain(move.kind, len(codes), len(live)), move
        if places:
            surplus, move = max(offers[place] for place in places)
            if surplus > 0:
                return move
    return None


def _least_gain(kind: Kind, sequences: int, latents: int) -> float:
    """Chance alone offers more where the sequences are few, and where the latents are many."""
    fixed, by_chance = _LEAST_GAIN[kind]
    return (fixed + by_chance / sequences) * max(1, latents / 5) ** 2


def _places(kind: Kind, live: list[int], noise: list[float]) -> Iterator[Place]:
    if kind == Kind.FLATTEN:
        for pair in combinations_with_replacement(live, 2):
            yield from ((kind, target, *pair) for target in live if target not in pair)
        return
    for target, source in (combinations if kind == Kind.ROTATE else permutations)(live, 2):
        # (a, a·s) comes apart by either division. The precise latent is the factor itself.
        if kind != Kind.DIVIDE or noise[source] <= 2 * noise[target]:
            yield kind, target, source, source


def _offer(codes: Tensor, place: Place, before: Tensor, bandwidth: float) -> tuple[float, Move]:
    """Return the best move at one place, and the nats that it gains."""
    kind, target_index, source_index, _ = place
    target, source, partner = codes.T[list(place[1:])]
    gains = before[target_index]
    if kind == Kind.FLATTEN:
        product = source * partner
        amounts = (target * product).mean()[None, None] / product.var().clamp(min=0.1)
        gains = gains - entropy(target - amounts * product, bandwidth)
    elif kind == Kind.SHEAR:
        amounts = _AMOUNTS[kind][:, None]
        gains = gains - entropy(target - amounts * source, bandwidth)
    elif kind == Kind.DIVIDE:
        amounts = _AMOUNTS[kind][:, None]
        divisors = divisor(source - amounts)
        divided = target / divisors
        gains = gains - entropy(divided, bandwidth) - divisors.abs().log().mean(1)
        # A true factor comes out with lighter tails. Heavier ones are a divisor that hit zero.
        gains = gains.where(_kurtosis(divided) <= _kurtosis(target).clamp(min=3), 0)
    else:
        amounts = _AMOUNTS[kind][:, None]
        cos, sin = amounts.cos(), amounts.sin()
        gains = gains - entropy(cos * target + sin * source, bandwidth)
        gains = gains + before[source_index] - entropy(cos * source - sin * target, bandwidth)
    best = gains.argmax()
    return float(gains[best]), Move(*place, float(amounts[best]))
