"""`favae` under both optimisers, on made-up clips of a disc that carries a small badge."""

from itertools import product

import numpy as np
from favae_runs import metric, parser, print_table, runs_of, spread

from seqdis.core.data.sequences import Array

FACTORS = {
    "radius": (4, 5.5, 7),
    "speed": (0.5, 1, 1.5),
    "row": (12, 15, 18),
    "red": (0.4, 1),
    "badge": (0, 1),
}
_FRAMES, _SIDE = 8, 32


def clip(radius: float, speed: float, row: float, red: float, badge: float) -> Array:
    time, rows, columns = np.mgrid[:_FRAMES, :_SIDE, :_SIDE]
    distance = np.hypot(rows - row, columns - 10 - speed * time)[..., None]
    disc, spot = (np.clip(edge - distance, 0, 1) for edge in (radius, 2.5))
    colours = disc * [red, 0.8, 0.2] + badge * spot * [0, -0.8, 0.8]
    return (255 * colours).round().astype(np.uint8)


def main() -> None:
    options = parser(__doc__, seeds=1).parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    labels = np.array(list(product(*(range(len(values)) for values in FACTORS.values()))))
    clips = np.stack([clip(*values) for values in product(*FACTORS.values())])
    if not (file := options.out / "discs.npz").exists():
        np.savez(file, x=clips, labels=labels)
    scores, rows = ("separate_factors", "mig", "explained_variance"), []
    for optimizer in ("adam", "muon"):
        runs = runs_of(options, "favae", {"data.source": file, "model.optimizer": optimizer})
        rows.append([optimizer, *(spread(metric(runs, name)) for name in scores)])
    print_table(["Optimiser", *scores], rows)


if __name__ == "__main__":
    main()
