"""The coverage of the intervals of `seqdis events`, and the false findings and power of its test.

Each animal is recorded for 10 minutes, and has 20 tones at random times. Its bouts are gamma of
shape 2 with a mean of 2 s, and draw one of six policies from its own Dirichlet shares, whose means
run from 45% to 1%. The window is 2 s before a tone to 4 s after, in bins of 0.25 s.
"""

import argparse
from collections.abc import Iterator
from typing import Any

import numpy as np
from measured import print_header, print_row

from seqdis.cli.comparison.permutation import ALPHA
from seqdis.cli.peri_event.averages import Recording, Trace, summarised
from seqdis.cli.peri_event.shifts import shift_test

SECONDS, TONES, CONCENTRATION = 600, 20, 15
SHARES = np.array([0.45, 0.25, 0.15, 0.1, 0.04, 0.01])
EDGES = np.arange(-8, 17) / 4
CASES: dict[str, dict[str, Any]] = {
    "random tones": {},
    "a tone every 28 s": {"regular": True},
    "one tone": {"tones": 1},
    "late tones, and policy 0 grows fourfold": {"drift": True},
}


def animal(
    random: np.random.Generator,
    *,
    tones: int = TONES,
    regular: bool = False,
    drift: bool = False,
    response: float = 0,
) -> Recording:
    """After the share `response` of the tones, policy 3 holds from 0.5 to 2 s."""
    ends = random.gamma(2, 1, SECONDS).cumsum() - 20
    weights = np.tile(random.dirichlet(CONCENTRATION * SHARES), (len(ends), 1))
    if drift:
        weights[:, 0] *= 4 ** (ends / SECONDS - 0.5)
    policies = (np.log(weights + 1e-300) + random.gumbel(size=weights.shape)).argmax(1)
    steps = np.arange(10 * SECONDS) / 10
    by_step = policies[np.searchsorted(ends, steps)]
    times = np.sort(random.uniform(400 if drift else 10, SECONDS - 10, tones))
    times = 20 + 28.0 * np.arange(tones) if regular else times
    for time in times[random.random(tones) < response]:
        by_step[(steps >= time + 0.5) & (steps < time + 2)] = 3
    trace = Trace.held(steps, np.eye(len(SHARES))[by_step], 0.1, steps == 0)
    return Recording(sequence=0, source=object(), trace=trace, events=[times])


def with_signal(recording: Recording) -> Recording:
    """Put a slow signal of mean 0 in place of the policies, and take the onsets of policy 0."""
    random = np.random.default_rng(int(1e6 * recording.events[0][0]))
    edges, held = recording.trace.edges, recording.trace.values[:, 0]
    noise = np.convolve(random.normal(size=len(held)), np.hanning(30), "same") + random.normal()
    onsets = edges[1:, 0][np.diff(held) > 0]
    return Recording(
        sequence=0, source=object(), trace=Trace(edges, noise[:, None]), events=[onsets]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=400)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    random = np.random.default_rng(options.seed)

    def studies(animals: int, signal: bool = False, **case: Any) -> Iterator[list[list[Recording]]]:
        for _ in range(options.studies):
            made = (animal(random, **case) for _ in range(animals))
            yield [[with_signal(one) if signal else one] for one in made]

    def covered(animals: int, signal: bool) -> list[str]:
        found = summarised(studies(animals, signal), EDGES, shares=not signal)
        truth = 0 if signal else SHARES[:, None]
        hits = ((found["low"] <= truth) & (truth <= found["high"])).mean((0, 1, 3))
        return [f"{share:.1%}" for share in hits]

    def findings(animals: int, **case: Any) -> str:
        tests = (shift_test([one], EDGES, n) for n, one in enumerate(studies(animals, **case)))
        return f"{np.mean([np.nanmin(p) <= ALPHA for _, p in tests]):.1%}"

    print_header("Animals", *(f"Share {share:.0%}" for share in SHARES), "Signal")
    for animals in (3, 6, 12):
        print_row(animals, *covered(animals, False), *covered(animals, True))
    print_header("Studies with a finding", "1 animal", "6 animals")
    cases = CASES | {"a signal round onsets": {"signal": True}}
    for name, case in (cases | {"a response to 20% of tones": {"response": 0.2}}).items():
        print_row(name, *(findings(animals, **case) for animals in (1, 6)))


if __name__ == "__main__":
    main()
