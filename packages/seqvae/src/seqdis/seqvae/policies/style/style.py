"""What a run stores of its styles, and how it tells the style of any bout."""

from typing import Annotated

import numpy as np
from attrs import frozen

from seqdis.core.data.sequences import Array
from seqdis.seqvae.policies.scaling import Scaling, seen_steps
from seqdis.seqvae.policies.style.bouts import Bouts
from seqdis.seqvae.policies.style.traits import Traits, measure


@frozen(kw_only=True, eq=False)
class Style:
    """Maps the D traits of a bout under one of K policies to a posterior over Z latents.

    Attributes:
        traits: (Z,) the index in `Traits` that each latent is named after.
        widths: (W,) rising. A bout is measured in the widest windows that it holds.
        centres: (W, K, D) the usual traits.
        readout: (K, D, Z) from the widest windows' unusual traits to the latents.
        gains: (W, Z, Z) what such a reading of narrower windows says of the whole bout.
        log_std: (W, K, Z).
    """

    scaling: Annotated[Scaling, "scaling"]
    traits: Annotated[Array, "traits"]
    widths: Annotated[Array, "widths"]
    centres: Annotated[Array, "centres"]
    readout: Annotated[Array, "readout"]
    gains: Annotated[Array, "gains"]
    log_std: Annotated[Array, "log_std"]

    @property
    def names(self) -> tuple[str, ...]:
        own = [Traits._fields[index] for index in self.traits]
        counts = (own[: place + 1].count(name) for place, name in enumerate(own))
        return tuple(
            f"{n}_{count}" if count > 1 else n for n, count in zip(own, counts, strict=True)
        )

    def by_step(self, features: Array, lengths: Array, path: Array) -> Array:
        """Return (S, 2, Z): the mean and log deviation for the bout that each step is in."""
        bouts = Bouts.of(path, seen_steps(features), lengths)
        values = self.scaling(features, lengths)
        posterior = np.zeros((len(bouts.first), 2, len(self.traits)), np.float32)
        rungs = np.searchsorted(self.widths, bouts.lengths, side="right") - 1
        rungs[bouts.policy < 0] = -1
        for rung in np.unique(rungs[rungs >= 0]):
            own = bouts.only(rungs == rung)
            found = measure(values, own.first, own.lengths, self.widths[rung])
            unusual = found - self.centres[rung, own.policy]
            mean = read(unusual, self.readout, own.policy) @ self.gains[rung]
            posterior[rungs == rung] = np.stack([mean, self.log_std[rung, own.policy]], 1)
        return posterior.repeat(bouts.lengths, 0)


def read(traits: Array, readout: Array, policy: Array) -> Array:
    """Map (N, D) to (N, Z), each by the matrix of its policy."""
    return np.einsum("nd,ndz->nz", traits, readout[policy])
