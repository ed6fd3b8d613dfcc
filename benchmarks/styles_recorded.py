"""What the latents of style are on real recordings, and whether two seeds find the same.

A measure is taken from the raw data of each bout, and counts from the mean of the bout's policy.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from measured import arguments, measured_training, print_header, print_row
from scipy.stats import spearmanr

from seqdis.core import Sequences, load
from seqdis.core.data.sequences import Array
from seqdis.core.inference.segments import Bouts

Measures = dict[str, float]


def cadence(signal: Array, rate: float, band: tuple[float, float]) -> float:
    power = np.abs(np.fft.rfft((signal - signal.mean()) * np.hanning(len(signal)), 8192))
    hertz = np.fft.rfftfreq(8192, 1 / rate)
    return float(hertz[(power * (band[0] < hertz) * (hertz < band[1])).argmax()])


def of_walking(data: Sequences, rows: slice) -> Measures:
    assert data.step_labels is not None
    walks = np.char.startswith(np.char.lower(data.step_labels[rows].astype(str)), "walk")
    force = np.linalg.norm(data.values[rows], axis=1)
    found = {"cadence": cadence(force, 50, (1.2, 2.6)), "size": force.std()}
    return found if walks.mean() > 0.5 and len(force) > 150 else {}


def of_a_mouse(data: Sequences, rows: slice) -> Measures:
    assert data.anchors is not None
    pose, path = data.values[rows], data.anchors[rows, :2]
    if len(pose) < 10:
        return {}
    speed = np.linalg.norm(np.diff(path, axis=0), axis=1).mean()
    return {"speed": np.log(speed), "size of the motion": np.log(np.nanstd(pose, 0).mean())}


def of_a_person(data: Sequences, rows: slice) -> Measures:
    """The outline is what differs from the median frame, so the person must travel."""
    grey = np.asarray(data.values[rows], np.float32).mean(-1)
    outline = np.abs(grey - np.median(grey, 0)) > 25
    columns = outline.sum(1) + 1e-6
    place = np.arange(columns.shape[1])
    centre = columns @ place / columns.sum(1)
    speed = abs(np.median(np.diff(centre)))
    if len(grey) < 25 or speed < 0.5:
        return {}
    width = np.sqrt((columns * (place - centre[:, None]) ** 2).sum(1) / columns.sum(1))
    height = np.median((outline.sum(2) > 1).sum(1))
    return {"speed": speed, "cadence": cadence(width, 25, (1, 4)), "height": height}


class Case(NamedTuple):
    file: str
    flags: str
    measures: Callable[[Sequences, slice], Measures]


CASES = {
    "hapt": Case("pose/hapt/hapt_waist_acc.csv", "--fps 50 --policies 6", of_walking),
    "mice": Case("pose/mice_3d", "--align neck,anus --fps 20", of_a_mouse),
    "weizmann": Case("weizmann", "--ignore direction --policies 10", of_a_person),
}


def told(case: Case, data: Sequences, bouts: Bouts, names: tuple[str, ...]) -> str:
    """Name the latent that follows each measure most closely."""
    assert bouts.mean is not None
    ends = zip(bouts.first, bouts.first + bouts.duration, strict=True)
    found = [case.measures(data, slice(*each)) for each in ends]
    kept, on = np.flatnonzero([*map(len, found)]), np.flatnonzero(names)
    members = (bouts.policy[kept] == np.unique(bouts.policy[kept])[:, None]).astype(float)
    within = np.eye(len(kept)) - members.T @ (members / members.sum(1, keepdims=True))
    latents, parts = within @ bouts.mean[kept][:, on], [f"{len(kept)} bouts"]
    for measure in found[kept[0]]:
        values = within @ np.array([found[row][measure] for row in kept])
        ranks = np.array([spearmanr(values, latent).statistic for latent in latents.T])
        best = np.abs(ranks).argmax()
        parts.append(f"{measure}: `{names[on[best]]}` {ranks[best]:.2f}")
    return "; ".join(parts)


def main() -> None:
    parser = arguments(__doc__, seeds=2)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    print_header("Data", "Seed", "Rank correlations", "Each latent with its closest of seed 0")
    for name in options.cases:
        case, first = CASES[name], None
        for seed in range(options.seeds):
            folder, file = options.out / f"styles-{name}-{seed}", options.data / case.file
            measured_training(
                folder, "--data", file, *case.flags.split(), "--no-generator", "--seed", seed
            )
            run = load(folder)
            bouts, on = run.segment(data := run.read(file)).bouts(), np.flatnonzero(run.style_names)
            assert bouts.mean is not None
            bout = np.searchsorted(bouts.first, np.arange(len(data.values)), side="right") - 1
            by_step = bouts.mean[bout][:, on]
            first = by_step if first is None else first
            alike = np.abs(spearmanr(by_step, first).statistic[: len(on), len(on) :]).max(1)
            agreement = (
                f"`{run.style_names[z]}` {one:.2f}" for z, one in zip(on, alike, strict=True)
            )
            print_row(name, seed, told(case, data, bouts, run.style_names), ", ".join(agreement))


if __name__ == "__main__":
    main()
