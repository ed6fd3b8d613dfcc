"""What each part of discovery is worth: mean AMI with that part off, on series used in tuning."""

import tempfile
from typing import Any

import numpy as np
from made_up_states import drawn_regimes
from measured import arguments, print_header, print_row
from sklearn.metrics import adjusted_mutual_info_score
from state_methods import ours
from states import series

from seqdis.core import Component, Registry, train
from seqdis.core.data.sequences import Array
from seqdis.seqvae.discovery.tuning import Tuning
from seqdis.seqvae.policy_features.channels import Channels

VARIANTS: dict[str, dict[str, Any]] = {
    "The default": {},
    "No search for lasting bouts": {"cut_cost": 1e9},
    "No search for gaps": {"least_gap": 1e9},
    "One grain, of 32 steps": {"grains": (32,)},
    "Chance phases are not joined": {"same_channels": 0},
    "No forecast": {"forecast_weight": 0},
    "No removal of drift": {"abruptness": 0},
    "Spikes are not tamed": {"spike_reach": None},
}
_LONGEST_TSSB = 3000
_MADE_UP = 9
_GENERATOR_STEPS = 600
Cases = list[tuple[Array, Array]]


def with_tuning(changes: dict[str, Any]) -> dict[str, Any]:
    class Tuned(Channels):
        tuning = Tuning(**changes)

    part = Component(kind="policy-features", name="tuned", target=Tuned)
    registry = Registry.installed().including(part)
    return {"registry": registry, "settings": {"model.policy_features": "tuned"}}


def with_dynamics(x: Array) -> dict[float, Array]:
    """Train the generator once, and label with several caps on its evidence."""
    with tempfile.TemporaryDirectory() as out:
        settings = {"model.transition": "gaussian"}
        run, paths = train(data=[x], out=out, steps=_GENERATOR_STEPS, settings=settings), {}
        route: Any = run.model.route
        for cap in (0, 0.3, 1, 5):
            route.dynamics_evidence = cap
            paths[cap] = run.segment([x]).policy
    return paths


def main() -> None:
    parser = arguments(__doc__, seeds=1)
    parser.add_argument("--dynamics", action="store_true", help="weigh the generator's evidence")
    options = parser.parse_args()
    sets: dict[str, Cases] = {
        name: [(x, labels) for _, x, labels, aside in series(options.data, name) if not aside]
        for name in ("tssb", "mocap", "skab")
    }
    sets["tssb"] = [case for case in sets["tssb"] if len(case[0]) <= _LONGEST_TSSB]
    sets["made up"] = [drawn_regimes(100 + draw) for draw in range(_MADE_UP)]
    print_header("Variant", *sets)
    rows: dict[str, dict[str, list[float]]] = {}
    for name, cases in sets.items():
        for x, labels in cases[:4] if options.dynamics else cases:
            if options.dynamics:
                found = {f"Cap {cap}": path for cap, path in with_dynamics(x).items()}
            else:
                found = {title: ours(x, **with_tuning(one)) for title, one in VARIANTS.items()}
            for title, path in found.items():
                score = adjusted_mutual_info_score(labels, path)
                rows.setdefault(title, {}).setdefault(name, []).append(score)
    for title, scores in rows.items():
        print_row(title, *(f"{np.mean(each):.3f}" for each in scores.values()))


if __name__ == "__main__":
    main()
