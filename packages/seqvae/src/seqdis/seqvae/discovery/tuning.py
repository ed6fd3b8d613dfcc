"""The numbers on which the discovery of policies depends.

Those that stand elsewhere in this folder bound memory, or say how a stored rule is applied. To
change the latter would relabel stored runs.
"""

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
    # Of so many other runs, a few are added if their spectra over this width lie this many times
    # further from the sample than from their own kind.
    rare_candidates: int = 2048
    most_rare: int = 16
    rare_width: int = 128
    rare_further: float = 1.5
    # That kind is this share of them, and several runs, for look-alikes are sought far away.
    rare_share: float = 0.004
    rare_runs: int = 3

    # Scaling. More features are reduced to this many principal components.
    channels: int = 32
    # A feature is weighted by this power of its autocorrelation.
    memory_exponent: float = 0.5
    least_memory: float = 0.02
    # And by this power of the share of steps in which it is known. A slow sensor is not worse.
    presence_exponent: float = 0.0
    # This share at each end is left out of a variance. A spike lies this many times as far out.
    spikes: float = 0.005
    spike_reach: float | None = 2.0
    # A feature drifts if a short time never holds this share of its largest change.
    abruptness: float = 0.65
    # The longest stretches vote on that, if they have so many steps.
    drift_stretches: int = 16
    shortest_drift: int = 128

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
    # The data must hold so many windows, and a bout so many for their statistics to be its own.
    fewest_windows: int = 8
    windows_in_a_bout: int = 3

    # Links. None is shorter than its window and such a part of the data.
    fewest_zones: int = 200
    # How lonely a moment is, is measured against every so many others.
    thinning: int = 4
    # Links that are drawn by chance, for each real one.
    decoys: int = 2
    # This share of a group's links may go anywhere, so that no link alone rules a group out.
    stray_links: float = 0.02

    # Recurring groups: the time scales at which they are sought, and how many the search starts
    # from, unless twice the number asked for is more.
    grains: tuple[int, ...] = (4, 8, 16, 32, 64, 128, 256, 512)
    first_groups: int = 48
    most_policies: int = 64
    # A grain must fit so often into the data. It is cut into blocks, and a first group has several.
    grains_in_the_data: int = 8
    blocks_in_a_grain: int = 4
    blocks_in_a_group: int = 6
    # Walks of so many steps mix the blocks of a group, and not yet those of two.
    walk_steps: int = 12
    walk_dimensions: int = 32
    merge_rounds: int = 3
    # With K given, groups that exchange links are joined first. All count as leaking this much.
    least_leak: float = 0.002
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
    # For that t, a series counts as no more correlated, and no less noisy, than this.
    most_memory: float = 0.9
    least_step_variance: float = 1e-4
    # Cuts lie between so many blocks. Polishing moves them by about a grain.
    cut_blocks: int = 160
    grains_in_a_bout: int = 16
    # They are preferred if groups recur less often than this, and the bouts score less than this.
    least_recurrence: float = 2.5
    faint_score: float = 0.45

    # Separate clusters. So many recordings of at most this mean length are clips.
    many_recordings: int = 10
    longest_clip: int = 256
    # Clips are grouped whole only if their halves differ by less than this share of all variance.
    most_unsteady: float = math.inf
    # Single steps are clustered only if there are so many.
    fewest_single_steps: int = 100
    # Gaps are sought in the first so many channels, and a sample, for the cost is cubic.
    gap_channels: int = 32
    gap_points: int = 800
    gap_starts: int = 3
    # A cluster must outnumber a point's neighbours, so few points get few, within these limits.
    points_for_a_neighbour: int = 12
    neighbours: tuple[int, int] = (3, 10)
    # The share of neighbours that a cluster may have outside it. Some cut must be all but clean.
    clean_leak: float = 0.005
    most_leak: float = 0.02
    most_leak_if_asked: float = 0.1
    # In radii of a cluster, without this share of strays. Slices of one range have a gap near 0.1.
    least_gap: float = 0.4
    gap_strays: float = 0.03
    # In moments.
    shortest_bout: float = 2.0

    # Rhythms. It takes so many pieces of so many steps, of which this share repeat themselves
    # with this correlation. Their form is sought in so many principal components.
    fewest_rhythms: int = 20
    shortest_rhythm: int = 24
    rhythmic_share: float = 0.3
    least_regularity: float = 0.6
    rhythm_channels: int = 6
    # A piece is taken to hold at least so many cycles.
    fewest_cycles: float = 1.2
    # In radians for each deviation of the rhythm. Sharper filters would see mostly noise.
    form_sharpness: tuple[float, float] = (1.5, 6)
    form_filters: int = 128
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
    # Each side holds this share of the pieces and so many, and chance leaves it less often.
    least_side: float = 0.1
    fewest_on_a_side: int = 5
    gap_by_chance: float = 1e-3
    # Pieces have one style within so many steps of the traits' resolution.
    same_style: float = 2.0

    # Soundness. A typical bout must hold more nats than those that are found in noise.
    least_evidence: float = 3.5
    # Groups are phases of a cycle if more look-alikes stand at the same place in their bouts,
    most_phase: float = 0.2
    places: int = 4
    # or if the labels repeat more regularly, and are neither this pure nor this sudden.
    most_clockwork: float = 0.4
    least_purity: float = 0.9
    least_suddenness: float = 1.8
    # This share of the time must be in bouts that are long enough to tell that.
    sudden_share: float = 0.85
    # In interquartile ranges: groups nearer than the first have the same channels, and further
    # than the second, distinct couplings. Neighbouring slices of one range lie 2 apart.
    same_channels: float = 0.5
    distinct_couplings: float = 4.0
    # Three or more couplings must each recur in so many bouts.
    fewest_coupled_bouts: int = 3

    # Polishing. A group is dropped as a seam if this share of it is so many times shorter than the
    # bouts to either side.
    polish_rounds: int = 2
    seam_share: float = 0.8
    seam_shorter: float = 4.0

    # The rule. A policy's linear forecast only has to place a boundary, so its nats are capped.
    forecast_lags: int = 12
    forecast_weight: float = 0.5
    forecast_cap: float = 3.0
    # It keeps the strongest views, up to this share of their weight, for each costs time.
    kept_weight: float = 0.9
    # This much of a grouping's impurity is spread over all policies, which calibrates them.
    doubt: float = 0.35

    # Poses that are less pure are tiled. The cost of a change is for each step of the window.
    tile_purity: float = 0.75
    tile_switch_cost: float = 0.02
    tile_temperature: float = 0.25
    # k-means runs to its end from several starts, so that seeds agree.
    tile_starts: int = 8
    tile_rounds: int = 100
