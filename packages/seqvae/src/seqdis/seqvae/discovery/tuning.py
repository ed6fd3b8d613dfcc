"""The numbers on which the discovery of policies depends."""

import math

from attrs import frozen


@frozen(kw_only=True)
class Tuning:
    """One setting serves all series. Sizes are in deviations of the features, times in steps."""

    # The sample. The cost of linking grows with the square of the moments.
    moments: int = 8192
    # Moments further apart would miss short bouts, so more data is sampled in runs of moments.
    widest_spacing: int = 4
    run: int = 64
    # More features are reduced to this many principal components.
    channels: int = 32
    # A feature is weighted by this power of its autocorrelation.
    memory_exponent: float = 0.5
    # And by this power of the share of steps in which it is known. A slow sensor is not worse.
    presence_exponent: float = 0.0
    # A value is a spike if it lies this many times as far out as 99% of its feature's do.
    spike_reach: float | None = 2.0
    # A feature drifts if a short time never holds this share of its largest change.
    abruptness: float = 0.65

    # The views. A window under `narrowest` steps has no shape or spectrum to speak of.
    widths: tuple[int, ...] = (1, 2, 4, 8, 16, 32, 64, 128, 256)
    narrowest: int = 4
    widest_values: int = 256
    # A window is averaged down to about this many numbers.
    window_values: int = 64
    # Smaller differences do not count. Else a noiseless sine falls apart by where its samples lie.
    resolution: float = 0.02
    # A view's weight falls with this power of its width, for overlapping windows repeat each
    # other's evidence. At 1, long windows would count for too little.
    width_exponent: float = 0.75

    # Recurring groups: the time scales at which they are sought, and how many the search starts
    # from, unless twice the number asked for is more.
    grains: tuple[int, ...] = (4, 8, 16, 32, 64, 128, 256, 512)
    first_groups: int = 48
    most_policies: int = 64
    # The nats of a change of policy, for each step of the grain.
    switch_cost: float = 0.5
    # The nats that one more policy must gain: about the most that it gains in noise.
    policy_cost: float = 10.0
    # And its share of the whole score, so that long data is not split by all that it can prove.
    least_gain: float = 0.04
    # A grouping that is purer and scores more may have bouts this many times shorter,
    finer_bouts: float = 3.0
    # if it keeps this share of the other's distinctions. Short windows lump gaits together.
    finer_keeps: float = 0.8

    # Lasting bouts: the same two prices for a cut, and the second for keeping two bouts apart.
    cut_cost: float = 22.0
    least_cut: float = 0.001
    least_difference: float = 0.005
    # Student's t of such a pair. It is high because the cut was chosen to look good.
    least_step: float = 4.0
    # They are preferred if groups recur less often than this, and the bouts score less than this.
    least_recurrence: float = 2.5
    faint_score: float = 0.45

    # Separate clusters. So many recordings of at most this mean length are clips.
    many_recordings: int = 10
    longest_clip: int = 256
    # Clips are grouped whole only if their halves differ by less than this share of all variance.
    most_unsteady: float = math.inf
    # Gaps are sought in the first so many channels.
    gap_channels: int = 32
    # The share of neighbours that a cluster may have outside it. Some cut must be all but clean.
    clean_leak: float = 0.005
    most_leak: float = 0.02
    most_leak_if_asked: float = 0.1
    # In radii of a cluster. Two slices of one range have a gap near 0.1.
    least_gap: float = 0.4
    # In moments.
    shortest_bout: float = 2.0

    # Rhythms. It takes so many pieces of so many steps, of which this share repeat themselves
    # with this correlation. Their form is sought in so many principal components.
    fewest_rhythms: int = 20
    shortest_rhythm: int = 24
    rhythmic_share: float = 0.3
    least_regularity: float = 0.6
    rhythm_channels: int = 6
    # The grain at which a recording is cut into such pieces.
    rhythm_grain: int = 16
    # The share of half pieces that must have the form of their whole.
    steady_share: float = 0.9
    # Forms within this distance are one. A sine lies 0.1 from a triangle, 0.3 from a square.
    same_form: float = 0.1
    # In radii of a cluster. Noise strings one form along a line, in which chance leaves wide gaps.
    least_form_gap: float = 1.0
    # A gap in tempo, size or level parts two policies if it is this many deviations of them wide.
    least_style_gap: float = 0.75

    # Soundness. A typical bout must hold more nats than those that are found in noise.
    least_evidence: float = 3.5
    # Groups are phases of a cycle if more look-alikes stand at the same place in their bouts,
    most_phase: float = 0.2
    # or if the labels repeat more regularly, and are neither this pure nor this sudden.
    most_clockwork: float = 0.4
    least_purity: float = 0.9
    least_suddenness: float = 1.8
    # In interquartile ranges: groups nearer than the first have the same channels, and further
    # than the second, distinct couplings. Neighbouring slices of one range lie 2 apart.
    same_channels: float = 0.5
    distinct_couplings: float = 4.0

    # The rule. A policy's linear forecast only has to place a boundary, so its nats are capped.
    forecast_lags: int = 12
    forecast_weight: float = 0.5
    forecast_cap: float = 3.0
    # This much of a grouping's impurity is spread over all policies, which calibrates them.
    doubt: float = 0.35

    # Poses that are less pure are tiled. The cost of a change is for each step of the window.
    tile_purity: float = 0.75
    tile_switch_cost: float = 0.02
    tile_temperature: float = 0.25
