"""The numbers on which refining depends."""

from attrs import frozen


@frozen(kw_only=True)
class RefineTuning:
    """One setting serves series, poses and video. Times are in steps, or in typical bouts."""

    # The windows through which a step is seen. Live labelling remembers no wider one.
    widths: tuple[int, ...] = (3, 9, 27, 81, 243)
    # Means count in full up to this many bouts, for what surrounds a behaviour tells of it.
    level_reach: float = 6.0
    # Trends and rhythms must be the bout's own. Wider windows fade, and then are left out.
    rhythm_reach: float = 2.0
    least_weight: float = 0.4
    # Log energies come in several octaves, and would outweigh the levels.
    energy_weight: float = 0.5
    # The discovered policy places boundaries well, but must not overrule the examples.
    policy_weight: float = 0.3
    # Closeness to so many steps lets one name cover looks that no plane parts from the others.
    landmarks: int = 256
    # With few bouts a plane is the better guess, so closeness counts for less than the look.
    kernel_weight: float = 0.4
    # Many numbers repeat the plainest differences. Each principal axis is divided by this power of
    # its variance, to which this share of the mean variance is added. A half would whiten them.
    evening: float = 0.25
    evening_floor: float = 0.3

    # The most steps of examples, and of the unlabelled rest, that a classifier is fitted to.
    example_steps: int = 4000
    unlabelled_steps: int = 2000
    # The inverse of the penalty on its weights, against one unit of loss for each bout.
    freedom: float = 30.0
    # It is refitted to its own surest guesses, which moves boundaries to where data is thin.
    rounds: int = 2
    surest: float = 0.8
    folds: int = 5
    # The nats of a change of name, for each step of a typical bout.
    switch_cost: float = 0.1

    # Telling examples from all the data overlaps by its nature, so it takes a stiffer classifier.
    background_freedom: float = 3.0
    # Steps stay unnamed below a likeness where data is this many times commoner than held-out
    # examples, and by a margin of this over the root of the number of bouts.
    least_excess: float = 3.0
    excess_margin: float = 0.7
    # A distinct policy stays unnamed if it holds less of an example than this,
    least_cover: float = 0.3
    # and is this much further from the examples than the policies that hold them.
    least_distance: float = 1.15
    # What is unnamed keeps its discovered policy, if that comes to this share of the data,
    least_share: float = 0.01
    # and to this share of the policy. Less is only the edges of its bouts.
    least_of_policy: float = 0.15

    # In typical bouts. A shorter proposal is often nothing that has a name, a longer slow to check.
    proposal_lengths: tuple[float, float] = (0.7, 3.0)
    # The cost of choosing grows with the square of the bouts to choose from.
    most_candidates: int = 2000

    # At another grain, a policy is the same if it shares this much of the steps that either has.
    same_steps: float = 0.8
