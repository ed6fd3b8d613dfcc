"""What each latent of style changes in the data, in words such as "acc_z higher"."""

import numpy as np

from seqdis.cli.report.contrasts import moments, stretches_of
from seqdis.cli.report.traits import measured
from seqdis.core import DataDescription, Sequences
from seqdis.core.inference.segments import Segments

_MOST_STRETCHES = 2000
# A medium effect.
_LEAST_CORRELATION = 0.3
_LEAST_ERRORS = 4


def words_for_styles(
    sequences: Sequences, segments: Segments, description: DataDescription
) -> dict[str, str]:
    """Return, by latent, what it changes most, of the traits that go with it within policies."""
    bouts = segments.bouts()
    if not (segments.styles and len(bouts)):
        return {}
    stretches = stretches_of(bouts, sequences.kind)
    bout, firsts, sizes = (own[:: -(-len(own) // _MOST_STRETCHES)] for own in stretches)
    traits, values = measured(description.tamed(sequences), description, firsts, sizes)
    spread = np.sqrt(moments(values)[1] + np.square([trait.least for trait in traits]) + 1e-18)
    both = np.c_[values / spread, segments.styles.over(firsts, firsts + sizes)[:, 0]]
    for policy in np.unique(bouts.policy[bout]):
        own = bouts.policy[bout] == policy
        both[own] -= moments(both[own])[0]
    scores, latents = np.split(np.nan_to_num(both), [len(traits)], axis=1)
    # The change in each trait for one deviation of each latent.
    effects = latents.T @ scores / len(both) / (latents.std(0)[:, None] + 1e-9)
    least = max(_LEAST_CORRELATION, _LEAST_ERRORS / np.sqrt(len(both)))
    effects[abs(effects) <= least * scores.std(0) + 1e-6] = 0
    return {
        name: traits[best].compared(own[best], 0)
        for name, own, best in zip(
            segments.styles.names, effects, abs(effects).argmax(1), strict=True
        )
        if name and own.any()
    }
