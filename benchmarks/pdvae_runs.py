"""The trainings that the benchmarks of the PDVAE paper share. A finished one is reused."""

import argparse
import json
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import measured

from seqdis.core import Dataset, Evaluation, Progress, Registry, Run, Sequences, load, train
from seqdis.core.compute.devices import seeded
from seqdis.core.config.resolve import resolve_data
from seqdis.core.config.settings import parse_assignments
from seqdis.core.reading.dataset import open_dataset
from seqdis.seqvae.metrics.contexts import VIDEO_CONTEXT
from seqdis.seqvae.metrics.frechet import metric as frechet

Settings = Mapping[str, object]

_LOCAL_COPIES = {"moving-mnist": "mnist_idx", "kth": "kth"}
_PROBE = range(20, 60)
_FRECHET_CLIPS = 400
DATASETS = ("moving-mnist", "kth", "vizdoom")


class Trial(NamedTuple):
    """A run folder, and what `seqdis train` printed and cost."""

    folder: Path
    result: dict[str, Any]

    def run(self) -> Run:
        return load(self.folder)

    def kept(self, name: str, compute: Callable[[Run], Any]) -> Any:
        """Return a JSON value that is computed from the run once."""
        return _kept(self.folder / f"benchmark-{name}.json", lambda: compute(self.run()))

    def frechet(self, extractors: list[str]) -> str:
        """Spell each distance on held-out clips, with its real-against-real floor."""

        def measure(run: Run) -> dict[str, Any]:
            clips = run.read()
            clips = clips.select(range(min(len(clips), _FRECHET_CLIPS)))
            with seeded(0, run.device):
                evaluation = Evaluation(run=run, sequences=clips, extractors=tuple(extractors))
                return dict(frechet.measure(evaluation).metrics)

        scores = self.kept(quote(",".join(extractors), safe=""), measure)
        return "; ".join(
            f"{name.partition('[')[0].removeprefix('frechet_')} {value:.3g} "
            f"({scores[f'{name}_floor']:.3g})"
            for name, value in scores.items()
            if f"{name}_floor" in scores
        )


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
        if dataset == "moving-mnist":
            self.settings["data.start"] = options.start
            self.name += "-centre" * (options.start == "centre")
        if dataset in _LOCAL_COPIES and (root := options.data / _LOCAL_COPIES[dataset]).is_dir():
            self.settings["data.root"] = str(root)
        options.out.mkdir(parents=True, exist_ok=True)

    def train(self, preset: str, settings: Settings | None = None, *, name: str = "") -> Trial:
        folder = self.options.out / f"{self.name}-{name or preset}-{self.seed}"
        flags = [preset, "--data", self.dataset, "--seed", self.seed]
        for key, value in {**self.settings, **(settings or {})}.items():
            flags += ["--set", f"{key}={value}"]
        return Trial(folder, measured.measured_training(folder, *flags))

    def default(self, preset: str = "pdvae") -> Trial:
        """Our recipe. On frames of 64×64, `--steps` caps each of its stages."""
        capped = self.dataset != "moving-mnist" and self.options.steps
        return self.train(preset, {"train.max_steps": capped} if capped else {})

    def opened(self) -> Dataset:
        registry = Registry.installed()
        config = resolve_data({**self.settings, "data.source": self.dataset}, registry)
        return open_dataset(config, registry)

    def parts(self) -> tuple[Sequences, Sequences]:
        """Return the clips that the runs train on, and those that they are tested on."""
        dataset = self.opened()
        assert dataset.split
        return dataset.sequences.select(dataset.split.train), dataset.sequences.select(
            dataset.split.test
        )

    def train_for(self, seconds: float, preset: str) -> Trial:
        """Give a preset of one stage as many steps as fit the time."""
        record = self.options.out / f"{self.name}-{preset}-pace.json"
        steps = round(seconds / _kept(record, lambda: self._seconds_a_step(preset)))
        return self.train(preset, {"train.steps": steps})

    def stack(self) -> Trial:
        """On Moving MNIST, the compression layers and a policy layer that is trained alone."""
        return self.train("hqa", {"model.top_codes": 4, "train.steps": 1500})

    def paper(self, preset: str = "pdvae-paper") -> Trial:
        """The paper's method in reduced form, or a baseline, which `--paper-steps` cuts short."""
        name = ",".join([preset, *self.options.set])
        return self.train(preset, paper_settings(self.options), name=name)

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


def paper_settings(options: argparse.Namespace) -> Settings:
    cap = {"train.max_steps": options.paper_steps} if options.paper_steps else {}
    return cap | parse_assignments(options.set)


def kth_without(options: argparse.Namespace, person: int, seed: int = 0) -> Trials:
    return Trials(
        options, "kth", seed, tag=f"-without-{person}", settings={"data.test_persons": person}
    )


def trials_on(options: argparse.Namespace, dataset: str, seed: int = 0) -> Trials:
    """KTH has its official split, unless `--person` names the one to test on."""
    if dataset == "kth" and options.person:
        return kth_without(options, options.person, seed)
    return Trials(options, dataset, seed)


def arguments(description: str | None, seeds: int = 1) -> argparse.ArgumentParser:
    parser = measured.arguments(description, seeds)
    parser.add_argument("--paper-steps", type=int, help="cap each stage of the paper's method")
    parser.add_argument("--set", action="append", default=[], help="KEY=VALUE, of that method")
    parser.add_argument("--equal-time", action="store_true", help="give MoCoGAN that of pdvae")
    parser.add_argument("--steps", type=int, help="cap each stage of our recipe on KTH and VizDoom")
    parser.add_argument("--start", choices=("centre", "random"), default="centre", help="of digits")
    parser.add_argument("--context", type=int, default=VIDEO_CONTEXT, help="frames, for π-Acc")
    parser.add_argument("--person", type=int, help="test on this person of KTH alone")
    parser.add_argument("--extractors", nargs="+", default=["timm/resnet18.a1_in1k@64"])
    return parser


def rows_of_table(description: str | None, models: Sequence[str]) -> Iterator[tuple[Trials, str]]:
    """Read the command line, and give each dataset and seed with each model."""
    parser = arguments(description)
    parser.add_argument("--datasets", nargs="+", choices=DATASETS, default=DATASETS)
    parser.add_argument("--models", nargs="+", choices=models, default=models)
    options = parser.parse_args()
    each = product(options.datasets, range(options.seeds))
    return product((trials_on(options, dataset, seed) for dataset, seed in each), options.models)


def _kept(record: Path, compute: Callable[[], Any]) -> Any:
    if not record.exists():
        record.write_text(json.dumps(compute()))
    return json.loads(record.read_text())
