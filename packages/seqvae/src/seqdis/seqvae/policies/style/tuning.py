"""The numbers on which styles depend."""

from attrs import frozen


@frozen(kw_only=True)
class Tuning:
    """One setting serves all data."""

    # More features are reduced to this many principal components.
    channels: int = 16
    # Traits are measured in windows so wide that this share of the time is in shorter bouts, but
    # within these limits.
    shorter: float = 0.3
    widths: tuple[int, int] = (8, 128)
    most_bouts: int = 4096
    # A latent is on if the halves of a bout agree on this share of its variance,
    least_reliability: float = 0.4
    # and by this many standard errors more than chance.
    least_evidence: float = 3.5
    # A policy's own spread of a latent is mixed with that of all, as if from so many more bouts.
    borrowed_bouts: int = 10
    # Latents of one trait, such as the levels of different channels.
    most_of_a_trait: int = 3
