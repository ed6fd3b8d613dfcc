"""The numbers on which the factoring of a code depends."""

from typing import Self

from attrs import evolve, frozen


@frozen(kw_only=True)
class Tuning:
    """One setting serves all data. Sizes are in deviations of a latent, costs in nats."""

    # A coordinate is kept if it explains this many variances of the noise that the others do not,
    # and either this share of the data's variance, or is itself unexplained to this share. So
    # small factors stay, and the error of a polynomial is not taken for one.
    least_signal: float = 8
    least_share: float = 0.002
    least_novelty: float = 0.3
    # The polynomial that gives the other coordinates. It has at most a term for every 3 sequences.
    highest_degree: int = 5
    most_terms: int = 130

    # With more latents than this, no sample can show how to make them independent.
    most_untangled: int = 8
    # Sweeps of the flow over the latents.
    sweeps: int = 2
    # The search keeps the best of so many flows, and starts as many from that, in so many rounds.
    rivals: int = 20
    rounds: int = 6
    steps: int = 200
    learning_rate: float = 0.04
    # A wide kernel finds the basin, and a narrow one removes what still leaks.
    bandwidths: tuple[float, float] = (0.35, 0.12)
    # Over the number of sequences, the price of a unit of weight: of the layers, and of the matrix
    # that mixes the latents. Gaussian factors fit at any angle, so they keep the axes they had.
    # At less, the flow fits the chance gaps between a few hundred sequences. It rises from 0.
    layer_price: float = 15
    mixing_price: float = 2
    # In bandwidths. Without this noise it could gain volume at exact levels, and lose it between.
    dither: float = 0.3
    # Other factors leak into a latent by about this much, so none is said to be more precise.
    resolution: float = 0.06

    # Sequences come in kinds if their latents still explain this share of each other's variance,
    least_dependence: float = 0.1
    # or if they leave more than noise, and have a higher mean kurtosis than bounded factors have.
    most_kurtosis: float = 2.5
    fewest_for_kinds: int = 40
    neighbours: int = 8
    # Axes of the graph of neighbours, and the steps of the random walk that weighs them.
    places: int = 10
    walk: int = 8
    # How many times as far apart kinds lie as all the other latents put two sequences.
    prominence: float = 4

    def within(self, steps: int) -> Self:
        """Search less in a run that is cut to so few steps."""
        return evolve(
            self,
            steps=min(self.steps, steps),
            rounds=min(self.rounds, 1 + steps // 300),
            rivals=min(self.rivals, 4 + steps // 50),
        )


@frozen(kw_only=True)
class AxesTuning:
    """One setting serves all video. Sizes are in deviations of a latent."""

    # Fewer clips than this can be fitted by anything, and time grows with the square of those seen.
    fewest: int = 40
    searched: int = 320
    # An axis is linear in the ladder's latents and in so many principal components of the pixels.
    components: int = 48
    # No direction is rougher than one that carries this share of the variance.
    least_share: float = 1e-3
    most: int = 8

    # Axes cost the log of their roughness, and these weights of their total correlation and of
    # what they tell together. At more of the last they would pack factors, so `final_information`
    # only decides between rivals.
    dependence: float = 10
    information: float = 4
    final_information: float = 10
    bandwidths: tuple[float, float] = (0.6, 0.28)
    # In each round, the best sets of so many sizes are each changed in three ways. A change has
    # so many rivals, of which the best few are judged.
    rounds: int = 10
    followed: int = 3
    rivals: int = 6
    judged: int = 3
    steps: int = 80
    learning_rate: float = 0.04
    # The weight, against its roughness, of how far the other axes foretell a new one.
    repetition: float = 3

    # A set is judged by the log of the data's misfit: among those of its size with this weight of
    # its own cost, and among all sizes with this one of its total correlation.
    own_weight: float = 0.15
    redundancy: float = 2.5
    # Through the axes, a clip that is left out may lose this share of the variance.
    most_lost: float = 0.03

    def within(self, steps: int) -> Self:
        """Search less in a run that is cut to so few steps."""
        return evolve(self, steps=min(self.steps, steps), rounds=min(self.rounds, steps // 300))
