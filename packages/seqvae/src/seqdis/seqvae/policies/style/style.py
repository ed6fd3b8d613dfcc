"""What a run stores of its styles, and the posterior of any bout's style."""

from typing import Annotated

import numpy as np
from attrs import frozen

from seqdis.core.data.sequences import Array
from seqdis.seqvae.policies.scaling import Scaling, seen_steps
from seqdis.seqvae.policies.style.summaries import Bouts, Summaries, measure


@frozen(kw_only=True, eq=False)
class Style:
    """Maps the D summaries of a bout under one of K policies to a posterior over Z latents.

    Attributes:
        summaries: (Z,) the index in `Summaries` that each latent is named after.
        widths: (W,) rising. A bout is measured in the widest windows that it holds.
        centres: (W, K, D) the mean summaries.
        readout: (K, D, Z) from the widest windows' centred summaries to the latents.
        gains: (W, Z, Z) from narrower windows' latents to the whole bout's.
        log_std: (W, K, Z).
    """

    scaling: Annotated[Scaling, "scaling"]
    summaries: Annotated[Array, "traits"]
    widths: Annotated[Array, "widths"]
    centres: Annotated[Array, "centres"]
    readout: Annotated[Array, "readout"]
    gains: Annotated[Array, "gains"]
    log_std: Annotated[Array, "log_std"]

    @property
    def names(self) -> tuple[str, ...]:
        own = [Summaries._fields[index] for index in self.summaries]
        counts = (own[: place + 1].count(name) for place, name in enumerate(own))
        return tuple(
            f"{n}_{count}" if count > 1 else n for n, count in zip(own, counts, strict=True)
        )

    def by_step(self, features: Array, lengths: Array, path: Array) -> Array:
        """Return (S, 2, Z): the mean and log deviation for the bout that each step is in."""
        bouts = Bouts.of(path, seen_steps(features), lengths)
        values = self.scaling(features, lengths)
        posterior = np.zeros((len(bouts.first), 2, len(self.summaries)), np.float32)
        scales = np.searchsorted(self.widths, bouts.lengths, side="right") - 1
        scales[bouts.policy < 0] = -1
        for scale in np.unique(scales[scales >= 0]):
            own = bouts.only(scales == scale)
            found = measure(values, own.first, own.lengths, self.widths[scale])
            centred = found - self.centres[scale, own.policy]
            mean = project(centred, self.readout, own.policy) @ self.gains[scale]
            posterior[scales == scale] = np.stack([mean, self.log_std[scale, own.policy]], 1)
        return posterior.repeat(bouts.lengths, 0)


def project(summaries: Array, readout: Array, policy: Array) -> Array:
    """Map (N, D) to (N, Z), each by the matrix of its policy."""
    return np.einsum("nd,ndz->nz", summaries, readout[policy])
