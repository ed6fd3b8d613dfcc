"""What each layer of a model's HQA stack keeps."""

import torch

from seqdis.core import Evaluation, Findings
from seqdis.core.data.part import Part
from seqdis.core.data.sequences import even_sample
from seqdis.core.data.windows import whole_batches
from seqdis.seqvae.papers.clips import opening_clips
from seqdis.seqvae.papers.hqa.model import find_compressor

_MAX_CLIPS = 512


@torch.no_grad()
def measure(evaluation: Evaluation) -> Findings:
    """Distortion is the mean squared error of the planes, decoded from a layer's codes."""
    run = evaluation.run
    if (compressor := find_compressor(run.model)) is None:
        return Findings()
    stack = compressor.stack
    clips = Part.of(evaluation.sequences).chopped(2 * compressor.frames - 1)
    clips = clips.only(even_sample(len(clips), _MAX_CLIPS))
    errors = torch.zeros(len(stack), device=run.device)
    usage = [torch.zeros_like(layer.quantizer.codebook.usage) for layer in stack]
    for _, batch in whole_batches(clips, run.description, run.device):
        encoded = planes = compressor.planes(opening_clips(batch, compressor.frames))
        for level, layer in enumerate(stack):
            encoded = layer.encode(encoded)
            indices = layer.nearest(encoded)
            usage[level] += indices.flatten().bincount(minlength=len(usage[level]))
            decoded = stack.decode(indices, compressor.size, level)
            errors[level] += (decoded - planes).square().mean() * len(planes) / len(clips)
    used = [int(counts.count_nonzero()) for counts in usage]
    perplexity = [torch.special.entr(counts / counts.sum()).sum().exp().item() for counts in usage]
    return Findings(
        metrics={
            "distortion_by_layer": errors.tolist(),
            "codes_used_by_layer": used,
            "code_perplexity_by_layer": perplexity,
        },
    )


def describe(found: Findings) -> Findings:
    if not (errors := found.metrics.get("distortion_by_layer")):
        return Findings()
    used = ", ".join(map(str, found.metrics["codes_used_by_layer"]))
    sentence = (
        f"Its {len(errors)} HQA layers decode with a mean squared error from {errors[0]:.2g} "
        f"(lowest) to {errors[-1]:.2g} (top), and use {used} codes."
    )
    return Findings(summary=(sentence,))
