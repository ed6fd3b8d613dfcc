"""The options of FAVAE and of its baselines."""

import math
from typing import Any, Literal

from attrs import Attribute, field, frozen

from seqdis.core import ModelConfig
from seqdis.core.config.sections import between

_OFF = ("false", "none", "off")
_MEASURED = ("auto", "hold")


def _check_rungs(_: Any, attribute: "Attribute[Any]", rungs: tuple[int, ...]) -> None:
    if not 1 <= len(rungs) <= 12 or not all(1 <= latents <= 64 for latents in rungs):
        raise ValueError(f"{attribute.name} must be 1 to 12 numbers from 1 to 64, such as 8,4,2")


def _lower_case(text: str) -> str:
    return text.lower()


@frozen(kw_only=True)
class LadderConfig(ModelConfig):
    """The network, which is all that the time-convolution autoencoder has to set.

    Attributes:
        rungs: Latents at each level of the ladder, lowest first.
        ladder: False puts all of them at the top.
        width: Channels of every time convolution.
        positions: The first layer folds time into at most this many positions.
        batch_norm: Batch normalisation and ReLU, as in the paper, in place of SiLU.
        shortcut: Add a linear path from the data to the latents, and one back.
        encoder: The registered frame encoder for video. None is `patch`.
        window: Model windows of this many steps. None does so for long recordings only.
        batch_values: A batch shrinks, though not below 16, until it holds at most this many.
    """

    rungs: tuple[int, ...] = field(default=(8, 4, 2), validator=_check_rungs)
    ladder: bool = True
    width: int = field(default=32, validator=between(1, 1024))
    positions: int = field(default=16, validator=between(1, 10_000))
    batch_norm: bool = False
    shortcut: bool = True
    encoder: str | None = None
    window: int | None = field(default=None, validator=between(2, 10_000))
    batch_values: int | None = field(default=2**20, validator=between(1))

    @property
    def latents(self) -> tuple[int, ...]:
        """The latents of each level that has any."""
        return self.rungs if self.ladder else (sum(self.rungs),)


@frozen(kw_only=True)
class FavaeConfig(LadderConfig):
    """FAVAE.

    Attributes:
        beta: The weight of Σ|KL − C|.
        beta_start: β falls, or rises, from this value over the first 60% of training.
        capacity: "false" for C = 0; nats for each level, to which C rises; "auto" to measure them
            with β = 1 and then start anew; "hold" to measure them and keep the weights.
        total_correlation: The weight of the dependence between latents.
        noise: The decoder's variance, as a share of a sequence's total variance. None is 1e-4.
        noise_start: The share from which it falls. None sets it by the number of sequences.
        error_weight: A fixed weight of the summed squared error in the data's units, instead.
        template: Model series as one curve that each shifts, stretches and scales, in place of
            the ladder, if that beats PCA and leaves only noise.
        duration: Give the length of a sequence a latent, if lengths differ.
        untangle: After training, make the active latents independent, by nonlinear ICA.
        optimizer: "muon" also learns factors of little variance, at a higher cost a step.
    """

    beta: float = field(default=1.0, validator=between(0))
    beta_start: float | None = field(default=None, validator=between(1e-6))
    capacity: str = field(default="hold", converter=_lower_case)
    total_correlation: float = field(default=3.0, validator=between(0))
    noise: float | None = field(default=None, validator=between(1e-8, 1))
    noise_start: float | None = field(default=None, validator=between(1e-8, 1))
    error_weight: float | None = field(default=None, validator=between(1e-12))
    template: bool = False
    duration: bool = False
    untangle: bool = True
    optimizer: Literal["adam", "muon"] = "adam"

    def __attrs_post_init__(self) -> None:
        for name in "noise", "noise_start":
            if getattr(self, name) is not None and self.error_weight is not None:
                raise ValueError(f"{name} and model.error_weight set the same thing. Make one none")
        if self.beta_start is not None and self.beta == 0:
            raise ValueError("beta_start needs a model.beta above 0")
        if self.beta == 0 and self.capacity not in _OFF:
            raise ValueError("beta is 0, so a capacity has no effect. Add model.capacity=false")
        self.given_capacity()

    @property
    def measures_capacity(self) -> bool:
        return self.capacity in _MEASURED

    def given_capacity(self) -> tuple[float, ...] | None:
        """Return the nats of each level, if `capacity` lists them. No ladder takes their sum."""
        if self.capacity in _OFF + _MEASURED:
            return None
        try:
            nats = tuple(float(part) for part in self.capacity.strip("[]() ,").split(","))
        except ValueError:
            nats = ()
        fits = len(nats) in (len(self.rungs), len(self.latents))
        if not fits or not all(0 <= value < math.inf for value in nats):
            raise ValueError(
                f"capacity must be hold, auto, false or {len(self.latents)} numbers of nats "
                f"(one for each rung), not '{self.capacity}'"
            )
        return nats if self.ladder else (sum(nats),)


@frozen(kw_only=True)
class BetaVaeConfig(ModelConfig):
    """The β-VAE that sees one step at a time.

    Attributes:
        noise: The decoder's variance, as a share of a step's total variance.
    """

    latents: int = field(default=4, validator=between(1, 256))
    width: int = field(default=64, validator=between(1, 4096))
    beta: float = field(default=4.0, validator=between(0))
    noise: float = field(default=1e-3, validator=between(1e-8, 1))
    encoder: str | None = None


@frozen(kw_only=True)
class FhvaeConfig(ModelConfig):
    """FHVAE (Hsu et al. 2017).

    Attributes:
        latents: The size of z₁, and of z₂.
        width: Units of each LSTM.
        alpha: The weight of telling the groups apart by z₂.
        groups: The training sequences, in their order, form this many equal groups. None makes
            each sequence a group.
    """

    latents: int = field(default=7, validator=between(1, 256))
    width: int = field(default=256, validator=between(1, 4096))
    alpha: float = field(default=1.0, validator=between(0))
    groups: int | None = field(default=None, validator=between(1))
    encoder: str | None = None
    window: int | None = field(default=None, validator=between(2, 10_000))
