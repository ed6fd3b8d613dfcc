"""Train the ranker of segmentations on the prior and the real sets, and write it into the package.

The candidates of each problem are kept in --out, so delete them after a change to the search, its
statistics or the prior.
"""

import argparse
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count, islice, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from measured import arguments
from safetensors.numpy import save_file
from scipy.special import entr
from state_prior import (
    Problem,
    drawn_control,
    drawn_moves,
    drawn_problem,
    drawn_process,
    drawn_ranges,
    drawn_relays,
    drawn_set_points,
    drawn_steady,
    drawn_steering,
    drawn_subjects,
    drawn_switches,
    drawn_timetable,
)
from state_schedules import Draw
from state_sets import DOMAINS, problems, variant
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, silu

from seqdis.core.data.sequences import Array
from seqdis.seqvae.policies.discovery.clustering import class_sums
from seqdis.seqvae.policies.discovery.ranker import CLIP, LAYERS, WEIGHTS, Ranker
from seqdis.seqvae.policies.discovery.search import Scale, search
from seqdis.seqvae.policies.discovery.selection import candidates_of
from seqdis.seqvae.policies.discovery.statistics.table import candidate_statistics
from seqdis.seqvae.policies.scaling import Scaling, Weighting

# Each family of the prior, with its first seed and its number of draws.
_FAMILIES: dict[str, tuple[Callable[[int], Problem], int, int]] = {
    "": (drawn_problem, 0, 1300),
    # Among clips, a range and distinct states are hard to tell apart.
    "clips": (partial(drawn_problem, kind="clips"), 2200, 200),
    "range": (drawn_ranges, 0, 420),
    "sorted": (partial(drawn_ranges, by_state=True), 1000, 120),
    "control": (drawn_control, 10**6, 360),
    "subjects": (drawn_subjects, 3 * 10**6, 260),
    "epochs": (partial(drawn_subjects, apart=False), 7 * 10**6, 200),
    "faint": (partial(drawn_subjects, faint=True), 9 * 10**6, 200),
    "process": (drawn_process, 2 * 10**7, 1320),
    "switches": (drawn_switches, 10**7, 140),
    "relays": (drawn_relays, 11 * 10**6, 100),
    "moves": (drawn_moves, 12 * 10**6, 200),
    "steady": (drawn_steady, 4 * 10**6, 400),
    "steering": (drawn_steering, 6 * 10**6, 160),
    "pairs": (partial(drawn_steering, paired=True), 13 * 10**6, 160),
    "timetable": (drawn_timetable, 8 * 10**6, 100),
    "points": (drawn_set_points, 5 * 10**6, 160),
}
# Short series cost a third as much, and the ranker gains from every further problem.
_SHORT_DRAWS, _SHORT, _MIN_VARIANTS = 800, 4000, 32
# The share of training batches that are real, equally from each domain.
_REAL_SHARE = 0.25
# States that no candidate finds to this NMI teach nothing.
_MIN_QUALITY = 0.25
# States that were fitted to a sample suit the rest less, by this power of its share.
_OVERFITTING = 0.04
# NMI hardly sees a rare state that is lost, or a seam that is found. Users do.
_BONUS = 0.12
_USUAL_BEST = 0.8
_MEMBERS, _WIDTH = 5, 96
_STEPS, _PROBLEMS, _CANDIDATES = 7000, 16, 96
# So many lists of candidates are drawn from each problem.
_LISTS = 24
# The weight of the logit's loss, and that of a problem with states in it.
_LOGIT_WEIGHT, _STATES_COUNT = 4.0, 0.5
# In deviations: all candidates of a problem are shifted alike, which keeps domains from showing.
_SHIFT = 0.3


class Example(NamedTuple):
    """The statistics (N, D) of a problem's candidates, their numbers of states, and their NMI."""

    domain: str
    statistics: Array
    counts: Array
    quality: Array
    states: int


