"""What is fitted on the host once the ladder has trained: its moves, and then the code."""

import torch
from attrs import evolve
from torch import Tensor

from seqdis.core import Batch
from seqdis.core.blocks import Gaussian
from seqdis.core.inference.factors import active_latents
from seqdis.seqvae.factors.coordinates import Coders
from seqdis.seqvae.factors.independence.chart import fit_chart
from seqdis.seqvae.factors.independence.code import Code, Coordinates
from seqdis.seqvae.factors.independence.condenser import Condenser, fit_condenser
from seqdis.seqvae.factors.independence.flow import fit_flow, standardising
from seqdis.seqvae.factors.independence.kinds import are_factors, fit_kinds
from seqdis.seqvae.factors.independence.tuning import AxesTuning, Tuning
from seqdis.seqvae.factors.untangling_search import fit_untangling
from seqdis.seqvae.papers.favae.configs import FavaeConfig
from seqdis.seqvae.papers.favae.survey import on_host

# A smaller share of the variance is a model's own small errors. Latents would repeat its factors.
_LEAST_LEFT = 0.02
# The ladder has already paid for each latent, so only one that repeats others is dropped.
_LEAST_OF_THE_LADDER = 1e-4
# Resampled noise is not quite white.
_TIMES_WHITE = 3
_PROBED_VALUES, _PROBED = 2**21, (4, 64)


def holds_structure(left: Tensor, values: Tensor) -> bool:
    """Whether what a model leaves of the series (N, L, C) is more than noise."""
    left = left - left.mean(0)
    variances = torch.linalg.svdvals((left / left.std((0, 1)).clamp(min=1e-9)).flatten(1)).square()
    # The largest component of white noise grows as the sequences get fewer (Marchenko–Pastur).
    of_noise = _TIMES_WHITE * (len(left) ** 0.5 + left[0].numel() ** 0.5) ** 2
    share = variances[variances > of_noise].sum() / left.numel()
    return bool(share * left.var(0).sum() > _LEAST_LEFT * values.var(0).sum())


def settle_ladder(coders: Coders, batches: list[Batch], untangle: bool) -> None:
    """Switch off the latents that tell nothing, and make the others independent."""
    spans = (coders.timeline.resample(coders.left_by_template(batch)) for batch in batches)
    parts = [torch.stack(coders.network.encode(span.values)) for span in spans]
    posterior = Gaussian(*torch.cat(parts, 1).cpu())
    live = torch.from_numpy(active_latents(*(part.numpy() for part in posterior)))
    if live.any() or coders.template:
        coders.live.copy_(live)
    if untangle and live.any():
        found = fit_untangling(posterior, live.nonzero()[:, 0].tolist())
        coders.untangling.load_state_dict(found.state_dict())


def find_condenser(
    coders: Coders, batches: list[Batch], noise: float, tuning: AxesTuning
) -> Condenser | None:
    """Return None where the ladder's latents serve as they are."""
    spans = [coders.timeline.resample(batch).values for batch in batches]
    code = torch.cat([coders.ladder(span).mean.cpu() for span in spans])[: tuning.searched]
    clips = torch.cat([span.flatten(1).cpu() for span in spans])[: tuning.searched]
    total = len(clips) * clips.var(0).sum().item()

    def error(latents: Tensor) -> float:
        parts = zip(latents.split(_PROBED[0]), clips.split(_PROBED[0]), strict=True)
        drawn = ((coders.climb_down(part, coders.timeline.length), real) for part, real in parts)
        missed = sum((made.flatten(1).cpu() - real).square().sum().item() for made, real in drawn)
        return missed / total

    return fit_condenser(code, clips, error, noise, tuning)


def find_code(
    coders: Coders, batches: list[Batch], config: FavaeConfig, tuning: Tuning
) -> Code | None:
    """Return None where the ladder's latents serve as they are."""
    timeline, lengths = coders.timeline, torch.cat([batch.lengths for batch in batches])
    timed = config.duration and timeline.window is None and len(lengths.unique()) > 1
    if not (timed or coders.template or config.regroup or config.untangle):
        return None
    coordinates = Coordinates(*map(torch.cat, zip(*map(coders.encode, batches), strict=True)))
    mean, (series, observed) = coordinates.mean, on_host(map(timeline.resample, batches))
    if not coders.template:
        tuning = evolve(tuning, least_share=_LEAST_OF_THE_LADDER, resolution=0)
    probed = min(max(_PROBED_VALUES // series[0].numel(), _PROBED[0]), _PROBED[1])
    drawn = torch.cat([coders.decode(part, timeline.length).cpu() for part in mean.split(probed)])
    left = (series - drawn) * observed
    chart = fit_chart(
        mean,
        coders.sensitivity(coordinates, probed),
        tuning,
        variance=series.var(0).sum().item(),
        noise=left.square().mean().item(),
        given=[mean.shape[1] - 1] * timed,
    )
    kept, flows = mean[:, chart.kept], config.untangle and coders.template
    flow = fit_flow(kept, tuning) if flows else standardising(kept)
    code = Code(chart=chart, flow=flow, resolution=tuning.resolution)
    if config.regroup and not are_factors(flow(kept), not holds_structure(left, series), tuning):
        return evolve(code, kinds=fit_kinds(series, flow(kept), tuning))
    repeats = config.untangle and 0 < len(chart.kept) < coders.live.sum()
    return code if timed or coders.template or repeats else None
