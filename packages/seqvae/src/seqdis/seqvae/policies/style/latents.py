"""Finding the directions of the traits that last over a bout, and differ between bouts."""

from typing import NamedTuple

import numpy as np
from attrs import frozen

from seqdis.core.data.sequences import Array
from seqdis.seqvae.policies.style.style import read
from seqdis.seqvae.policies.style.traits import RESOLUTION, Traits
from seqdis.seqvae.policies.style.tuning import Tuning

# A coefficient is dropped below this squared t, and shrunk above it.
_LEAST_SQUARED_T = 4
_VARIMAX_ROUNDS = 50
_SIZES = Traits._fields.index("size"), Traits._fields.index("proportion")


class Latent(NamedTuple):
    """Its index in `Traits`, its weights (K, D), and the share (K,) of it that is not noise."""

    trait: int
    readout: Array
    reliability: Array


@frozen(kw_only=True, eq=False)
class Sample:
    """The traits of N bouts, less those usual for their policies.

    Attributes:
        whole: (N, D).
        halves: (2, N, D).
        members: (K, N) one where a bout has the policy.
    """

    whole: Array
    halves: Array
    members: Array
    columns: Traits
    tuning: Tuning

    def latents(self) -> list[Latent]:
        """Take the traits in turn, each given the latents of those before it."""
        found: list[Latent] = []
        given: list[Array] = []
        for trait, (name, own) in enumerate(self.columns._asdict().items()):
            readout = self._unexplained(own, given)
            new = self._lasting(trait, readout) if name in RESOLUTION else []
            found += new
            given += [each.readout for each in new] if name in RESOLUTION else [readout[..., 0]]
        return self._with_plain_sizes(found)

    def _read(self, traits: Array, readout: Array) -> Array:
        return read(traits, readout, self.members.argmax(0))

    def _unexplained(self, own: Array, given: list[Array]) -> Array:
        """Return the readout (K, D, c) of what the readouts `given` leave of some columns."""
        readout = np.tile(np.eye(self.whole.shape[1])[:, own], (len(self.members), 1, 1))
        for policy, rows in enumerate(self.members > 0):
            if (freedom := rows.sum() - len(given) - 1) < 2:
                continue
            earlier: list[Array] = []
            for weights in (each[policy] for each in given):
                for other in earlier:
                    weights = weights - other * self._slope(rows, other, weights[:, None])[0]
                earlier.append(weights)
                slope, share = self._slope(rows, weights, readout[policy])
                squared_t = freedom * share / (1 - share + 1e-9)
                slope *= (1 - _LEAST_SQUARED_T / (squared_t + 1e-9)).clip(0)
                readout[policy] -= np.outer(weights, slope)
        return readout

    def _slope(self, rows: Array, cause: Array, effects: Array) -> tuple[Array, Array]:
        """Regress readings (D, c) on one (D,). Return the slopes, and the shares explained."""
        x, y = self.whole[rows] @ cause, self.whole[rows] @ effects
        slope = x @ y / (x @ x + 1e-12)
        return slope, slope**2 * (x @ x) / (np.square(y).sum(0) + 1e-12)

    def _lasting(self, trait: int, readout: Array) -> list[Latent]:
        early, late = (self._read(half, readout) for half in self.halves)
        shared, axes = np.linalg.eigh(early.T @ late + late.T @ early)
        # Chance makes halves disagree along some axis as much as it makes them agree along another.
        axes = axes[:, shared > -2 * min(shared[0], 0)][:, ::-1][:, : self.tuning.most_of_a_trait]
        resolution = RESOLUTION[Traits._fields[trait]]
        tried = (self._judged(trait, readout @ axis, resolution) for axis in axes.T)
        found = [each for each in tried if each]
        return self._turned(found, self.columns[trait]) if found else []

    def _judged(self, trait: int, readout: Array, resolution: float) -> Latent | None:
        """Scale a readout (K, D) to the posterior mean of a latent, if it is worth one."""
        tuning, counts = self.tuning, self.members.sum(1)
        whole, early, late = (
            self._read(traits, readout[..., None])[:, 0] for traits in (self.whole, *self.halves)
        )
        moments = np.stack([whole**2, early * late, (early**2 + late**2) / 2])
        own, pooled = moments @ self.members.T, moments.mean(1, keepdims=True)
        _, shared, halves = own / np.maximum(counts, 1)
        # Each policy is judged by itself, and then all together.
        freedom = np.maximum(counts - 1, 0)
        weights = np.r_[np.diag(freedom), freedom[None]]
        agreement, reliability = shared / (halves + 1e-12), _reliability(shared, halves, resolution)
        beyond_chance = weights @ agreement > tuning.least_evidence * np.sqrt(weights.sum(1))
        if not (
            beyond_chance & (weights @ reliability > tuning.least_reliability * weights.sum(1))
        ).any():
            return None
        borrowed = tuning.borrowed_bouts
        variance, shared, halves = (own + borrowed * pooled) / (counts + borrowed)
        reliability = _reliability(shared, halves, resolution)
        return Latent(trait, readout * np.sqrt(reliability / variance)[:, None], reliability)

    def _with_plain_sizes(self, found: list[Latent]) -> list[Latent]:
        """A size and a proportion are easier to read as a width and a height."""
        places = [place for place, each in enumerate(found) if each.trait in _SIZES]
        if len(places) < 2:
            return found
        sizes = [found[place]._replace(trait=_SIZES[0]) for place in places]
        turned = self._turned(sizes, self.columns.proportion, self.whole[:, self.columns.size])
        return [*found[: places[0]], *turned, *found[places[-1] + 1 :]]

    def _turned(self, found: list[Latent], own: Array, added: Array | float = 0.0) -> list[Latent]:
        """Rotate latents so that each raises few of some columns."""
        readout = np.stack([each.readout for each in found], -1)
        turn = _varimax((self.whole[:, own] + added).T @ self._read(self.whole, readout))
        reliability = np.stack([each.reliability for each in found], -1)
        return [Latent(found[0].trait, readout @ axis, reliability @ axis**2) for axis in turn.T]


def _reliability(shared: Array, halves: Array, resolution: float) -> Array:
    """That of a whole bout, by Spearman and Brown, from its halves' covariance and variance."""
    shared = shared.clip(0)
    return 2 * shared / (halves + shared + 2 * resolution**2)


def _varimax(loadings: Array) -> Array:
    """Return the rotation of Kaiser (1958), with the strongest axis first and each pointing up."""
    size = loadings.shape[1]
    # Equal loadings are a saddle, which a plain start would never leave.
    turn = np.linalg.qr(np.eye(size) + 0.1 * np.tri(size))[0]
    for _ in range(_VARIMAX_ROUNDS):
        turned = loadings @ turn
        left, _, right = np.linalg.svd(loadings.T @ (turned**3 - turned * (turned**2).mean(0)))
        # Half steps, for with two rows whole ones swing to and fro.
        left, _, right = np.linalg.svd(turn + left @ right)
        turn = left @ right
    turned = loadings @ turn
    turn = turn * np.where((turned**3).sum(0) < 0, -1, 1)
    return turn[:, np.argsort(-np.square(turned).sum(0), kind="stable")]
