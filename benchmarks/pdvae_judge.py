"""π-Acc with a judge that, like the pairing of policies and classes, has seen no test clip."""

from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from pdvae_runs import Trial, Trials
from scipy.optimize import linear_sum_assignment

from seqdis.core import DataDescription, InfersPolicies, Run, Sequences
from seqdis.core.compute.devices import seeded
from seqdis.core.data.sequences import Array
from seqdis.seqvae.metrics.contexts import HORIZON
from seqdis.seqvae.metrics.judge import Judge
from seqdis.seqvae.metrics.matching import Matching

_MAX_TAUGHT, _MAX_TESTED, _MIN_GENERATED = 700, 256, 200
_SHUFFLES = 1000


class Verdict(NamedTuple):
    """Accuracies with the classes weighted equally.

    Attributes:
        shuffled: What 95% of `pi` stay under when the policies are shuffled among the clips.
        judge: The judge's on real test clips.
        inferred: That of the model's own policies on real test clips.
    """

    pi: float
    shuffled: float
    judge: float
    inferred: float

    def cells(self) -> list[str]:
        return [f"{100 * each:.1f}" for each in self]


TITLES = ("π-Acc", "Shuffled, 95%", "Judge", "Real clips")


def verdict(trials: Trials, trial: Trial) -> Verdict:
    context = trials.options.context
    name = f"verdict-after-{context}"
    return Verdict(*trial.kept(name, lambda run: _judged(run, context, *_court(trials))))


@cache
def _court(trials: Trials) -> tuple[Judge, Sequences, Sequences]:
    """Every model of one dataset meets the same judge."""
    taught, tested = trials.parts()
    taught = taught.select(range(min(len(taught), _MAX_TAUGHT)))
    with seeded(0, torch.device("cpu")):
        description = DataDescription.of(taught, wraps=trials.dataset == "moving-mnist")
        judge = Judge(description, len(description.classes))
        judge.fit(_video(taught), torch.as_tensor(taught.labels), steps=800)
    return judge, taught, tested.select(range(min(len(tested), _MAX_TESTED)))


def _judged(run: Run, context: int, judge: Judge, taught: Sequences, tested: Sequences) -> Verdict:
    assert isinstance(run.model, InfersPolicies)
    labels, policies = np.asarray(tested.labels), run.model.policies
    known, found = (run.encode(each).arrays_by_name()["policy"] for each in (taught, tested))
    pairs = Matching.of(np.asarray(taught.labels), known, policies).confusion
    policy_of = linear_sum_assignment(pairs / pairs.sum(1, keepdims=True), maximize=True)[1]
    samples = -(-_MIN_GENERATED // len(tested))
    made = (
        run.generate(tested, policy=k, seed=k, length=HORIZON, context=context, samples=samples)
        for k in policy_of.tolist()
    )
    seen = np.stack([judge.classify(_video(clips)).numpy() for clips in made])
    asked, random = np.arange(len(seen))[:, None], np.random.default_rng(0)
    shuffled = [(random.permuted(seen, axis=0) == asked).mean() for _ in range(_SHUFFLES)]
    return Verdict(
        pi=float((seen == asked).mean()),
        shuffled=float(np.quantile(shuffled, 0.95)),
        judge=_balanced(judge.classify(_video(tested)).numpy() == labels, labels),
        inferred=_balanced(found == policy_of[labels], labels),
    )


def _balanced(right: Array, labels: Array) -> float:
    return float(np.mean([right[labels == label].mean() for label in np.unique(labels)]))


def _video(clips: Sequences) -> torch.Tensor:
    x = torch.tensor(np.asarray(clips))
    return x.reshape(*x.shape[:4], -1).movedim(-1, 2) / 255
