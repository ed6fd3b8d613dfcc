"""Standardised frames and a quasi-likelihood, against posterior collapse on faint video."""

import torch
from attrs import evolve
from torch import Tensor, nn

from seqdis.core import Batch, DataDescription
from seqdis.core.blocks import BernoulliLikelihood, DBlock, HBBlock
from seqdis.seqvae.encoders.background import Background
from seqdis.seqvae.papers.pdvae.networks import DenseLevel
from seqdis.seqvae.papers.tdvae.model import Networks

# That of MNIST. The Siamese term needs frames within the range of the ConvLSTM's output.
_CONTRAST = 0.25
_MIN_DISPERSION = 1e-3
_FIRST_LOG_STD = -2.0


def standardised(networks: Networks, description: DataDescription) -> Networks:
    """Return the same networks, with a loss and a start that do not depend on the contrast."""
    _initialise(networks)
    background = Background(description)
    return evolve(
        networks,
        encoder=StandardisedInput(background),
        decoder=nn.Sequential(networks.decoder, StandardisedOutput(background)),
        likelihood=QuasiBernoulliLikelihood(),
    )


@torch.no_grad()
def _initialise(networks: Networks) -> None:
    """He initialisation and narrow posteriors. From torch's start, noise drowns the frame."""
    for module in nn.ModuleList([networks.summary, networks.hierarchy, networks.decoder]).modules():
        if isinstance(module, DBlock | HBBlock):
            for name in "value.weight", "head.weight":
                nn.init.kaiming_normal_(module.get_parameter(name))
        elif isinstance(module, DenseLevel):
            for block in module.belief, module.smoothing:
                block.get_parameter("head.bias").chunk(2)[1].add_(_FIRST_LOG_STD)


class StandardisedInput(nn.Module):
    """Subtracts the typical frame from frames (..., C, H, W), and fixes their contrast."""

    def __init__(self, background: Background) -> None:
        super().__init__()
        self.background = background

    def forward(self, frames: Tensor) -> Tensor:
        return _CONTRAST * self.background.remove(frames)


class StandardisedOutput(nn.Module):
    """Maps a decoder's output to logits. Zero gives the typical frame."""

    def __init__(self, background: Background) -> None:
        super().__init__()
        self.background = background

    def forward(self, output: Tensor) -> Tensor:
        return self.background.restore(output)


class QuasiBernoulliLikelihood(BernoulliLikelihood):
    """The cross entropy over the dispersion φ = Σ Var x / Σ m·(1 − m), for the mean frame m.

    A Bernoulli pixel has the variance m·(1 − m). Where real pixels vary far less, no state is
    worth its KL. For pixels that are black or white φ = 1, and the loss is the paper's.
    """

    dispersion: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("dispersion", torch.tensor(1.0))

    def calibrate(self, batch: Batch) -> None:
        variance, mean = torch.var_mean(batch.values[batch.present], 0, correction=0)
        bernoulli = (mean * (1 - mean)).sum().clamp(min=1e-6)
        self.dispersion.copy_((variance.sum() / bernoulli).clamp(min=_MIN_DISPERSION))

    def nll(self, output: Tensor, target: Tensor) -> Tensor:
        return super().nll(output, target) / self.dispersion
