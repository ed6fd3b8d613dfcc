"""The numbers on which following a subject depends."""

from attrs import frozen


@frozen(kw_only=True)
class Tuning:
    """One setting serves all scenes, and stored runs too. A size is the subject's height."""

    # Light, and the subject's distance, are taken to hold for so many frames.
    longest_piece: int = 192
    median_frames: int = 32
    # Foreground differs by so many times what most pixels do, by this share of the subject's most,
    # and by this much of full brightness.
    above_noise: float = 3.0
    of_strongest: float = 0.25
    faintest: float = 0.04
    # Frames are shrunk until the subject is about this many pixels high, which still shows limbs.
    working_size: int = 32
    # Until its size is known, they are shrunk to this side.
    first_look_side: int = 128

    # Each frame is compared with so many others. Spots are alike within this share of the contrast.
    compared_frames: int = 16
    alike: float = 0.08

    # Shares of the usual area. Less than the second is no subject, unless a side cuts it.
    least_area: float = 0.08
    measurable_area: float = 0.2
    # In sizes a step, averaged over so many steps. Anything slower has no heading.
    slowest_travel: float = 0.006
    heading_steps: int = 17
    # A subject is upright if the mean of its long axis keeps this share of that axis's length.
    upright: float = 0.7
    # An outline of less elongation is as good as round, and one of less skew as symmetric.
    faint_cue: float = 0.1
    # In sizes. Feet that rise further are going somewhere.
    highest_jump: float = 0.6
    # The share of a typical clip in which a subject that enters or leaves is not whole.
    often_away: float = 0.1

    # The segmenter learns from about so many cuttings. With fewer steps, the median does better.
    cuttings: int = 800
    fewest_lessons: int = 150
    segmenter_rate: float = 6e-3
    segmenter_batch: int = 16
    # The median fails on a subject that stays in place, so this share of collages has one, and of
    # those this share is frozen.
    stays: float = 0.35
    freezes: float = 0.6
    # This share of subjects stoops, and so leaves behind what the median has of it.
    stoops: float = 0.2
    # This share of subjects wears something that differs from the scene by at most this much.
    blends_in: float = 0.3
    faint_shade: float = 0.2
    # So many times, this share of subjects gains a limb. In sizes, and in radians a frame.
    limbs: int = 2
    waves: float = 0.3
    longest_limb: float = 0.5
    widest_limb: float = 0.1
    widest_swing: float = 0.4
    # A long clip's median is the bare scene, a scene may be empty, and sensors add noise.
    knows_background: float = 0.35
    empty: float = 0.08
    most_noise: float = 0.02

    # In sizes. So far round the outline, the scene may hold the subject's rim or its shadow.
    margin: float = 0.08
    # A pixel there has this weight, if it is so much nearer to the scene than to the subject.
    doubtful: float = 0.01
    nearer: float = 0.4
    # The painter learns to carry colours between frames up to this far apart.
    apart: int = 16
    # Sampled poses are never quite those of the data.
    pose_noise: float = 0.6
    # In sizes. A subject goes this far past a side before it comes back at the other.
    beyond: float = 0.25
    # An outline that is in doubt is still drawn with an edge.
    crisp: float = 2.0


TUNING = Tuning()
