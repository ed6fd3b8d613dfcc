"""Train the ranker of segmentations on the prior and the real sets, and write it into the package.

The candidates of each problem are kept in --out, so delete them after a change to the search, its
statistics or the prior.
"""

import argparse
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from measured import arguments
from safetensors.numpy import save_file
from scipy.special import entr
from state_prior import Problem, drawn_problem, drawn_ranges
from state_sets import DOMAINS, problems, variant
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, silu

from seqdis.core.data.sequences import Array
from seqdis.seqvae.policies.discovery.ranker import CLIP, LAYERS, WEIGHTS, Ranker
from seqdis.seqvae.policies.discovery.search import search
from seqdis.seqvae.policies.discovery.selection import Candidate, candidates_of
from seqdis.seqvae.policies.discovery.statistics.table import candidate_statistics
from seqdis.seqvae.policies.scaling import Scaling, Weighting

_DRAWS, _CLIP_DRAWS, _RANGE_DRAWS, _FEWEST_VARIANTS = 2000, 300, 140, 14
# The share of training batches that are real, equally from each domain.
_REAL_SHARE = 0.3
# NMI hardly sees a rare state that is lost, or a seam that is found. Users do.
_BONUS = 0.12
_MEMBERS, _WIDTH = 4, 64
_STEPS, _PROBLEMS, _CANDIDATES = 1500, 16, 96
# The weight of the logit's loss, and that of a problem with states in it.
_LOGIT_WEIGHT, _STATES_COUNT = 4.0, 0.6
# In deviations: all candidates of a problem are shifted alike, which keeps domains from showing.
_SHIFT = 0.25


class Example(NamedTuple):
    """The statistics (N, D) of a problem's candidates, their numbers of states, and their NMI."""

    domain: str
    statistics: Array
    counts: Array
    quality: Array
    states: int


def _quality(candidate: Candidate, before: Array) -> float:
    """Return its NMI with the labels of all steps, as estimated from its sample.

    A sample overstates the information, by Miller and Madow's term, and may lack some labels.

    Args:
        before: (S + 1, labels) how many steps before each have each label.
    """
    blocks = candidate.scale.blocks
    table = np.eye(candidate.count)[candidate.path].T @ (before[blocks.stop] - before[blocks.first])
    own, true, both, whole = (
        entr(one / (one.sum() + 1e-9)).sum()
        for one in (table.sum(1), table.sum(0), table, before[-1])
    )
    cells = (
        np.count_nonzero(table) - np.count_nonzero(table.sum(1)) - np.count_nonzero(table.sum(0))
    )
    bouts = np.count_nonzero((np.diff(candidate.path) != 0) | ~blocks.joined[1:]) + 1
    bias = (1 - candidate.scale.coverage) * max(0, cells + 1) / (2 * bouts)
    return float(
        2 * max(0, own + true - both - bias) / (own + true + 1e-12) * min(1, true / (whole + 1e-9))
    )


def _searched(problem: Problem) -> dict[str, Array]:
    x, labels = np.concatenate(problem.recordings, dtype=np.float32), problem.labels
    lengths = np.array([*map(len, problem.recordings)])
    signal = Scaling.fit(x, lengths, Weighting()).signal(x, lengths)
    scales = [*search(signal, signal.seen, np.arange(len(lengths)), None, 0.0)]
    members = labels[:, None] == np.unique(labels[labels >= 0])
    before, candidates = np.pad(members.cumsum(0), ((1, 0), (0, 0))), candidates_of(scales)
    return {
        "statistics": candidate_statistics(scales, signal.values.shape[1]).astype(np.float16),
        "counts": np.array([one.count for one in candidates]),
        "quality": np.array([_quality(one, before) for one in candidates]),
        "states": np.array(members.shape[1]),
    }


def _sources(data: Path) -> Iterator[tuple[str, str, Callable[[], Problem]]]:
    for domain in DOMAINS:
        own = problems(data, domain)
        for index in range(len(own)):
            yield domain, f"o{index}", partial(own.__getitem__, index)
        for index in range(max(_FEWEST_VARIANTS, 2 * len(own))):
            random = np.random.default_rng([3, index])
            yield domain, f"v{index}", partial(variant, own[index % len(own)], random)
    for seed in range(_DRAWS):
        yield "prior", str(seed), partial(drawn_problem, seed)
    # Among clips, a range and distinct states are hard to tell apart.
    for seed in range(_DRAWS, _DRAWS + _CLIP_DRAWS):
        yield "prior", str(seed), partial(drawn_problem, seed, "clips")
    for seed in range(_RANGE_DRAWS):
        yield "prior", f"range{seed}", partial(drawn_ranges, seed)


def examples(options: argparse.Namespace) -> list[Example]:
    (folder := options.out / "candidates").mkdir(parents=True, exist_ok=True)
    found = []
    for domain, name, make in _sources(options.data):
        if not (file := folder / f"{domain}-{name}.npz").exists():
            np.savez(file, allow_pickle=False, **_searched(make()))
        with np.load(file) as own:
            example = Example(domain, *(own[key] for key in Example._fields[1:]))
        exact = (example.counts == example.states) & (
            example.quality > 0.85 * example.quality.max()
        )
        quality = example.quality * (1 + _BONUS * exact)
        found.append(example._replace(quality=quality / (quality.max() + 1e-6)))
    return found


def _some_candidates(example: Example, random: np.random.Generator) -> Array:
    """Draw a few of the best, and mostly ones with few states, which are the close rivals."""
    best, few = np.argsort(-example.quality), np.argsort(example.counts, kind="stable")
    few = few[: max(1, np.count_nonzero(example.counts <= 8))]
    drawn = [
        random.choice(own, count) for own, count in ((best[:4], 2), (best[:24], 2), (best, 32))
    ]
    return np.concatenate([*drawn, random.choice(few, _CANDIDATES - 36)])


def _loss(outputs: Tensor, quality: Tensor, has_states: Tensor) -> Tensor:
    """ListNet's cross entropy, the expected quality and a regression; and the logit's own."""
    scores, logits = outputs.unbind(-1)
    listwise = -((quality / 0.08).softmax(-1) * scores.log_softmax(-1)).sum(-1)
    expected = (scores.softmax(-1) * quality).sum(-1)
    regression = (scores / 10 + 0.5 - quality).square().mean(-1)
    logit = (scores.detach().softmax(-1) * logits).sum(-1)
    states = binary_cross_entropy_with_logits(
        logit, has_states, pos_weight=torch.tensor(_STATES_COUNT)
    )
    return ((listwise - 2 * expected + 5 * regression) * has_states).mean() + _LOGIT_WEIGHT * states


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
    for _ in range(_STEPS):
        drawn = random.choice(len(given), _MEMBERS * _PROBLEMS, p=chances / chances.sum())
        batch = [(given[index], _some_candidates(given[index], random)) for index in drawn]
        inputs = torch.from_numpy(np.stack([one.statistics[rows] for one, rows in batch])).float()
        inputs = ((inputs - torch.from_numpy(mean)) / torch.from_numpy(scale)).clamp(-CLIP, CLIP)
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
