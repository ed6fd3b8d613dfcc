"""Factor analysis of the bouts' summaries: split-half covariance axes, rotated by varimax."""

from typing import NamedTuple

import numpy as np
from attrs import frozen

from seqdis.core.data.sequences import Array
from seqdis.seqvae.policies.style.style import project
from seqdis.seqvae.policies.style.summaries import RESOLUTION, Summaries

# A coefficient is dropped below this squared t, and shrunk above it.
_MIN_SQUARED_T = 4
# A latent is kept if its split-half reliability is this high, and this far beyond chance.
_MIN_RELIABILITY, _MIN_Z = 0.4, 3.5
# Each policy's variance is shrunk towards the pooled one, as if by so many more bouts.
_PRIOR_BOUTS = 10
# Latents of one summary, such as the levels of different channels.
_MAX_OF_A_SUMMARY = 3
_VARIMAX_ROUNDS = 50
_SIZES = Summaries._fields.index("size"), Summaries._fields.index("proportion")
_LEVEL = Summaries._fields.index("level")


class Latent(NamedTuple):
    """Its index in `Summaries`, its weights (K, D), and the share (K,) of it that is not noise."""

    summary: int
    readout: Array
    reliability: Array


@frozen(kw_only=True, eq=False)
class BoutSample:
    """The summaries of N bouts, centred on their policies' means.

    Attributes:
        whole: (N, D).
        halves: (2, N, D).
        members: (K, N) one where a bout has the policy.
    """

    whole: Array
    halves: Array
    members: Array
    columns: Summaries

    def latents(self) -> list[Latent]:
        """Take the summaries in turn, with the latents of earlier ones regressed out."""
        found: list[Latent] = []
        given: list[Array] = []
        for summary, (name, own) in enumerate(self.columns._asdict().items()):
            readout = self._residual_readout(own, given)
            new = self._reliable_latents(summary, readout) if name in RESOLUTION else []
            found += new
            given += [each.readout for each in new] if name in RESOLUTION else [readout[..., 0]]
        return self._with_sizes_by_channel(found)

    def _project(self, summaries: Array, readout: Array) -> Array:
        return project(summaries, readout, self.members.argmax(0))

    def _residual_readout(self, own: Array, given: list[Array]) -> Array:
        """Return the readout (K, D, c) of some columns' residuals, after the readouts `given`."""
        readout = np.tile(np.eye(self.whole.shape[1])[:, own], (len(self.members), 1, 1))
        for policy, rows in enumerate(self.members > 0):
            if (degrees := rows.sum() - len(given) - 1) < 2:
                continue
            earlier: list[Array] = []
            for weights in (each[policy] for each in given):
                for other in earlier:
                    weights = weights - other * self._slope(rows, other, weights[:, None])[0]
                earlier.append(weights)
                slope, share = self._slope(rows, weights, readout[policy])
                squared_t = degrees * share / (1 - share + 1e-9)
                slope *= (1 - _MIN_SQUARED_T / (squared_t + 1e-9)).clip(0)
                readout[policy] -= np.outer(weights, slope)
        return readout

    def _slope(self, rows: Array, predictor: Array, targets: Array) -> tuple[Array, Array]:
        """Regress readouts (D, c) on one (D,). Return the slopes, and the shares explained."""
        x, y = self.whole[rows] @ predictor, self.whole[rows] @ targets
        slope = x @ y / (x @ x + 1e-12)
        return slope, slope**2 * (x @ x) / (np.square(y).sum(0) + 1e-12)

    def _reliable_latents(self, summary: int, readout: Array) -> list[Latent]:
        early, late = (self._project(half, readout) for half in self.halves)
        shared, axes = np.linalg.eigh(early.T @ late + late.T @ early)
        # Chance makes halves disagree along some axis as much as it makes them agree along another.
        axes = axes[:, shared > -2 * min(shared[0], 0)][:, ::-1][:, :_MAX_OF_A_SUMMARY]
        resolution = RESOLUTION[Summaries._fields[summary]]
        if summary == _LEVEL:
            resolution *= len(self.columns.level) ** 0.5
        tried = (self._scaled_if_reliable(summary, readout @ axis, resolution) for axis in axes.T)
        found = [each for each in tried if each]
        return self._rotated(found, self.columns[summary]) if found else []

    def _scaled_if_reliable(self, summary: int, readout: Array, resolution: float) -> Latent | None:
        """Scale a readout (K, D) to the posterior mean of a latent, if that is reliable."""
        counts = self.members.sum(1)
        whole, early, late = (
            self._project(summaries, readout[..., None])[:, 0]
            for summaries in (self.whole, *self.halves)
        )
        moments = np.stack([whole**2, early * late, (early**2 + late**2) / 2])
        own, pooled = moments @ self.members.T, moments.mean(1, keepdims=True)
        _, shared, halves = own / np.maximum(counts, 1)
        # Each policy is tested by itself, and then all together.
        degrees = np.maximum(counts - 1, 0)
        weights = np.r_[np.diag(degrees), degrees[None]]
        agreement, reliability = shared / (halves + 1e-12), _reliability(shared, halves, resolution)
        beyond_chance = weights @ agreement > _MIN_Z * np.sqrt(weights.sum(1))
        if not (beyond_chance & (weights @ reliability > _MIN_RELIABILITY * weights.sum(1))).any():
            return None
        variance, shared, halves = (own + _PRIOR_BOUTS * pooled) / (counts + _PRIOR_BOUTS)
        reliability = _reliability(shared, halves, resolution)
        return Latent(summary, readout * np.sqrt(reliability / variance)[:, None], reliability)

    def _with_sizes_by_channel(self, found: list[Latent]) -> list[Latent]:
        """Rotate size and proportion together, as a width and a height are easier to read."""
        places = [place for place, each in enumerate(found) if each.summary in _SIZES]
        if len(places) < 2:
            return found
        sizes = [found[place]._replace(summary=_SIZES[0]) for place in places]
        rotated = self._rotated(sizes, self.columns.proportion, self.whole[:, self.columns.size])
        return [*found[: places[0]], *rotated, *found[places[-1] + 1 :]]

    def _rotated(self, found: list[Latent], own: Array, added: Array | float = 0.0) -> list[Latent]:
        """Rotate latents by varimax, so that each loads on few of some columns."""
        readout = np.stack([each.readout for each in found], -1)
        rotation = _varimax((self.whole[:, own] + added).T @ self._project(self.whole, readout))
        reliability = np.stack([each.reliability for each in found], -1)
        return [
            Latent(found[0].summary, readout @ axis, reliability @ axis**2) for axis in rotation.T
        ]


def _reliability(shared: Array, halves: Array, resolution: float) -> Array:
    """The Spearman-Brown reliability of a bout, from its halves' covariance and variance."""
    shared = shared.clip(0)
    return 2 * shared / (halves + shared + 2 * resolution**2)


def _varimax(loadings: Array) -> Array:
    """Return the rotation of Kaiser (1958), with the strongest axis first and each pointing up."""
    size = loadings.shape[1]
    # Equal loadings are a saddle, which a plain start would never leave.
    rotation = np.linalg.qr(np.eye(size) + 0.1 * np.tri(size))[0]
    for _ in range(_VARIMAX_ROUNDS):
        rotated = loadings @ rotation
        left, _, right = np.linalg.svd(loadings.T @ (rotated**3 - rotated * (rotated**2).mean(0)))
        # Half steps, because with two rows whole ones oscillate.
        left, _, right = np.linalg.svd(rotation + left @ right)
        rotation = left @ right
    rotated = loadings @ rotation
    rotation = rotation * np.where((rotated**3).sum(0) < 0, -1, 1)
    return rotation[:, np.argsort(-np.square(rotated).sum(0), kind="stable")]
