"""The trainings that the benchmarks of the PDVAE paper share. A finished one is reused."""

import argparse
import json
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import measured

from seqdis.core import Progress, Run, load, train

Settings = Mapping[str, object]

_LOCAL_COPIES = {"moving-mnist": "mnist_idx", "kth": "kth"}
_PROBE = range(20, 60)


class Trial(NamedTuple):
    """A run folder, and what `seqdis train` printed and cost."""

    folder: Path
    result: dict[str, Any]

    def run(self) -> Run:
        return load(self.folder)

    def kept(self, name: str, compute: Callable[[Run], Any]) -> Any:
        """Return a JSON value that is computed from the run once."""
        return _kept(self.folder / f"benchmark-{name}.json", lambda: compute(self.run()))


class Trials:
    """Trains on one dataset with one seed. `settings` choose the data, and `tag` names them."""

    def __init__(
        self,
        options: argparse.Namespace,
        dataset: str,
        seed: int = 0,
        *,
        tag: str = "",
        settings: Settings | None = None,
    ) -> None:
        self.options, self.dataset, self.seed = options, dataset, seed
        self.name = f"{dataset.removeprefix('moving-')}{tag}"
        self.settings = dict(settings or {})
        if dataset in _LOCAL_COPIES and (root := options.data / _LOCAL_COPIES[dataset]).is_dir():
            self.settings["data.root"] = str(root)
        options.out.mkdir(parents=True, exist_ok=True)

    def train(self, preset: str, settings: Settings | None = None, *, name: str = "") -> Trial:
        folder = self.options.out / f"{self.name}-{name or preset}-{self.seed}"
        flags = [preset, "--data", self.dataset, "--seed", self.seed]
        for key, value in {**self.settings, **(settings or {})}.items():
            flags += ["--set", f"{key}={value}"]
        return Trial(folder, measured.measured_training(folder, *flags))

    def train_for(self, seconds: float, preset: str) -> Trial:
        """Give a preset of one stage as many steps as fit the time."""
        record = self.options.out / f"{self.name}-{preset}-pace.json"
        steps = round(seconds / _kept(record, lambda: self._seconds_a_step(preset)))
        return self.train(preset, {"train.steps": steps})

    def stack(self) -> Trial:
        """The compression layers, and on top a policy layer that is trained alone."""
        return self.train("hqa", {"model.top_codes": 4, "train.steps": 1500})

    def paper(self, preset: str = "pdvae-paper") -> Trial:
        """The paper's method in reduced form, or its twin, for `--paper-steps` joint steps."""
        settings: dict[str, object] = {"train.steps": self.options.paper_steps}
        if preset == "pdvae-paper":
            settings["model.stack"] = self.stack().folder
        return self.train(preset, settings)

    def _seconds_a_step(self, preset: str) -> float:
        times = []

        def note(progress: Progress) -> None:
            times.append(time.process_time())
            if progress.step == _PROBE.stop:
                raise KeyboardInterrupt

        with tempfile.TemporaryDirectory() as scratch:
            try:
                train(preset, data=self.dataset, settings=self.settings, out=scratch, progress=note)
            except KeyboardInterrupt:
                if len(times) < _PROBE.stop:
                    raise
        return (times[-1] - times[_PROBE.start - 1]) / len(_PROBE)


def arguments(description: str | None, seeds: int = 1) -> argparse.ArgumentParser:
    parser = measured.arguments(description, seeds)
    parser.add_argument("--paper-steps", type=int, default=10_000, help="of pdvae-paper")
    return parser


def _kept(record: Path, compute: Callable[[], Any]) -> Any:
    if not record.exists():
        record.write_text(json.dumps(compute()))
    return json.loads(record.read_text())
