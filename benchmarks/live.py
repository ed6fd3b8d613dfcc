"""What each lag costs in agreement with `segment`, and how fast steps go through one at a time."""

import time

import numpy as np
from measured import arguments, measured_training, print_header, print_row
from speeds.inputs import RATE, write_series

from seqdis.core import load

CASES = {
    "hapt_auto": ("pose/hapt/hapt_waist_acc.csv", 50, ()),
    "mice": ("pose/mice_3d", 20, ("--align", "neck,anus", "--fps", 20)),
}
SECONDS = (0.2, 0.5, 1, 2)
_STEPS = 6000
_SYNTHETIC_ROWS = 100_000


def main() -> None:
    options = arguments(__doc__, seeds=1).parse_args()
    print_header("Data", "Lag, s", "Agreement", "Steps a second")
    options.out.mkdir(parents=True, exist_ok=True)
    write_series(table := options.out.absolute() / "synthetic.csv", _SYNTHETIC_ROWS)
    for name, (file, rate, flags) in (CASES | {"synthetic": (table, RATE, ())}).items():
        path, folder = options.data / file, options.out / f"{name}-0"
        measured_training(folder, "--data", path, *flags, "--no-generator")
        run = load(folder)
        whole, steps = run.segment(given := run.read(path)).policy[:_STEPS], given
        if body := run.description.body:
            steps = body.to_points(given)
        for seconds in SECONDS:
            live, started = run.live(lag=round(seconds * rate)), time.process_time()
            rows = [*map(live.push, steps.values[:_STEPS]), live.close()]
            pace = _STEPS / (time.process_time() - started)
            agreement = np.mean(np.concatenate([one.policy for one in rows]) == whole)
            print_row(name, seconds, f"{agreement:.1%}", f"{pace:,.0f}")


if __name__ == "__main__":
    main()