def _qualities(scale: Scale, before: Array) -> Iterator[float]:
    """Yield each path's NMI with the labels of all steps, as estimated from the sample.

    A sample overstates the information, by Miller and Madow's term, and may lack some labels.

    Args:
        before: (S + 1, labels) how many steps before each have each label.
    """
    members, cuts = before[scale.blocks.stop] - before[scale.blocks.first], ~scale.blocks.joined[1:]
    true, whole = _entropy(members.sum(0)), _entropy(before[-1])
    for candidate in candidates_of([scale]):
        table = class_sums(members, candidate.path, candidate.count)[1]
        own, both = _entropy(table.sum(1)), _entropy(table)
        rows, columns = (np.count_nonzero(table.sum(axis)) for axis in (1, 0))
        bouts = np.count_nonzero((candidate.path[1:] != candidate.path[:-1]) | cuts) + 1
        bias = max(0, np.count_nonzero(table) - rows - columns + 1) / (2 * bouts)
        shared = max(0, own + true - both - (1 - scale.coverage) * bias)
        kept = min(1, true / (whole + 1e-9)) * scale.coverage**_OVERFITTING
        yield 2 * shared / (own + true + 1e-12) * kept


def _entropy(counts: Array) -> float:
    return float(entr(counts / (counts.sum() + 1e-9)).sum())


def _scales(problem: Problem) -> list[Scale]:
    x = np.concatenate(problem.recordings, dtype=np.float32)
    lengths, every = np.array([*map(len, problem.recordings)]), np.ones(len(x), bool)
    signal = Scaling.with_transitions(x, lengths, Weighting(inputs=problem.inputs), every)[1]
    return [*search(signal, every, np.arange(len(lengths)), None)]


def _measured(scales: list[Scale], labels: Array) -> dict[str, Array]:
    members = labels[:, None] == np.unique(labels[labels >= 0])
    before = np.pad(members.cumsum(0), ((1, 0), (0, 0)))
    return {
        "statistics": candidate_statistics(scales).astype(np.float16),
        "counts": np.array([one.count for one in candidates_of(scales)]),
        "quality": np.array([one for scale in scales for one in _qualities(scale, before)]),
        "states": np.array(members.shape[1]),
    }


def _sources(data: Path) -> Iterator[tuple[str, str, Callable[[], Problem]]]:
    for domain in DOMAINS:
        own = problems(data, domain)
        for index in range(len(own)):
            yield domain, f"o{index}", partial(own.__getitem__, index)
        for index in range(max(_MIN_VARIANTS, 2 * len(own))):
            random = np.random.default_rng([3, index])
            yield domain, f"v{index}", partial(variant, own[index % len(own)], random)
    for name, (draw, first, draws) in _FAMILIES.items():
        for index in range(draws):
            yield "prior", f"{name}{index}", partial(draw, first + index)
    short = (seed for seed in count(2 * 10**6) if Draw(seed).steps <= _SHORT)
    for index, seed in enumerate(islice(short, _SHORT_DRAWS)):
        yield "prior", f"short{index}", partial(drawn_problem, seed)


def examples(options: argparse.Namespace) -> list[Example]:
    (folder := options.out / "candidates").mkdir(parents=True, exist_ok=True)
    found = []
    for domain, name, make in _sources(options.data):
        if not (file := folder / f"{domain}-{name}.npz").exists():
            problem = make()
            np.savez(file, allow_pickle=False, **_measured(_scales(problem), problem.labels))
        with np.load(file) as own:
            example = Example(domain, *(own[key] for key in Example._fields[1:]))
        # What is left of a real series when one label is kept still has states of some kind.
        cut_down = example.states == 1 and domain != "prior" and name[0] == "v"
        if cut_down or (example.states > 1 and example.quality.max() < _MIN_QUALITY):
            continue
        exact = (example.counts == example.states) & (
            example.quality > 0.85 * example.quality.max()
        )
        found.append(example._replace(quality=example.quality * (1 + _BONUS * exact)))
    return found


def _some_candidates(example: Example, random: np.random.Generator) -> Array:
    """Return lists (L, N): a few of the best, and mostly their close rivals, with few states."""
    best, few = np.argsort(-example.quality), np.argsort(example.counts, kind="stable")
    few = few[: max(1, np.count_nonzero(example.counts <= 8))]
    drawn = [
        random.choice(own, (_LISTS, size))
        for own, size in ((best[:4], 2), (best[:24], 2), (best, 32), (few, _CANDIDATES - 36))
    ]
    return np.hstack(drawn)


