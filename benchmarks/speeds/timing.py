"""Timing two ways of doing one thing, in turns, so that both meet the same load."""

import statistics
import time
from collections.abc import Callable
from typing import NamedTuple

import torch

Work = Callable[[], object]


class Row(NamedTuple):
    """Seconds of each round. The ratio is `theirs` over `ours`."""

    work: str
    against: str
    target: str
    theirs: list[float]
    ours: list[float]
    note: str = ""

    def cells(self) -> tuple[str, ...]:
        ratios = sorted(a / b for a, b in zip(self.theirs, self.ours, strict=True))
        spread = f" ({ratios[0]:.2f} to {ratios[-1]:.2f})" if len(ratios) > 1 else ""
        times = " / ".join(_spelled(statistics.median(each)) for each in (self.theirs, self.ours))
        ratio = f"{statistics.median(ratios):.2f}×{spread}"
        return self.work, self.against, self.target, ratio, times, self.note


def in_turns(
    theirs: Work, ours: Work, *, rounds: int = 15, seconds: float = 0.3, warm_up: int = 5
) -> tuple[list[float], list[float]]:
    """Return the seconds of one call of each, in every round."""
    for _ in range(warm_up):
        theirs(), ours()
    return sides([(seconds_of(theirs, seconds), seconds_of(ours, seconds)) for _ in range(rounds)])


def sides(rounds: list[tuple[float, float]]) -> tuple[list[float], list[float]]:
    return [first for first, _ in rounds], [second for _, second in rounds]


def seconds_of(work: Work, at_least: float = 0.0) -> float:
    """Call until `at_least` seconds have passed, and return the wall time of one call."""
    _wait_for_device()
    started, calls = time.perf_counter(), 0
    while not calls or time.perf_counter() - started < at_least:
        work()
        calls += 1
    _wait_for_device()
    return (time.perf_counter() - started) / calls


def _wait_for_device() -> None:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()


def _spelled(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 1 else f"{seconds:.3g} s"
