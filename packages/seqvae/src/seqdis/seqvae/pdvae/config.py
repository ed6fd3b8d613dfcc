"""The options of PDVAE."""

import re
from typing import Any, Literal

from attrs import Attribute, field, frozen

from seqdis.core.config import between
from seqdis.seqvae.tdvae.config import TDVAEConfig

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
        policies: K, or "auto" to choose it from 2 to 10.
        duration: How long a policy should last on average: steps, or a time in ms, s or min.
            None learns it.
        siamese_weight: Factor of KL(p_B ‖ p_O), which keeps the policy out of the state.
        scout_steps: Steps that the scout's network trains on video.
        dynamics_evidence: The most nats by which one step's dynamics can speak against a policy.
    """

    name: str = "pdvae"
    policies: int | Literal["auto"] = field(default="auto", validator=_policy_count)
    duration: str | None = field(default=None, validator=_duration)
    siamese_weight: float = field(default=0.1, validator=between(0))
    scout_steps: int = field(default=1500, validator=between(1))
    dynamics_evidence: float = field(default=5.0, validator=between(0))
