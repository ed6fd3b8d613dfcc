"""The options of PDVAE."""

import re
from typing import Any, Literal

from attrs import Attribute, field, frozen

from seqdis.core.config.sections import between
from seqdis.seqvae.papers.pdvae.config import QuantisedOptions
from seqdis.seqvae.papers.tdvae.components import TDVAEConfig

# A subject is a small part of its frame, and its limbs must still show.
_FOLLOWED_SIDE = 192
_FILE_SIDE = 64
DURATION = re.compile(r"(\d+\.?\d*|\.\d+)\s*(ms|s|min)?")


def _policy_count(config: Any, attribute: "Attribute[Any]", value: int | str) -> None:
    if value != "auto":
        between(1, 64)(config, attribute, value)


def _duration(_: Any, attribute: "Attribute[Any]", value: str | None) -> None:
    if value is not None and not DURATION.fullmatch(value):
        raise ValueError(f"duration must be steps or a time, such as 20 or 0.4s, not '{value}'")


@frozen(kw_only=True)
class PDVAEConfig(TDVAEConfig):
    """TD-VAE's options, and these.

    Attributes:
        policies: K, or "auto" to choose it from 1 to 64.
        duration: How long a policy should last on average: steps, or a time in ms, s or min.
            None learns it.
        siamese_weight: Factor of KL(p_B ‖ p_O), which keeps the policy out of the state.
        policy_features: The registered features in which policies are sought. None takes
            `channels`, `posture` or `motion`, by the kind of data.
        scout_steps: Steps that those features train for, if they learn, as those of `follow` do.
        transition: "gaussian" is TD-VAE's. "sampled" learns the distribution of the next state.
            It gives way to TD-VAE if `encoder`, which is TD-VAE's, is not the usual one.
        transition_width: Of the sampled transition. That of video has half as many channels.
        resolution: The most pixels along a frame's longer side at which the generator of video
            works. Larger frames keep their size and their detail.
        linear_lags: How many earlier steps of a series its ridge regression sees. 0 leaves it out.
        styles: How many latents may describe the style of a bout.
        follow: Model the one subject of a still camera in its own moving frame.
        ignore: "direction" makes a motion one policy whichever way it faces. It implies `follow`,
            and does nothing if that is False.
    """

    name: str = "pdvae"
    policies: int | Literal["auto"] = field(default="auto", validator=_policy_count)
    duration: str | None = field(default=None, validator=_duration)
    siamese_weight: float = field(default=0.1, validator=between(0))
    policy_features: str | None = None
    scout_steps: int = field(default=1500, validator=between(1))
    transition: Literal["gaussian", "sampled"] = "gaussian"
    transition_width: int = field(default=128, validator=between(1, 2048))
    resolution: int = field(default=_FILE_SIDE, validator=between(8, 512))
    linear_lags: int = field(default=7, validator=between(0, 12))
    styles: int = field(default=0, validator=between(0, 16))
    follow: bool | None = None
    ignore: Literal["direction"] | None = None

    def samples(self, kind: str) -> bool:
        """Whether a transition that samples generates this kind of data, and not TD-VAE."""
        usual = ("patch", "dense") if kind == "series" else ("patch",)
        return self.transition == "sampled" and self.encoder in usual

    @property
    def follows(self) -> bool:
        return self.ignore is not None if self.follow is None else self.follow

    @property
    def frame_side(self) -> int | None:
        return _FOLLOWED_SIDE if self.follows else max(self.resolution, _FILE_SIDE)


@frozen(kw_only=True)
class QuantisedPDVAEConfig(TDVAEConfig, QuantisedOptions):
    """Our networks with the paper's route."""

    name: str = "pdvae-hqa"
    siamese_weight: float = field(default=0.1, validator=between(0))
