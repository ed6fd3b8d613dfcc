"""The scout: groups the training data once, then scores any step under each group."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor, nn

from seqdis.core import Batch, BatchSource, DataDescription, InputError
from seqdis.seqvae.scout import selection
from seqdis.seqvae.scout.actions import ACTION_SIZE
from seqdis.seqvae.scout.mixture import Mixture
from seqdis.seqvae.scout.signals import SeriesSignal, Signal, VideoSignal
from seqdis.seqvae.scout.statistics import local_statistics, reach, statistics_size
from seqdis.seqvae.scout.views import ActionView, Sample, TextureView, View

_STEPS_AT_ONCE = 2**13
_LONGEST_WINDOW = {"video": 96, "series": 1024}
# Every training step reads a span beyond its own window, which is dear for video.
_LONGEST_SPAN = {"video": 16, "series": 128}
_SAMPLED_STEPS = {"video": 2**14, "series": 2**17}
_MOST_WINDOWS = 4096
_FEWEST_DIMENSIONS = 12
_SLOW_LAG = 3
_CLEAR, _NO_GAPS = 0.02, 100.0


class Scout(nn.Module):
    """Gives each policy a Gaussian over single actions, or over local statistics.

    Args:
        policies: K, or None to choose it.
        longest_span: The most steps that local statistics may be taken over.

    Attributes:
        span: Steps of the local statistics. 0 when actions are scored one by one.
        doubt: How unclear the gaps between the actions of neighbouring frames were.
        slow: Whether frames three steps apart are compared instead.
        evidence: For each K from 1 that was weighed, a row of `selection.weigh_counts`. Else 0.
    """

    shares: Tensor
    means: Tensor
    own_shapes: Tensor
    shared_shape: Tensor
    typical: Tensor
    basis: Tensor
    evidence: Tensor

    def __init__(
        self, description: DataDescription, policies: int | None, longest_span: float = math.inf
    ) -> None:
        super().__init__()
        self.description = description
        self.chooses = policies is None
        self.policies = policies or selection.MOST_AUTO_POLICIES
        self.longest_span = min(longest_span, _LONGEST_SPAN[description.kind])
        video = description.kind == "video"
        self.signal = VideoSignal(description) if video else SeriesSignal(description)
        self.slow_signal = VideoSignal(description, _SLOW_LAG) if video else None
        self.doubt, self.slow = 0.0, False
        self.span = 0 if video else 4
        size = statistics_size(self.signal.channels)
        self.register_buffer("shares", torch.full((self.policies,), 1 / self.policies))
        kept = min(size, max(_FEWEST_DIMENSIONS, 2 * (policies or 0)))
        self.register_buffer("means", torch.zeros(self.policies, kept))
        self.register_buffer("own_shapes", torch.eye(ACTION_SIZE).repeat(self.policies, 1, 1))
        self.register_buffer("shared_shape", torch.eye(kept)[None])
        self.register_buffer("basis", torch.eye(size, kept))
        self.register_buffer("typical", torch.zeros(size))
        self.register_buffer("evidence", torch.zeros(selection.MOST_AUTO_POLICIES, 2))

    def get_extra_state(self) -> Tensor:
        return torch.tensor([self.policies, self.span, self.slow, self.doubt], dtype=torch.float64)

    def set_extra_state(self, state: Tensor) -> None:
        *whole, self.doubt = state.tolist()
        self.policies, self.span, self.slow = int(whole[0]), int(whole[1]), bool(whole[2])

    @property
    def step_weight(self) -> float:
        """What one step's evidence counts for. Neighbours share most of their span."""
        return 2 / self.span if self.span else 1.0

    @property
    def unclear(self) -> bool:
        """Whether frames further apart are worth a look."""
        return self.doubt > _CLEAR and self.description.length >= 2 * _SLOW_LAG

    @torch.no_grad()
    def costs(self, batch: Batch) -> Tensor:
        """Return (B, T, K) in nats above each step's cheapest policy."""
        signal = (self.slow_signal if self.slow and self.slow_signal else self.signal)(batch)
        shares, means = self.shares[: self.policies], self.means[: self.policies]
        with torch.autocast(batch.values.device.type, enabled=False):
            if self.span:
                mixture = Mixture(shares, means, self.shared_shape)
                parts = [mixture.costs(part) for part in self._statistics(signal)]
                costs = torch.cat(parts, 1) * self.step_weight
            else:
                mixture = Mixture(shares, means[:, :ACTION_SIZE], self.own_shapes[: self.policies])
                costs = mixture.costs(signal.values[..., :ACTION_SIZE])
        return (costs - costs.amin(-1, keepdim=True)) * signal.mask.any(-1, keepdim=True)

    @torch.no_grad()
    def fit(self, source: BatchSource) -> None:
        """Find the groups, numbered from the largest."""
        sample = self._sample(self.signal, source)
        gaps = ActionView.with_gaps(sample, self._counts) if self.slow_signal else None
        self.doubt = gaps.doubt if gaps else _NO_GAPS
        if gaps:
            self._adopt(gaps.view, gaps.counts)
        else:
            view = TextureView(sample, self.longest_span, self.basis.shape[1])
            self._adopt(view, self._counts)

    @torch.no_grad()
    def fit_slowly(self, source: BatchSource) -> None:
        """Change to frames further apart if they show clearer gaps, as slow motion does."""
        if self.slow_signal is None or not self.unclear:
            return
        # A lag blurs the moment of a change, so it is no help where policies change often.
        sample = self._sample(self.slow_signal, source)
        gaps = ActionView.with_gaps(sample, self._counts, purity=0.8)
        if gaps and gaps.doubt < self.doubt:
            self.slow = True
            self._adopt(gaps.view, gaps.counts)

    def survey(self, source: BatchSource, share: float = 1.0) -> Iterator[Batch]:
        """Yield long training windows, none twice: a `share` of as many as `fit` looks at."""
        kind = self.description.kind
        length = min(self.description.length, _LONGEST_WINDOW[kind])
        wanted = math.ceil(share * min(_SAMPLED_STEPS[kind] / length, _MOST_WINDOWS))
        size = max(1, min(wanted, 2**21 // (length * math.prod(self.description.shape))))
        seen: set[tuple[int, int]] = set()
        for _ in range(3 * math.ceil(wanted / size)):
            batch = source.sample(size, length)
            places = zip(batch.ids.tolist(), batch.times[:, 0].tolist(), strict=True)
            fresh = {place: row for row, place in enumerate(places) if place not in seen}
            seen.update(fresh)
            if fresh:
                yield batch.rows(list(fresh.values()))
            if len(seen) >= wanted:
                return

    @property
    def _counts(self) -> list[int]:
        return list(range(2 if self.chooses else len(self.shares), len(self.shares) + 1))

    def _sample(self, signal: VideoSignal | SeriesSignal, source: BatchSource) -> Sample:
        if isinstance(signal, SeriesSignal):
            signal.fit(self.survey(source))
        parts = [(*signal(batch), batch.ids, batch.times) for batch in self.survey(source)]
        values, mask, ids, times = (torch.cat(part) for part in zip(*parts, strict=True))
        if not mask.any():
            raise InputError("The training data has no two neighbouring steps to learn from.")
        if isinstance(signal, VideoSignal):
            values = signal.standardise(Signal(values, mask)).values
        return Sample(Signal(values.cpu(), mask.cpu()), ids.cpu(), times.cpu())

    def _adopt(self, view: View, counts: list[int]) -> None:
        self.policies = self._choose(view, counts) if self.chooses else counts[0]
        everything = torch.ones(len(view.stretches), dtype=torch.bool)
        mixture = view.fit(everything, self.policies).largest_first()
        self.shares[: self.policies] = mixture.shares
        self.means[: self.policies, : mixture.means.shape[1]] = mixture.means
        if isinstance(view, TextureView):
            self.span = view.span
            self.typical.copy_(view.typical)
            self.basis.copy_(view.basis)
            self.shared_shape.copy_(mixture.whiteners)
        else:
            self.span = 0
            self.own_shapes[: self.policies] = mixture.whiteners

    def _choose(self, view: View, allowed: list[int]) -> int:
        self.evidence.zero_()
        most = min(len(self.shares), max(allowed) + 2, len(view.stretches) // 4)
        if most < min(allowed):
            return min(allowed)
        self.evidence[:most] = selection.weigh_counts(view, most)
        return selection.choose_count(self.evidence, [k for k in allowed if k <= most])

    def _statistics(self, signal: Signal) -> Iterator[Tensor]:
        """Yield projected statistics piece by piece, so that any length fits in memory."""
        margin = reach(self.span)
        for start in range(0, signal.values.shape[1], _STEPS_AT_ONCE):
            first = max(0, start - margin)
            piece = Signal(*(part[:, first : start + _STEPS_AT_ONCE + margin] for part in signal))
            statistics = local_statistics(piece, self.span)[:, start - first :][:, :_STEPS_AT_ONCE]
            yield (statistics - self.typical).nan_to_num() @ self.basis
