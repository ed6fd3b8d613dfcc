"""Active learning: bouts to label next, by uncertainty times greedy facility-location gain."""

import numpy as np
import scipy

from seqdis.core.data.sequences import Array
from seqdis.seqvae.policies.classifier import Labels
from seqdis.seqvae.policies.teaching import TrainingSet

# In typical bouts. A shorter proposal is often nothing that has a name, a longer slow to check.
_SHORTEST, _LONGEST = 0.7, 3.0
# The cost of choosing grows with the square of the bouts to choose from.
_MAX_CANDIDATES = 2000


def proposed(training: TrainingSet, classes: Labels, free: Array, count: int) -> Array:
    """Return (P, 3), best first: each bout's first step, its stop, and its name or −1.

    A bout is worth its uncertainty, times how much nearer to an example it would bring the others.
    Classes with few examples come first.

    Args:
        free: (S,) the steps that may be proposed.
    """
    first, lengths = _candidates(training, classes.path, free)
    if not first.size:
        return np.empty((0, 3), int)
    guess = classes.path[first]
    confidence = np.r_[
        0, np.take_along_axis(classes.probability, classes.path[:, None], 1).cumsum(None, float)
    ]
    uncertainty = 1 + 1e-6 - (confidence[first + lengths] - confidence[first]) / lengths
    points = training.points_at(first + lengths // 2)
    bouts, ones = np.unique(training.bout, return_index=True)
    own = training.points_at(training.steps[: len(training.bout)])
    marked = [own[training.bout == bout].mean(0) for bout in bouts]
    apart, nearest = (
        scipy.spatial.distance.cdist(points, points, "sqeuclidean"),
        scipy.spatial.distance.cdist(points, marked, "sqeuclidean").min(1),
    )
    examples = np.bincount(training.name[ones], minlength=classes.probability.shape[1])
    chosen: list[int] = []
    for _ in range(min(count, len(first))):
        worth = (
            np.log(uncertainty * (np.maximum(nearest - apart, 0) @ lengths) + 1e-12)
            - examples[guess]
        )
        worth[chosen] = -np.inf
        chosen.append(best := int(worth.argmax()))
        nearest = np.minimum(nearest, apart[best])
        examples[guess[best]] += 1
    return np.c_[first, first + lengths, np.where(guess > training.name.max(), -1, guess)][chosen]


def _candidates(training: TrainingSet, path: Array, free: Array) -> tuple[Array, Array]:
    """Return the first steps and lengths of the middles of bouts that are long enough to judge."""
    stretches = training.signal.lengths
    begins = np.diff(np.where(free, path, -1), prepend=-2) != 0
    begins[stretches.cumsum() - stretches] = True
    first = np.flatnonzero(begins)
    first, lengths = first[free[first]], np.diff(first, append=len(path))[free[first]]
    if not first.size:
        return first, lengths
    shortest, longest = _SHORTEST * training.bout_steps, _LONGEST * training.bout_steps
    kept = np.flatnonzero(lengths >= min(shortest, np.median(lengths)))
    kept = kept[:: -(-len(kept) // _MAX_CANDIDATES)]
    middle = np.minimum(lengths[kept], int(np.ceil(longest)))
    return first[kept] + (lengths[kept] - middle) // 2, middle
