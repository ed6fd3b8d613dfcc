"""The hyperparameters of the search for a template."""

from typing import Self

from attrs import evolve, frozen


@frozen(kw_only=True)
class Hyperparameters:
    """One setting serves all series. Time runs from −1 to 1, and sequences differ by about 1."""

    # Fewer or shorter sequences than this can be fitted by anything.
    fewest_sequences: int = 40
    fewest_steps: int = 8
    # The search sees this many sequences, and about this many values of each. The last fit and
    # encoding see more values. More channels than these are reduced to principal components.
    searched_sequences: int = 160
    searched_values: int = 200
    fitted_values: int = 1024
    channels: int = 6
    # Cubic pieces resolve about a quarter as many cycles.
    knots: int = 96
    # A floor under the variance of the noise, for noise-free data.
    least_noise: float = 1e-4

    # A start takes one sequence as the curve. A slow one shows too few cycles, and a
    # fast one may be an outlier, so these quantiles of smoothness are all tried.
    exemplars: tuple[float, ...] = (0.45, 0.1, 0.8)
    # An oscillation fits as well a whole cycle off. So each start assumes that the sequences
    # agree at some time, to some deviation: (time, deviation).
    anchors: tuple[tuple[float, float], ...] = ((0.0, 0.4), (-1.0, 0.03), (-1.0, 0.3))
    # The first alignment tries every shift and log stretch up to these.
    widest_shift: float = 1.5
    widest_stretch: float = 1.2
    shifts: int = 61
    stretches: int = 49
    # It is repeated at these least variances of noise. Residuals are autocorrelated while the fit
    # is rough, so this is their effective number.
    first_noises: tuple[float, ...] = (0.3, 0.05, 0.05, 0.05)
    independent_steps: int = 16
    # The standard deviations of the first prior: of a stretch and two
    # bends, of gains, levels and envelopes, and at least of a part that is added.
    warp_spreads: tuple[float, ...] = (0.6, 0.2, 0.03)
    gain_spread: float = 0.5
    level_spread: float = 1.0
    envelope_spread: float = 0.7
    new_spread: float = 0.2
    # Added to each deviation between fits, or one that has shrunk to nothing could never grow.
    added_spread: float = 0.03

    # Rounds of expectation maximisation: of a start, of a trial of a part, and on all the data.
    rounds: tuple[int, int, int] = (6, 9, 15)
    # In every so many of them, a sequence also tries the parameters of others.
    restart_every: int = 3
    # A later alignment starts from the best of so many draws from a prior this much wider.
    candidates: int = 2000
    prior_widening: float = 1.3
    # Parts are added one by one, while one gains this many nats for each sequence.
    additions: int = 5
    least_gain: float = 0.5
    # The nats of a parameter, so that a redundant one loses a tie.
    parameter_cost: float = 0.1
    # The template's error may be at most this many times that of as many principal components:
    # before it has gained parts, and after.
    most_before_parts: float = 2.0
    most_at_last: float = 0.8
    # If so many starts all exceed this ratio, the others are not tried. They seldom gain twofold.
    first_starts: int = 2
    most_at_first: float = 4.0

    def within(self, steps: int) -> Self:
        """Search less in a run that is cut to so few steps."""
        return evolve(
            self,
            exemplars=self.exemplars[: 1 + steps // 100],
            anchors=self.anchors[: 1 + steps // 50],
            additions=min(self.additions, steps // 50),
        )