def _loss(outputs: Tensor, quality: Tensor, has_states: Tensor) -> Tensor:
    """ListNet's cross entropy, the expected quality and a regression; and the logit's own.

    A problem counts by its best NMI. Where that is low, any fine partition is nearly the best.
    """
    (scores, logits), best = outputs.unbind(-1), quality.amax(-1) + 1e-6
    quality, weight = quality / best[:, None], has_states * best / _USUAL_BEST
    listwise = -((quality / 0.08).softmax(-1) * scores.log_softmax(-1)).sum(-1)
    expected = (scores.softmax(-1) * quality).sum(-1)
    regression = (scores / 10 + 0.5 - quality).square().mean(-1)
    logit = (scores.detach().softmax(-1) * logits).sum(-1)
    states = binary_cross_entropy_with_logits(
        logit, has_states, pos_weight=torch.tensor(_STATES_COUNT)
    )
    return ((listwise - 2 * expected + 5 * regression) * weight).mean() + _LOGIT_WEIGHT * states


def trained(given: list[Example]) -> Ranker:
    """Train each member on batches of its own."""
    random, generator = np.random.default_rng(0), torch.Generator().manual_seed(0)
    sample = np.concatenate([one.statistics[::50] for one in given], dtype=np.float32)
    mean, scale = sample.mean(0), sample.std(0) + np.float32(1e-3)
    sizes = Counter(one.domain for one in given)
    shares = dict.fromkeys(sizes, _REAL_SHARE / max(1, len(sizes) - 1)) | {"prior": 1 - _REAL_SHARE}
    chances = np.array([shares[one.domain] / sizes[one.domain] for one in given])
    tensors = {}
    for layer, (rows, columns) in enumerate(pairwise([len(mean), *[_WIDTH] * (LAYERS - 1), 2])):
        weight = torch.randn(_MEMBERS, rows, columns, generator=generator) / (3 * rows) ** 0.5
        tensors[f"weight.{layer}"] = weight.requires_grad_()
        tensors[f"bias.{layer}"] = torch.zeros(_MEMBERS, 1, columns, requires_grad=True)
    optimizer = torch.optim.AdamW(tensors.values(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 4e-3, total_steps=_STEPS)
    lists, shape = [_some_candidates(one, random) for one in given], (_STEPS, _MEMBERS * _PROBLEMS)
    for drawn in random.choice(len(given), shape, p=chances / chances.sum()):
        numbers = random.integers(_LISTS, size=len(drawn))
        batch = [
            (given[one], lists[one][number]) for one, number in zip(drawn, numbers, strict=True)
        ]
        inputs = torch.from_numpy(np.stack([one.statistics[rows] for one, rows in batch])).float()
        inputs.sub_(torch.from_numpy(mean)).div_(torch.from_numpy(scale)).clamp_(-CLIP, CLIP)
        inputs += _SHIFT * torch.randn(len(batch), 1, len(mean), generator=generator)
        hidden = inputs.view(_MEMBERS, -1, len(mean))
        for layer in range(LAYERS):
            hidden = silu(hidden) if layer else hidden
            hidden = torch.baddbmm(tensors[f"bias.{layer}"], hidden, tensors[f"weight.{layer}"])
        quality = np.stack([one.quality[rows] for one, rows in batch])
        has_states = torch.tensor([float(one.states > 1) for one, _ in batch])
        optimizer.zero_grad()
        _loss(
            hidden.view(len(batch), -1, 2), torch.from_numpy(quality).float(), has_states
        ).backward()
        optimizer.step()
        schedule.step()
    weights = {name: tensor.numpy(force=True) for name, tensor in tensors.items()}
    return Ranker(weights | {"mean": mean, "scale": scale})


def main() -> None:
    save_file(trained(examples(arguments(__doc__, seeds=1).parse_args())).tensors, WEIGHTS)


if __name__ == "__main__":
    main()
