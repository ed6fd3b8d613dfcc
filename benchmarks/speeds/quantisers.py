"""Our quantisers against vector-quantize-pytorch, forward and backward."""

from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor
from torch.profiler import ProfilerActivity, profile

from seqdis.quantize import StochasticQuantizer, VectorQuantizer
from speeds.timing import Row, Work, in_turns

# Clips, cells of each, numbers in a code, and codes. The first two are lowest layers of Table 4.
_SHAPES = {
    "HQA, Moving MNIST": (64, 16 * 16, 128, 256),
    "HQA, KTH": (16, 32 * 32, 256, 256),
    "8,192 codes": (16, 16 * 16, 64, 8192),
}
_TRAINED = {"learnable_codebook": True, "ema_update": False}
# Values, indices and the loss.
Apply = Callable[[Tensor], tuple[Tensor, Tensor, Tensor]]


def rows(device: torch.device) -> Iterator[Row]:
    for name, (clips, cells, dim, codes) in _SHAPES.items():
        x = (torch.randn(clips, cells, dim, device=device) / dim**0.5).requires_grad_()
        for mode in ("EMA", "trained codes", "sampled"):
            peer, own = _pair(mode, codes, dim, device)
            if mode != "sampled":
                _check_equal(peer, own, x)
            theirs, ours = _both_ways(peer, x), _both_ways(own, x)
            timed = in_turns(theirs, ours, rounds=3, seconds=0.5, warm_up=1)
            memory = " / ".join(f"{_peak_bytes(each, device) / 1e6:.0f}" for each in (theirs, ours))
            # The peer has no soft sample and no entropy term, so it does less in that mode.
            target = "1×" if mode == "sampled" else "1.5×"
            work = f"Quantiser, {name}, {mode}"
            yield Row(work, "`vector-quantize-pytorch`", target, *timed, f"{memory} MB")


def _pair(mode: str, codes: int, dim: int, device: torch.device) -> tuple[Apply, Apply]:
    from vector_quantize_pytorch import VectorQuantize

    options: dict[str, Any] = {"rotation_trick": False, "dead_code_threshold_ratio": 0.0}
    options |= {"decay": 0.99} if mode == "EMA" else _TRAINED
    peer = VectorQuantize(dim, codes, stochastic_sample_codes=mode == "sampled", **options)
    own = (
        StochasticQuantizer(codes, dim)
        if mode == "sampled"
        else VectorQuantizer(codes, dim, ema_decay=options.get("decay"))
    )
    with torch.no_grad():
        peer._codebook.embed.copy_(own.codebook.vectors)
        peer._codebook.embed_avg.copy_(own.codebook.vectors)
        peer._codebook.cluster_size.fill_(1)
    own.to(device)

    def ours(x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        result = own(x)
        return (
            result.values,
            result.indices,
            torch.stack([*result.losses.values()]).sum() / x.numel(),
        )

    return peer.to(device), ours


def _check_equal(peer: Apply, own: Apply, x: Tensor) -> None:
    """Rounding may part a near tie, so a vector in a thousand may differ."""
    results = []
    for apply in (peer, own):
        values, indices, loss = apply(x)
        results.append((indices, values, *torch.autograd.grad(loss * x.numel() + values.sum(), x)))
    same = results[0][0] == results[1][0]
    assert same.float().mean() > 0.999
    torch.testing.assert_close(*([each[same] for each in result] for result in results))


def _both_ways(apply: Apply, x: Tensor) -> Work:
    upstream = torch.randn_like(x)

    def work() -> None:
        values, _, loss = apply(x)
        torch.autograd.backward([values, loss], [upstream, torch.ones_like(loss)])
        x.grad = None

    return work


def _peak_bytes(work: Work, device: torch.device) -> int:
    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        work()
        return torch.cuda.max_memory_allocated() - before
    with profile(activities=[ProfilerActivity.CPU], profile_memory=True) as traced:
        work()
    results: Any = traced.profiler
    events = [each for each in results.kineto_results.events() if each.name() == "[memory]"]
    return max(accumulate(each.nbytes() for each in sorted(events, key=lambda e: e.start_ns())))
