"""How well a code, of any model, separates known factors."""

from typing import TYPE_CHECKING

from seqdis.core.lazy import lazy_exports

if TYPE_CHECKING:
    from seqdis.seqvae.disentanglement.assignments import score_policies
    from seqdis.seqvae.disentanglement.scoring import score

__all__ = ["score", "score_policies"]

__getattr__ = lazy_exports(__name__, {"assignments": ("score_policies",), "scoring": ("score",)})
