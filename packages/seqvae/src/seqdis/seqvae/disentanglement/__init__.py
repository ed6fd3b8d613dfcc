"""How well a code, of any model, separates known factors."""

from typing import TYPE_CHECKING

from seqdis.core.lazy import lazy_exports

if TYPE_CHECKING:
    from seqdis.seqvae.disentanglement.scoring import score, score_policies

__all__ = ["score", "score_policies"]

__getattr__ = lazy_exports(__name__, {"scoring": ("score", "score_policies")})
