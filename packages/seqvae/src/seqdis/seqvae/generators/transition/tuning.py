"""The hyperparameters of the sampled transition."""

from attrs import frozen


@frozen(kw_only=True)
class Tuning:
    """One setting serves series, poses and video. Stored runs generate with it too."""

    # A number's pace is its mean change, in which each earlier step counts by this factor less.
    forgetting: float = 0.8
    # Of a number's typical change. A number that has stood still keeps this much scale.
    least_pace: float = 0.05
    # The weight of the typical change in the pace, beside 1 for the latest one.
    typical_weight: float = 1e-3

    # Student's t with this many degrees: a rare jump does not widen every ordinary step.
    degrees: int = 10
    # Residuals are compressed by asinh beyond this many spreads, so that the flow sees light tails.
    squeeze: float = 3.0
    # The network may widen or narrow the spread that the pace gives by at most this log factor.
    most_log_factor: float = 6.0
    # Of the typical change. Without it, values that repeat exactly would be all the loss sees.
    least_spread: float = 0.05
    # The logit of the network's share in the mean, until held-out windows teach another.
    trust: float = 3.0
    # Each step of the flow is one pass of its network, for every step that is generated.
    sampling_steps: int = 4
    # As a share of its range, how far a number may pass the values that it had in training.
    margin: float = 0.1
    # Inputs may well ask for more.
    driven_margin: float = 1.0

    # The shares of training windows that fade into another, and whose first codes are hidden.
    spliced: float = 0.15
    code_dropout: float = 0.5
    # The share of a series' windows whose past is corrupted.
    corrupted: float = 0.25
    # The most that an animal is taught to turn after its partner in a step, in deviations.
    turn: float = 2.0
    # A roll-out must recover from its own errors: the most noise on a past, in spreads.
    noise: float = 0.7
    # Calibration tries these temperatures in turn, in roll-outs from a context of so many steps.
    temperatures: tuple[float, ...] = (1.0, 0.85, 0.7, 0.6, 0.5)
    calibration_context: int = 4
    # How far a past is put off its style at most, in log size and in deviations of the window.
    off_style: float = 0.8


TUNING = Tuning()
